"""How a kernel visits several strided tensors at once: the host's half of walk.glsl.

An invocation takes four neighbours along one axis, its lanes. A tensor in which they are adjacent
and aligned is accessed as vec4s, any other one element by element, so one kernel serves both
layouts, broadcasting, slicing and transposition.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from wgconv.ir.constants import Shape
from wgconv.ir.op import Buffer, Emitter, Layout, Operand, Target
from wgconv.rounding import ceil_div

THREADS = 256
MAX_RANK = 6
ROLES = ("RESULT", "SOURCE", "OTHER", "EXTRA")
"""A walk's views, in order. The last has no accessor in operands.glsl."""

BAND = 4
"""Quads that neighbouring invocations take when transposing: whole sectors on both sides."""


@dataclass(frozen=True)
class View:
    """Where the elements of a walk's index space lie. Without a buffer it only counts."""

    strides: Shape
    origin: int = 0
    buffer: Buffer | None = None
    half: bool = False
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
        return View(strides, 0, operand.buffer, operand.half, operand.layout is Layout.NHWC4)

    @staticmethod
    def coordinate(rank: int, axis: int | None, origin: int = 0) -> View:
        """The view whose offset is `origin` plus the position along `axis`."""
        return View(tuple(int(other == axis) for other in range(rank)), origin)

    def without(self, axes: Collection[int]) -> View:
        """The view that stands still along `axes`, where the kernel finds its own way."""
        strides = tuple(0 if axis in axes else s for axis, s in enumerate(self.strides))
        return replace(self, strides=strides, jumps=tuple(self.strides[axis] for axis in axes))


@dataclass(frozen=True)
class Axis:
    size: int = 1
    strides: Shape = (0,) * len(ROLES)
    """One for each role."""
    reduced: bool = False


@dataclass(frozen=True)
class StridedIterator:
    """Invocations run through `band` quads of the lane axis fastest, then through `axes`."""

    lane: Axis
    axes: Sequence[Axis]
    band: int
    origin: Shape = (0,) * len(ROLES)

    @property
    def count(self) -> int:
        """Invocations in one band."""
        return self.band * math.prod(axis.size for axis in self.axes)

    @property
    def bands(self) -> int:
        return ceil_div(self.lane.size, 4 * self.band)

    @property
    def push(self) -> dict[str, Any]:
        """The shader's Walk struct."""
        *inner, outer = self.axes or [Axis()]
        unused = [Axis()] * (MAX_RANK - 2 - len(inner))
        return {
            "origin": self.origin,
            "lane_strides": self.lane.strides,
            "strides": [axis.strides for axis in inner + unused],
            "outer_strides": outer.strides,
            "sizes": [axis.size for axis in inner + unused],
            "rank": len(inner),
            "lanes": self.lane.size,
            "band": self.band,
            "bands": self.bands,
            "count": self.count,
        }


def lane_axis(shape: Shape, views: Sequence[View], avoid: Collection[int] = ()) -> int | None:
    """The channels of the first packed view, or else the first view's innermost axis."""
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
) -> list[Axis]:
    """The lane axis, then the others from the innermost in `order`, merged where possible."""
    absent = (0,) * (len(ROLES) - len(views))

    def describe(axis: int) -> Axis:
        return Axis(
            shape[axis], (*(view.strides[axis] for view in views), *absent), axis in reduced
        )

    axes = [Axis() if lane is None else describe(lane)]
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


def access_defines(views: Sequence[View], axes: Sequence[Axis]) -> dict[str, int | str]:
    """For operands.glsl: the type of each buffer, which is vec4 wherever the lanes allow it."""
    lane, *others = axes
    defines: dict[str, int | str] = {"HALF": int(any(view.half for view in views))}
    for role, view in enumerate(views[:-1] if len(views) == len(ROLES) else views):
        if view.buffer is not None:
            moves = (view.origin, *view.jumps, *(axis.strides[role] for axis in others))
            wide = (
                lane.strides[role] == 1
                and (view.padded or lane.size % 4 == 0)
                and all(move % 4 == 0 for move in moves)
            )
            defines |= type_defines(ROLES[role], view.half, wide)
    return defines


def type_defines(role: str, half: bool, wide: bool) -> dict[str, int | str]:
    scalar, vector = ("float16_t", "f16vec4") if half else ("float", "vec4")
    return {role: vector if wide else scalar, f"{role}_WIDE": int(wide)}


def launch_walk(
    emitter: Emitter,
    shader: str,
    shape: Shape,
    views: Sequence[View],
    *tables: Buffer,
    push: Mapping[str, Any] | None = None,
    constants: Mapping[str, int | float | bool] | None = None,
    avoid: Collection[int] = (),
    work: float = 1.0,
) -> None:
    """Run a kernel over `shape`, on the buffers of `views` and then on `tables`.

    The lanes do not run along the axes in `avoid`. `work` is the arithmetic for each element.
    """
    lane, *axes = arrange(shape, views, lane_axis(shape, views[:2], avoid), views[0])
    band = ceil_div(lane.size, 4)
    # Where the result or the source is contiguous along another axis, go along both at once.
    for role in (0, 1):
        across = [at for at, axis in enumerate(axes) if axis.strides[role] == 1]
        if across and abs(lane.strides[role]) > 1:
            axes.insert(0, axes.pop(across[0]))
            band = ceil_div(band, ceil_div(band, BAND))
            break
    origin = (*(view.origin for view in views), *(0,) * (len(ROLES) - len(views)))
    walk = StridedIterator(lane, axes, band, origin)
    emitter.launch(
        shader,
        *(view.buffer for view in views if view.buffer is not None),
        *tables,
        groups=(ceil_div(walk.count, THREADS) * walk.bands, 1, 1),
        push={"walk": walk.push, **(push or {})},
        constants=constants,
        defines=access_defines(views, [lane, *axes]),
        flops=work * math.prod(shape),
    )


def longest_loop(target: Target, wanted: int) -> int:
    """`wanted`, or fewer iterations if a few such loops would pass the driver's limit."""
    if target.max_loop_iterations is None:
        return wanted
    return max(2, min(wanted, target.max_loop_iterations // 4))
