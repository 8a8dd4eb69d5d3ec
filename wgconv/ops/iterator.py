"""How a kernel visits several strided tensors at once: the host's half of iterator.glsl.

An invocation takes four neighbours along one axis, its lanes. A tensor in which they are adjacent
and aligned is accessed as vectors, any other one element by element, so one kernel serves both
layouts, broadcasting, slicing and transposition.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from wgconv.ir import FLOAT, Buffer, DType, Emitter, Layout, Operand, Shape, Target
from wgconv.ir.records import record
from wgconv.ops.glsl_types import buffer_element, vector_type
from wgconv.rounding import ceil_div

THREADS = 256
MAX_RANK = 8

ROLES = ("RESULT", "SOURCE", "OTHER")
"""The first views, for which operands.glsl has accessors."""

VIEWS = 4
"""In one iterator of a shader. A kernel with more takes a further iterator over the same axes."""

BAND = 4
"""Quads that neighbouring invocations take when transposing: whole sectors on both sides."""


@record()
class View:
    """Where the elements of an index space lie. Without a buffer it only counts."""

    strides: Shape
    origin: int = 0
    buffer: Buffer | None = None
    dtype: DType = FLOAT
    padded: bool = False
    """Whether the axis of stride 1 ends in padding lanes, which a store must zero."""
    jumps: Shape = ()
    """Distances whose multiples the kernel adds to an offset by itself."""

    @staticmethod
    def of(operand: Operand, shape: Shape | None = None) -> View:
        """An operand, broadcast to `shape` if one is given."""
        strides = operand.strides
        if shape is not None:
            added = len(shape) - len(strides)
            sizes = zip(strides, operand.shape, shape[added:], strict=True)
            strides = (0,) * added + tuple(s if have == want else 0 for s, have, want in sizes)
        padded = operand.layout is Layout.NHWC4
        return View(strides, operand.origin, operand.buffer, operand.dtype, padded)

    @staticmethod
    def coordinate(rank: int, axis: int | None, origin: int = 0) -> View:
        """The view whose offset is `origin` plus the position along `axis`."""
        return View(tuple(int(other == axis) for other in range(rank)), origin)

    def without(self, axes: Collection[int]) -> View:
        """The view that stands still along `axes`, where the kernel finds its own way."""
        strides = tuple(0 if axis in axes else s for axis, s in enumerate(self.strides))
        return replace(self, strides=strides, jumps=tuple(self.strides[axis] for axis in axes))


@record()
class Dimension:
    """One or more axes of an index space, merged."""

    size: int = 1
    strides: Shape = (0,) * (2 * VIEWS)
    """One for each view."""
    reduced: bool = False


@record()
class StridedIterator:
    """Invocations run through `band` quads of the lane axis fastest, then through `axes`."""

    lane: Dimension
    axes: Sequence[Dimension]
    band: int
    origin: Shape = (0,) * (2 * VIEWS)

    @staticmethod
    def over(shape: Shape, views: Sequence[View], avoid: Collection[int] = ()) -> StridedIterator:
        """All of `shape`, in an order that suits the first views, with no lanes along `avoid`."""
        lane, *axes = arrange(shape, views, lane_axis(shape, views[:2], avoid), views[0])
        band = ceil_div(lane.size, 4)
        # Where the result or the source is contiguous along another axis, go along both at once.
        for role in (0, 1):
            across = [at for at, axis in enumerate(axes) if axis.strides[role] == 1]
            if across and abs(lane.strides[role]) > 1:
                axes.insert(0, axes.pop(across[0]))
                band = ceil_div(band, ceil_div(band, BAND))
                break
        return StridedIterator(lane, axes, band, per_view([view.origin for view in views]))

    @property
    def count(self) -> int:
        """Invocations in one band."""
        return self.band * math.prod(axis.size for axis in self.axes)

    @property
    def bands(self) -> int:
        return ceil_div(self.lane.size, 4 * self.band)

    @property
    def elements(self) -> int:
        return math.prod(axis.size for axis in (self.lane, *self.axes))

    @property
    def groups(self) -> tuple[int, int, int]:
        return ceil_div(self.count, THREADS) * self.bands, 1, 1

    def wide(self, role: int, view: View) -> bool:
        return is_wide(view, role, [self.lane, *self.axes])

    def push(self, further: bool = False) -> dict[str, Any]:
        """The shader's StridedIterator, for the first four views or for the further ones."""
        views = slice(VIEWS, None) if further else slice(VIEWS)
        *inner, outer = self.axes or [Dimension()]
        unused = [Dimension()] * (MAX_RANK - 2 - len(inner))
        sizes = tuple(axis.size for axis in inner + unused)
        return {
            "origin": self.origin[views],
            "lane_strides": self.lane.strides[views],
            "strides": tuple(axis.strides[views] for axis in inner + unused),
            "outer_strides": outer.strides[views],
            "sizes": (sizes[:3], sizes[3:]),
            "rank": len(inner),
            "lanes": self.lane.size,
            "band": self.band,
            "bands": self.bands,
            "count": self.count,
        }


