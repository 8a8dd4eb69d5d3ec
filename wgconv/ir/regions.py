"""Regions: boxes within a tensor."""

from __future__ import annotations

from typing import Any

from wgconv.ir.types import Array, Shape

Region = tuple[range, ...]
"""One range of step 1 for each axis."""


def whole(shape: Shape) -> Region:
    return tuple(range(size) for size in shape)


def extents(region: Region) -> Shape:
    return tuple(len(axis) for axis in region)


def bounding_box(a: Region, b: Region) -> Region:
    pairs = zip(a, b, strict=True)
    return tuple(range(min(x.start, y.start), max(x.stop, y.stop)) for x, y in pairs)


def crop(array: Array, region: Region) -> Array:
    """A view of a region of an array."""
    # The ellipsis keeps an array of no axes from turning into a scalar.
    index: list[Any] = [slice(axis.start, axis.stop) for axis in region]
    return array[(*index, ...)]
