"""How a tensor lies in device memory."""

from __future__ import annotations

import math
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from wgconv.ir.types import DType, Shape
from wgconv.rounding import round_up


class Layout(Enum):
    """The order of a tensor's elements in its buffer."""

    ROW_MAJOR = "row-major"
    """In the logical shape, of any rank."""

    NHWC4 = "nhwc4"
    """Logical NCHW stored as [n][h][w][ceil(c / 4)] vectors. Lanes past c always hold zero."""


class StorageFormat(NamedTuple):
    layout: Layout
    dtype: DType
    """The element type, or HALF. A boolean takes one byte."""


def stored_elements(shape: Shape, layout: Layout) -> int:
    """The number of elements in a tensor's buffer, padding included."""
    if layout is Layout.NHWC4:
        n, c, h, w = shape
        return n * h * w * round_up(c, 4)
    return math.prod(shape)


@lru_cache(maxsize=256)
def stored_strides(shape: Shape, layout: Layout) -> Shape:
    """The distance, in elements, between neighbours along each logical axis."""
    if layout is Layout.NHWC4:
        _, c, h, w = shape
        pixel = round_up(c, 4)
        return (h * w * pixel, 1, w * pixel, pixel)
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
