"""Functions of two elements, with NumPy's broadcasting."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from wgconv.ir.constants import Shape
from wgconv.ir.op import Emitter, Operand, Region, TileRule
from wgconv.ops.activation import Activation
from wgconv.ops.epilogue import fused
from wgconv.ops.shapes import broadcast, broadcast_region, check_choice
from wgconv.ops.strided import StridedOp
from wgconv.ops.walk import View, launch_walk

# In the order of the constants in binary.comp.
KINDS = (
    *("add", "sub", "mul", "div", "max", "min", "prelu", "pow", "atan2", "logaddexp"),
    *("fmod", "remainder", "ieee_remainder", "floor_divide"),
)


@dataclass(frozen=True)
class Binary(StridedOp):
    """activation(kind(a, b)). The kinds mean what they do in NumPy.

    prelu(x, slope) is ONNX's, and ieee_remainder is C's remainder().
    """

    kind: str
    activation: Activation | None = None

    def __post_init__(self) -> None:
        check_choice("a binary operator", self.kind, KINDS)

    def shape(self, *inputs: Shape) -> Shape:
        a, b = inputs
        return broadcast(a, b)

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        activation = fused(self.activation)
        launch_walk(
            emitter,
            "binary",
            output.shape,
            [View.of(operand, output.shape) for operand in (output, *inputs)],
            push={"activation": activation.args, "infinity": math.inf, "nan": math.nan},
            constants={"KIND": KINDS.index(self.kind), **activation.constants},
        )

    def part(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        return TileRule(self, tuple(broadcast_region(shape, region) for shape in shapes))
