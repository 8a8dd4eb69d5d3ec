"""Rules about shapes, regions and layouts that several operators share."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from wgconv.ir.constants import Shape
from wgconv.ir.op import Layout, Region


def broadcast(*shapes: Shape) -> Shape:
    """The shape to which NumPy's rule broadcasts all of `shapes`."""
    rank = max(map(len, shapes))
    columns = zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True)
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
    """Packed if an input is, so that what lies between two convolutions stays packed."""
    return Layout.NHWC4 if len(output) == 4 and Layout.NHWC4 in current else Layout.ROW_MAJOR


def replaced(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])