def per_view(numbers: Sequence[int]) -> Shape:
    """One number for each view, and 0 for those that are absent."""
    return (*numbers, *(0,) * (2 * VIEWS - len(numbers)))


def lane_axis(shape: Shape, views: Sequence[View], avoid: Collection[int] = ()) -> int | None:
    """The channels of the first view in NHWC4, or else the first view's innermost axis."""
    for view in views:
        if view.padded and 1 in view.strides:
            return view.strides.index(1)
    strides = views[0].strides
    axes = [a for a, size in enumerate(shape) if size > 1 and strides[a] and a not in avoid]
    return min(axes, key=strides.__getitem__, default=None)


def arrange(
    shape: Shape,
    views: Sequence[View],
    lane: int | None,
    order: View,
    reduced: Collection[int] = (),
) -> list[Dimension]:
    """The lane axis, then the others from the innermost in `order`, merged where possible."""

    def describe(axis: int) -> Dimension:
        strides = per_view([view.strides[axis] for view in views])
        return Dimension(shape[axis], strides, axis in reduced)

    axes = [Dimension() if lane is None else describe(lane)]
    others = (axis for axis, size in enumerate(shape) if size > 1 and axis != lane)
    for axis in map(describe, sorted(others, key=order.strides.__getitem__)):
        last = axes[-1]
        continues = axis.strides == tuple(last.size * stride for stride in last.strides)
        if continues and axis.reduced == last.reduced:
            axes[-1] = replace(last, size=last.size * axis.size)
        else:
            axes.append(axis)
    if len(axes) > MAX_RANK:
        raise ValueError(f"expected a tensor of at most {MAX_RANK} axes, but got shape {shape}")
    return axes


def is_wide(view: View, role: int, axes: Sequence[Dimension]) -> bool:
    """Whether the four lanes are always one aligned vector of the view's buffer."""
    lane, *others = axes
    moves = (view.origin, *view.jumps, *(axis.strides[role] for axis in others))
    return (
        lane.strides[role] == 1
        and (view.padded or lane.size % 4 == 0)
        and all(move % 4 == 0 for move in moves)
    )


def access_defines(views: Sequence[View], axes: Sequence[Dimension]) -> dict[str, int | str]:
    """For operands.glsl: the type of each buffer, which is a vector wherever the lanes allow it."""
    defines: dict[str, int | str] = {}
    for role, (name, view) in enumerate(zip(ROLES, views, strict=False)):
        if view.buffer is not None:
            defines |= type_defines(name, view.dtype, is_wide(view, role, axes))
    return defines


def type_defines(role: str, dtype: DType, wide: bool) -> dict[str, int | str]:
    return {
        role: buffer_element(dtype, wide),
        f"{role}_WIDE": int(wide),
        f"{role}_VALUE": vector_type(dtype),
    }


def launch_strided(
    emitter: Emitter,
    shader: str,
    shape: Shape,
    views: Sequence[View],
    *tables: Buffer,
    push: Mapping[str, Any] | None = None,
    constants: Mapping[str, int | float | bool] | None = None,
    defines: Mapping[str, int | str] | None = None,
    avoid: Collection[int] = (),
    work: float = 1.0,
) -> None:
    """Run a kernel over `shape`, on the buffers of `views` and then on `tables`.

    The lanes do not run along the axes in `avoid`. `work` is the arithmetic for each element.
    """
    iterator = StridedIterator.over(shape, views, avoid)
    emitter.launch(
        shader,
        *(view.buffer for view in views if view.buffer is not None),
        *tables,
        groups=iterator.groups,
        push={"iterator": iterator.push(), **(push or {})},
        constants=constants,
        defines={**access_defines(views, [iterator.lane, *iterator.axes]), **(defines or {})},
        flops=work * iterator.elements,
    )


def longest_loop(target: Target, wanted: int) -> int:
    """`wanted`, or fewer iterations if a few such loops would pass the driver's limit."""
    if target.max_loop_iterations is None:
        return wanted
    return max(2, min(wanted, target.max_loop_iterations // 4))
