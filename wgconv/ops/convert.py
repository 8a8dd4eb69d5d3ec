"""Conversion between layouts, and between float32 and float16."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from wgconv.ir.constants import Shape
from wgconv.ir.op import Emitter, Layout, Op, Operand, Region, TileRule
from wgconv.ops.shapes import check_rank
from wgconv.ops.strided import copy
from wgconv.ops.walk import View


@dataclass(frozen=True)
class Convert(Op):
    """The same values in `layout`. Its two operands may differ in `half` as well."""

    layout: Layout

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        if self.layout is Layout.NHWC4:
            check_rank("the packed layout", 4, shape)
        return shape

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        return current, self.layout

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        copy(emitter, output.shape, View.of(inputs[0]), View.of(output))

    def part(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        return TileRule(self, (region,))
