"""Operators that rescale each element by statistics of many: softmax and the normalisations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wgconv.ir.constants import Constant, Shape
from wgconv.ir.op import Emitter, Layout, Op, Operand, Region, TileRule
from wgconv.ops.activation import Activation
from wgconv.ops.epilogue import check_channels, cropped, fused, reshaped, scale_and_shift
from wgconv.ops.reduction import Merge, Reduction
from wgconv.ops.shapes import broadcast, check_axes, whole_along
from wgconv.ops.strided import StridedOp
from wgconv.ops.walk import View
from wgconv.rounding import round_up


@dataclass(frozen=True)
class Softmax(StridedOp):
    """Softmax, or its logarithm, over all of `axes` together."""

    axes: tuple[int, ...]
    log: bool = False

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_axes("Softmax", self.axes, shape)
        return shape

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        Reduction(output.shape, self.axes, (View.of(output), View.of(inputs[0]))).launch(
            emitter,
            "softmax",
            Merge.EXPONENTIALS,
            push={},
            constants={"LOGARITHM": self.log},
            revisits=True,
        )

    def part(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        whole = whole_along(self.axes, shapes[0], region)
        return TileRule(self, (whole,), whole)


@dataclass(frozen=True)
class LayerNorm(StridedOp):
    """activation((x - mean) / sqrt(variance + epsilon) * scale + shift), over `axes`.

    The two weights may have any shapes that broadcast to x's.
    """

    axes: tuple[int, ...]
    epsilon: float
    scale: Constant | None = None
    shift: Constant | None = None
    activation: Activation | None = None

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_axes("layer normalisation", self.axes, shape)
        for weight in (self.scale, self.shift):
            if weight and broadcast(shape, weight.shape) != shape:
                raise ValueError(
                    f"layer normalisation expects an input to which its weights of shape "
                    f"{weight.shape} broadcast, but got shape {shape}"
                )
        return shape

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        self.emit_views(emitter, output.shape, View.of(inputs[0]), View.of(output))

    def emit_views(self, emitter: Emitter, shape: Shape, source: View, result: View) -> None:
        scales, distance = scale_and_shift(emitter, self.scale, self.shift, shape)
        activation = fused(self.activation)
        Reduction(shape, self.axes, (result, source, scales)).launch(
            emitter,
            "normalize",
            Merge.MOMENTS,
            push={"activation": activation.args, "epsilon": self.epsilon, "to_shift": distance},
            constants=activation.constants,
            revisits=True,
        )

    def part(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        whole = whole_along(self.axes, shapes[0], region)
        op = replace(self, scale=cropped(self.scale, whole), shift=cropped(self.shift, whole))
        return TileRule(op, (whole,), whole)


@dataclass(frozen=True)
class GroupNorm(Op):
    """LayerNorm within each of `groups` runs of channels, with weights for each channel.

    Instance normalisation has as many groups as channels.
    """

    groups: int
    epsilon: float
    scale: Constant | None = None
    shift: Constant | None = None
    activation: Activation | None = None

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_channels("normalisation", shape, self.scale, self.shift)
        if self.groups < 1 or shape[1] % self.groups:
            raise ValueError(
                f"normalisation expects channels that divide into {self.groups} groups, "
                f"but got shape {shape}"
            )
        return shape

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        channels = shapes[0][1]
        # Padding is zeroed only by lanes that run along all the channels.
        packs = channels % 4 == 0 or self.groups in (1, channels)
        layout = current[0] if packs else Layout.ROW_MAJOR
        return (layout,), layout

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        batch, channels, *space = output.shape
        grouped = (self.groups, channels // self.groups)

        def split(operand: Operand) -> View:
            view = View.of(operand)
            n, c, *rest = view.strides
            padded = view.padded and 1 in grouped
            return replace(view, strides=(n, c * grouped[1], c, *rest), padded=padded)

        column = (*grouped, *(1,) * len(space))
        scale, shift = reshaped(self.scale, column), reshaped(self.shift, column)
        norm = LayerNorm(
            tuple(range(2, 3 + len(space))), self.epsilon, scale, shift, self.activation
        )
        norm.emit_views(emitter, (batch, *grouped, *space), split(inputs[0]), split(output))

    def part(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        _, channels, *space = shapes[0]
        size = channels // self.groups
        span = range(region[1].start // size * size, round_up(region[1].stop, size))
        whole = (region[0], span, *map(range, space))
        scale, shift = cropped(self.scale, (span,)), cropped(self.shift, (span,))
        return TileRule(
            replace(self, groups=len(span) // size, scale=scale, shift=shift), (whole,), whole
        )
