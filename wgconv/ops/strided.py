"""What the operators that read their inputs through strides have in common."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wgconv.ir import (
    Buffer,
    Constant,
    DType,
    Emitter,
    Layout,
    Operand,
    Shape,
    SingleResultOp,
    UnsupportedError,
    stored_elements,
)
from wgconv.ops.iterator import View, launch_strided
from wgconv.ops.shapes import inherited_layout, replaced


class StridedOp(SingleResultOp):
    """An operator that takes its inputs in whatever layouts they have."""

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        return current, inherited_layout(self.shape(*shapes), current)


class MovementOp(StridedOp):
    """An operator that only moves elements, and so takes any one type."""

    any_precision = True

    def dtype(self, *inputs: DType) -> DType:
        if len(set(inputs)) > 1:
            given = " and ".join(map(str, dict.fromkeys(inputs)))
            raise UnsupportedError(f"{type(self).__name__} takes one type, and is given {given}")
        return inputs[0]


class ViewOp(MovementOp):
    """An operator whose result is its one input with other strides."""

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        view = self.restride(inputs[0])
        assert view is not None
        copy(emitter, output.shape, View.of(view), View.of(output))


def copy(emitter: Emitter, shape: Shape, source: View, result: View) -> None:
    launch_strided(emitter, "copy", shape, (result, source))


def fill(emitter: Emitter, shape: Shape, value: float, result: View) -> None:
    source = View((0,) * len(shape), 0, filled_vector(emitter, value, result.dtype), result.dtype)
    copy(emitter, shape, source, result)


def filled_vector(emitter: Emitter, value: float, dtype: DType) -> Buffer:
    """A number four times, which a kernel may read as one element or as a vector."""
    with np.errstate(over="ignore"):
        return emitter.constant(Constant.by_content([value] * 4, dtype), dtype)


def clear_padding(emitter: Emitter, operand: Operand) -> None:
    """Zero the lanes past the last channel, after stores that went element by element."""
    if operand.layout is Layout.NHWC4 and operand.shape[1] % 4:
        channels = operand.shape[1]
        padding = replace(View.of(operand), origin=channels)
        fill(emitter, replaced(operand.shape, 1, -channels % 4), 0, padding)


def intermediate(emitter: Emitter, shape: Shape, like: Operand) -> Operand:
    """Scratch memory for a tensor between two launches, stored as `like` is."""
    nbytes = stored_elements(shape, like.layout) * like.dtype.itemsize
    return Operand(emitter.scratch(nbytes), shape, *like.format)
