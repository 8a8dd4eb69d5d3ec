"""Conversion between layouts, and between float32 and float16."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from wgconv.ir import Emitter, Layout, Operand, Region, Shape, TileRule
from wgconv.ops.iterator import View
from wgconv.ops.shapes import check_rank
from wgconv.ops.strided import MovementOp, copy


@dataclass(frozen=True)
class Convert(MovementOp):
    """The same values in `layout`. Its two operands may store floats differently as well."""

    layout: Layout

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        if self.layout is Layout.NHWC4:
            check_rank("NHWC4", 4, shape)
        return shape

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        return current, self.layout

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        copy(emitter, output.shape, View.of(inputs[0]), View.of(output))

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        return TileRule(self, (region,))
