"""The stored tensors of an ONNX model, inside the file or beside it."""

from __future__ import annotations

import math
import os
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from wgconv.formats.files import open_model_file
from wgconv.ops.weight import Array

FLOAT_TYPES = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE, TensorProto.BFLOAT16)
WHOLE_TYPES = (
    TensorProto.BOOL,
    *(TensorProto.INT8, TensorProto.INT16, TensorProto.INT32, TensorProto.INT64),
    *(TensorProto.UINT8, TensorProto.UINT16, TensorProto.UINT32, TensorProto.UINT64),
)


def type_name(code: int) -> str:
    known = code in TensorProto.DataType.values()
    return str(TensorProto.DataType.Name(code)).lower() if known else str(code)


def numpy_type(code: int) -> np.dtype[np.generic]:
    """The type in which the host keeps elements of an ONNX type."""
    if code not in FLOAT_TYPES + WHOLE_TYPES:
        raise ValueError(f"the element type {type_name(code)} is not supported")
    if code == TensorProto.BFLOAT16:
        return np.dtype(np.float32)
    return np.dtype(helper.tensor_dtype_to_np_dtype(code))


def read_tensor(tensor: TensorProto, model: Path) -> Array:
    """The tensor's values. Raises ValueError if the file does not hold what it declares."""
    dtype = numpy_type(tensor.data_type)
    shape = tuple(tensor.dims)
    if any(size < 0 for size in shape):
        raise ValueError(f"its shape {shape} has a negative size")
    stored = np.dtype(helper.tensor_dtype_to_np_dtype(tensor.data_type))
    needed = math.prod(shape) * stored.itemsize

    if tensor.data_location == TensorProto.EXTERNAL:
        data = _external_bytes(tensor, model, needed)
    elif tensor.HasField("raw_data"):
        data = tensor.raw_data
    else:
        count = len(getattr(tensor, helper.tensor_dtype_to_field(tensor.data_type)))
        if count != math.prod(shape):
            raise ValueError(f"it declares the shape {shape} and holds {count:,} values")
        return numpy_helper.to_array(tensor).astype(dtype, copy=False)
    if len(data) != needed:
        raise ValueError(f"its shape {shape} needs {needed:,} bytes and it holds {len(data):,}")
    return np.frombuffer(data, stored).reshape(shape).astype(dtype, copy=False)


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
