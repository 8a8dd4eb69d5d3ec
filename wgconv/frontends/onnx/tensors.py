"""The stored tensors of an ONNX model, inside the file or beside it."""

from __future__ import annotations

import math
import os
from functools import cache
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from wgconv.frontends.files import open_model_file
from wgconv.ir import Array, DType

FLOAT_TYPES = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE, TensorProto.BFLOAT16)
NUMBER_TYPES = (
    *FLOAT_TYPES,
    TensorProto.BOOL,
    *(TensorProto.INT8, TensorProto.INT16, TensorProto.INT32, TensorProto.INT64),
    *(TensorProto.UINT8, TensorProto.UINT16, TensorProto.UINT32, TensorProto.UINT64),
)

# Only stored tensors may have these types. Each has its bits, and the type that holds it here.
_NARROW_TYPES = {"int4": (4, "i1"), "uint4": (4, "u1"), "int2": (2, "i1"), "uint2": (2, "u1")}


@cache
def type_name(code: int) -> str:
    known = code in TensorProto.DataType.values()
    return str(TensorProto.DataType.Name(code)).lower() if known else str(code)


def numpy_type(code: int) -> DType:
    """The type in which the host keeps elements of an ONNX type."""
    if code not in NUMBER_TYPES:
        raise ValueError(f"the element type {type_name(code)} is not supported")
    return np.dtype("f4" if code == TensorProto.BFLOAT16 else helper.tensor_dtype_to_np_dtype(code))


def read_tensor(tensor: TensorProto, model: Path | None) -> Array:
    """The tensor's values. Raises ValueError if the file does not hold what it declares.

    `model` is the file beside which its external data lies.
    """
    code, shape = tensor.data_type, tuple(tensor.dims)
    if type_name(code) in _NARROW_TYPES:
        bits, dtype = _NARROW_TYPES[type_name(code)]
    else:
        dtype = numpy_type(code).str
        bits = 8 * helper.tensor_dtype_to_np_dtype(code).itemsize
    if any(size < 0 for size in shape):
        raise ValueError(f"its shape {shape} has a negative size")
    needed = (math.prod(shape) * bits + 7) // 8

    if tensor.data_location == TensorProto.EXTERNAL:
        data = _external_bytes(tensor, model, needed)
        tensor = TensorProto(data_type=code, dims=shape, raw_data=data)
    try:
        return np.asarray(numpy_helper.to_array(tensor), dtype)
    except ValueError:
        raise ValueError(f"its data does not have the size of its shape, {shape}") from None


def _external_bytes(tensor: TensorProto, model: Path | None, needed: int) -> bytes:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location", "")
    if model is None:
        raise ValueError(f"its data is in the file {location!r}: load the model by its path")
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
