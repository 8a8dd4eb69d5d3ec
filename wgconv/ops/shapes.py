"""Rules about shapes, regions and layouts that several operators share."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import TypeVar

from wgconv.ir import Layout, Region, Shape
from wgconv.ir.regions import whole
from wgconv.rounding import ceil_div

Item = TypeVar("Item")


@lru_cache(maxsize=256)
def broadcast(*shapes: Shape) -> Shape:
    """The shape to which NumPy's rule broadcasts all of `shapes`."""
    rank = max(map(len, shapes))
    columns = zip(*(aligned(shape, rank) for shape in shapes), strict=True)
    sizes = [set(column) - {1} for column in columns]
    if any(len(size) > 1 for size in sizes):
        listed = " and ".join(map(str, shapes))
        raise ValueError(f"expected shapes that broadcast together, but got {listed}")
    return tuple(max(size, default=1) for size in sizes)


def broadcast_region(shape: Shape, region: Region) -> Region:
    """The part of a tensor of `shape` that broadcasting spreads over `region`."""
    spans = region[len(region) - len(shape) :]
    return tuple(range(1) if size == 1 else span for size, span in zip(shape, spans, strict=True))


def whole_along(axes: Collection[int], shape: Shape, region: Region) -> Region:
    """`region`, widened to all of `shape` along `axes`."""
    return tuple(range(shape[axis]) if axis in axes else span for axis, span in enumerate(region))


def check_axes(name: str, axes: Sequence[int], shape: Shape) -> None:
    if len(set(axes)) != len(axes) or not all(0 <= axis < len(shape) for axis in axes):
        raise ValueError(f"{name} expects distinct axes of shape {shape}, but got {tuple(axes)}")


def check_rank(name: str, rank: int, shape: Shape) -> None:
    if len(shape) != rank:
        raise ValueError(f"{name} expects a tensor of {rank} axes, but got shape {shape}")


def check_choice(what: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise ValueError(f"expected {what} to be one of {', '.join(choices)}, but got {value!r}")


def inherited_layout(output: Shape, current: Sequence[Layout]) -> Layout:
    """NHWC4 if an input is, so that what lies between two convolutions stays so."""
    return Layout.NHWC4 if len(output) == 4 and Layout.NHWC4 in current else Layout.ROW_MAJOR


def replaced(items: tuple[Item, ...], axis: int, item: Item) -> tuple[Item, ...]:
    return (*items[:axis], item, *items[axis + 1 :])


def aligned(shape: Shape, rank: int) -> Shape:
    """The shape with leading 1s up to a rank, as broadcasting reads it."""
    return (1,) * (rank - len(shape)) + shape


def half_of(shape: Shape, axis: int, half: int) -> Region:
    """The first or the second half along an axis, cut between vec4s where it is long enough."""
    size = shape[axis]
    middle = 4 * (ceil_div(size, 4) // 2) if size > 4 else size // 2
    return replaced(whole(shape), axis, range(middle, size) if half else range(middle))


@lru_cache(maxsize=256)
def regrouped_axes(old: Shape, new: Shape) -> Sequence[tuple[Sequence[int], Sequence[int]]]:
    """The shortest runs of old and of new axes that hold the same elements, less axes of 1."""
    ends = [list(itertools.accumulate(shape, lambda a, b: a * b)) for shape in (old, new)]
    bounds = sorted({1} | set(ends[0]) & set(ends[1]))

    def run(shape: Shape, products: list[int], low: int, high: int) -> list[int]:
        return [axis for axis, end in enumerate(products) if low < end <= high and shape[axis] > 1]

    return [
        (run(old, ends[0], low, high), run(new, ends[1], low, high))
        for low, high in itertools.pairwise(bounds)
    ]


def regrouped_operand(operand: Shape, old: Shape, new: Shape) -> tuple[Shape, Shape]:
    """How an operand that broadcasts to `old` follows a reshape to `new`.

    It is expanded to the first of these shapes, often its own, and then reshaped to the second.
    """
    expanded, reshaped = list(aligned(operand, len(old))), [1] * len(new)
    for before, after in regrouped_axes(old, new):
        if any(expanded[axis] > 1 for axis in before):
            for axis in before:
                expanded[axis] = old[axis]
            for axis in after:
                reshaped[axis] = new[axis]
    return tuple(expanded), tuple(reshaped)
