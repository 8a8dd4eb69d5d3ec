"""The GLSL types in which kernels hold each element type. A boolean is stored as a byte."""

from __future__ import annotations

from functools import cache

from wgconv.ir import FLOAT, HALF, DType

# By NumPy's name: the scalar, and the vector of four.
_TYPES = {
    "float32": ("float", "vec4"),
    "float16": ("float16_t", "f16vec4"),
    "bool": ("uint8_t", "u8vec4"),
    "int8": ("int8_t", "i8vec4"),
    "uint8": ("uint8_t", "u8vec4"),
    "int16": ("int16_t", "i16vec4"),
    "uint16": ("uint16_t", "u16vec4"),
    "int32": ("int", "ivec4"),
    "uint32": ("uint", "uvec4"),
    "int64": ("int64_t", "i64vec4"),
    "uint64": ("uint64_t", "u64vec4"),
}


@cache
def buffer_element(dtype: DType, wide: bool) -> str:
    """The element of a buffer that is accessed four at a time if `wide`, else one at a time."""
    scalar, vector = _TYPES[dtype.name]
    return vector if wide else scalar


def vector_type(dtype: DType) -> str:
    """Four elements in registers, where halves are widened."""
    return buffer_element(FLOAT if dtype == HALF else dtype, wide=True)
