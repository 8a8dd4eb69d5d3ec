"""What the operators that read their inputs through strides have in common."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wgconv.ir.constants import Constant, Shape
from wgconv.ir.op import Emitter, Layout, Op, Operand, stored_elements
from wgconv.ops.shapes import inherited_layout, replaced
from wgconv.ops.walk import View, launch_walk


class StridedOp(Op):
    """An operator that takes its inputs in whatever layouts they have."""

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        return current, inherited_layout(self.shape(*shapes), current)


def copy(emitter: Emitter, shape: Shape, source: View, result: View) -> None:
    launch_walk(emitter, "copy", shape, (result, source))


def fill(emitter: Emitter, shape: Shape, value: float, result: View) -> None:
    constant = emitter.constant(Constant((1,), np.full, (1, value)), "float32")
    copy(emitter, shape, View((0,) * len(shape), buffer=constant), result)


def clear_padding(emitter: Emitter, operand: Operand) -> None:
    """Zero the lanes past the last channel, after stores that went element by element."""
    if operand.layout is Layout.NHWC4 and operand.shape[1] % 4:
        channels = operand.shape[1]
        padding = replace(View.of(operand), origin=channels)
        fill(emitter, replaced(operand.shape, 1, -channels % 4), 0.0, padding)


def intermediate(emitter: Emitter, shape: Shape, like: Operand) -> Operand:
    """Scratch memory for a tensor between two launches, stored as `like` is."""
    nbytes = stored_elements(shape, like.layout) * (2 if like.half else 4)
    return Operand(emitter.scratch(nbytes), shape, like.layout, like.half)
