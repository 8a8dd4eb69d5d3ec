"""ONNX's protobuf messages, without the rest of the onnx package.

Importing the package takes most of a second, nearly all of it for number types of 8 bits and
fewer. Its generated module of messages needs only protobuf, so that one is loaded by itself.
"""

from __future__ import annotations

from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING

from wgconv.errors import ModelError


def _load_messages() -> ModuleType:
    package = find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx.onnx_ml_pb2", package.submodule_search_locations)
    if not spec or not spec.loader:
        raise ModelError("ONNX models need the onnx package: pip install 'wgconv[onnx]'")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto
else:
    _messages = _load_messages()
    AttributeProto, GraphProto = _messages.AttributeProto, _messages.GraphProto
    ModelProto, NodeProto = _messages.ModelProto, _messages.NodeProto
    TensorProto, ValueInfoProto = _messages.TensorProto, _messages.ValueInfoProto

__all__ = [
    "AttributeProto",
    "GraphProto",
    "ModelProto",
    "NodeProto",
    "TensorProto",
    "ValueInfoProto",
]
