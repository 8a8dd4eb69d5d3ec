"""Texture formats, and the arrays that hold their texels."""

from __future__ import annotations

import numpy as np

from wgconv.runtime.support.checks import Array, DType, check_convertible, unknown

_CHANNELS = {"r": 1, "rg": 2, "rgba": 4}
# Of the encodings of one dtype, the first is its default.
_ENCODINGS = {
    "32float": "float32",
    "16float": "float16",
    "32sint": "int32",
    "32uint": "uint32",
    "16sint": "int16",
    "16uint": "uint16",
    "8sint": "int8",
    "8unorm": "uint8",
    "8uint": "uint8",
    "8snorm": "int8",
    "16unorm": "uint16",
    "16snorm": "int16",
}
_BYTE_ORDERS = ("rgba8unorm-srgb", "bgra8unorm", "bgra8unorm-srgb")
_PACKED = ("rgb10a2unorm", "rgb10a2uint", "rg11b10ufloat", "rgb9e5ufloat")

_FORMATS: dict[str, tuple[int, DType]] = {
    **{
        prefix + encoding: (channels, np.dtype(dtype))
        for encoding, dtype in _ENCODINGS.items()
        for prefix, channels in _CHANNELS.items()
    },
    **dict.fromkeys(_BYTE_ORDERS, (4, np.dtype("uint8"))),
    **dict.fromkeys(_PACKED, (1, np.dtype("uint32"))),
}


def texel(format: str) -> tuple[int, DType]:
    """How many values a texel has in an array, and their type. A packed texel is one word."""
    if not isinstance(format, str) or format not in _FORMATS:
        raise ValueError(unknown("format", format, list(_FORMATS)))
    return _FORMATS[format]


def default_format(channels: int, dtype: DType) -> str:
    for name, holds in _FORMATS.items():
        if holds == (channels, dtype):
            return name
    raise TypeError(f"array: no image format holds {dtype}")


def to_texels(array: Array, format: str) -> Array:
    """Contiguous values as a format stores them. Floats are scaled for a normalised one."""
    dtype = texel(format)[1]
    if "norm" in format and format not in _PACKED and array.dtype.kind == "f":
        lowest = -1.0 if "snorm" in format else 0.0
        array = np.rint(np.clip(array.astype(np.float32), lowest, 1) * np.iinfo(dtype).max)
    else:
        check_convertible(array, dtype, "array")
    return np.ascontiguousarray(array, dtype)
