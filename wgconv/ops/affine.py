"""A scale and a shift for each channel, as batch normalisation is at inference."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wgconv.ir.constants import Constant, Shape, sliced
from wgconv.ir.op import Emitter, Operand, Region, TileRule
from wgconv.ops.activation import Activation
from wgconv.ops.epilogue import check_channels, fused, reshaped, scale_and_shift
from wgconv.ops.strided import StridedOp
from wgconv.ops.walk import View, launch_walk


@dataclass(frozen=True)
class Affine(StridedOp):
    """activation(x * scale[c] + shift[c]), where c runs along axis 1."""

    scale: Constant
    shift: Constant
    activation: Activation | None = None

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_channels("a scale for each channel", shape, self.scale, self.shift)
        return shape

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        shape = output.shape
        column = (shape[1], *(1,) * (len(shape) - 2))
        scale, shift = reshaped(self.scale, column), reshaped(self.shift, column)
        scales, distance = scale_and_shift(emitter, scale, shift, shape)
        activation = fused(self.activation)
        launch_walk(
            emitter,
            "affine",
            shape,
            (View.of(output), View.of(inputs[0]), scales),
            push={"activation": activation.args, "to_shift": distance},
            constants=activation.constants,
            work=2,
        )

    def part(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        scale, shift = sliced(self.scale, region[1]), sliced(self.shift, region[1])
        return TileRule(replace(self, scale=scale, shift=shift), (region,))
