"""The types of a graph's values.

An element type is a NumPy dtype: FLOAT, BOOL, or an integer of 8 to 64 bits. There is one type for
all floats, since a network's precision decides how they are stored. The others are stored as they
are, so they are exact in any precision.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
DType = np.dtype[Any]
Shape = tuple[int, ...]

FLOAT: DType = np.dtype("float32")
BOOL: DType = np.dtype("bool")
INT32: DType = np.dtype("int32")
INT64: DType = np.dtype("int64")
INTEGERS = tuple(np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8))
ELEMENT_TYPES = (FLOAT, BOOL, *INTEGERS)

HALF: DType = np.dtype("float16")
"""How FLOAT is stored in fp16. No value has this type."""


class TensorType(NamedTuple):
    shape: Shape
    dtype: DType

    def __str__(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.shape))}]"


def element_type(dtype: npt.DTypeLike) -> DType:
    """The element type that holds the values of a NumPy dtype."""
    given = np.dtype(dtype)
    if given.kind not in "fiub":
        raise TypeError(f"expected floats, integers or booleans, got {given}")
    return FLOAT if given.kind == "f" else np.dtype(f"{given.kind}{given.itemsize}")
