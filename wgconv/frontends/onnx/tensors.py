"""The stored tensors of an ONNX model, inside the file or beside it."""

from __future__ import annotations

import math
import os
from pathlib import Path

import numpy as np

from wgconv.frontends.files import open_model_file
from wgconv.frontends.onnx.schema import TensorProto
from wgconv.ir import Array

# How an element is stored as raw bytes, and the field that holds it otherwise.
_STORAGE: dict[int, tuple[str, str]] = {
    TensorProto.FLOAT: ("<f4", "float_data"),
    TensorProto.FLOAT16: ("<f2", "int32_data"),
    TensorProto.BFLOAT16: ("<u2", "int32_data"),
    TensorProto.DOUBLE: ("<f8", "double_data"),
    TensorProto.BOOL: ("?", "int32_data"),
    TensorProto.INT8: ("i1", "int32_data"),
    TensorProto.INT16: ("<i2", "int32_data"),
    TensorProto.INT32: ("<i4", "int32_data"),
    TensorProto.INT64: ("<i8", "int64_data"),
    TensorProto.UINT8: ("u1", "int32_data"),
    TensorProto.UINT16: ("<u2", "int32_data"),
    TensorProto.UINT32: ("<u4", "uint64_data"),
    TensorProto.UINT64: ("<u8", "uint64_data"),
}
FLOAT_TYPES = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE, TensorProto.BFLOAT16)
NUMBER_TYPES = tuple(_STORAGE)


def type_name(code: int) -> str:
    known = code in TensorProto.DataType.values()
    return str(TensorProto.DataType.Name(code)).lower() if known else str(code)


def numpy_type(code: int) -> np.dtype[np.generic]:
    """The type in which the host keeps elements of an ONNX type."""
    if code not in NUMBER_TYPES:
        raise ValueError(f"the element type {type_name(code)} is not supported")
    return np.dtype(np.float32 if code == TensorProto.BFLOAT16 else _STORAGE[code][0])


def read_tensor(tensor: TensorProto, model: Path) -> Array:
    """The tensor's values. Raises ValueError if the file does not hold what it declares."""
    dtype = numpy_type(tensor.data_type)
    shape = tuple(tensor.dims)
    if any(size < 0 for size in shape):
        raise ValueError(f"its shape {shape} has a negative size")
    stored, field = _STORAGE[tensor.data_type]
    needed = math.prod(shape) * np.dtype(stored).itemsize

    if tensor.data_location == TensorProto.EXTERNAL:
        data = _external_bytes(tensor, model, needed)
    elif tensor.HasField("raw_data"):
        data = tensor.raw_data
    else:
        # A float16 in such a field is the integer of its bits.
        listed = "<u2" if tensor.data_type == TensorProto.FLOAT16 else stored
        # NumPy 1 would read a list with 2**63 in it as floats.
        values = np.array(getattr(tensor, field), "u8" if field == "uint64_data" else None)
        data = values.astype(listed).tobytes()
    if len(data) != needed:
        raise ValueError(f"its shape {shape} needs {needed:,} bytes and it holds {len(data):,}")
    array = np.frombuffer(data, stored).reshape(shape)
    if tensor.data_type == TensorProto.BFLOAT16:
        return np.asarray(array.astype(np.uint32) << 16).view(dtype)
    return array


def _external_bytes(tensor: TensorProto, model: Path, needed: int) -> bytes:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location", "")
    path = model.parent / location
    # Download caches keep a model's files in one folder and link to them from another.
    homes = (model.parent.resolve(), model.resolve().parent)
    inside = not Path(location).is_absolute() and ".." not in Path(location).parts
    if not inside or not any(path.resolve().is_relative_to(home) for home in homes):
        raise ValueError(f"its external data {location!r} lies outside the model's folder")
    offset, length = int(entries.get("offset", 0)), int(entries.get("length", needed))
    if length != needed:
        raise ValueError(f"its shape needs {needed:,} bytes and its external data has {length:,}")
    with open_model_file(path) as file:
        size = file.seek(0, os.SEEK_END)
        if not 0 <= offset <= size - length:
            raise ValueError(
                f"{path} is truncated, or belongs to another model: it has {size:,} bytes, "
                f"and {length:,} are needed from byte {offset:,} on"
            )
        file.seek(offset)
        return file.read(length)
