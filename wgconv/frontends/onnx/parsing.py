"""From the bytes of an ONNX file to its protobuf messages."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from onnx import ModelProto, TensorProto

from wgconv.errors import ModelError


def parse(data: bytes, name: Path) -> ModelProto:
    try:
        model: ModelProto = ModelProto.FromString(data)
    except (DecodeError, UnicodeDecodeError):
        raise ModelError(f"{name} is truncated, damaged, or not an ONNX model") from None
    if not model.graph.output:
        raise ModelError(f"{name} is empty or not an ONNX model: it holds no graph with outputs")
    if not model.opset_import:
        raise ModelError(f"{name} is truncated or damaged: it does not say which opset it uses")
    _escape_texts(model)
    return model


def _escape_texts(message: Any) -> None:
    """Protobuf gives bytes for a text that is not UTF-8. Escapes keep such names apart."""
    if isinstance(message, TensorProto):
        # Listing all its fields would copy its data.
        known = message.DESCRIPTOR.fields_by_name
        fields = [(known[name], getattr(message, name)) for name in ("name", "external_data")]
    else:
        fields = message.ListFields()
    for field, value in fields:
        if field.type == field.TYPE_MESSAGE:
            for inner in [value] if hasattr(value, "ListFields") else value:
                _escape_texts(inner)
        elif field.type == field.TYPE_STRING and isinstance(value, bytes):
            setattr(message, field.name, _text(value))
        elif field.type == field.TYPE_STRING and not isinstance(value, str):
            value[:] = [_text(each) for each in value]


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode(errors="backslashreplace")
