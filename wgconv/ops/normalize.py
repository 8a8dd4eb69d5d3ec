"""Operators that rescale each element by statistics of many: softmax and the normalisations."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wgconv.ir import (
    FLOAT,
    Array,
    Constant,
    DType,
    Emitter,
    Layout,
    Operand,
    Region,
    Shape,
    TileRule,
    Value,
)
from wgconv.ops.elementwise.codegen import ExpressionCode, Load, generate
from wgconv.ops.epilogue import NO_EPILOGUE, EpilogueOp
from wgconv.ops.iterator import View
from wgconv.ops.reduction import Merge, Reduction
from wgconv.ops.shapes import broadcast, broadcast_region, check_axes, whole_along
from wgconv.ops.strided import StridedOp
from wgconv.rounding import round_up


@dataclass(frozen=True)
class Softmax(EpilogueOp, StridedOp):
    """Softmax, or its logarithm, over all of `axes` together."""

    axes: tuple[int, ...]
    log: bool = False

    any_precision = True

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_axes("Softmax", self.axes, shape)
        return shape

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        reduction = Reduction(output.shape, self.axes, (View.of(output), View.of(inputs[0])))
        code = generate(self.epilogue, (None,))
        push, constants = {"immediates": code.words}, {"LOGARITHM": self.log}
        if reduction.has_short_rows(emitter.target):
            reduction.launch_rows(emitter, "softmax_rows", push, constants, code.defines)
            return
        reduction.launch(
            emitter,
            "softmax",
            Merge.EXPONENTIALS,
            push=push,
            constants=constants,
            defines=code.defines,
            revisits=True,
        )

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        whole = whole_along(self.axes, shapes[0], region)
        return TileRule(self, (whole,), whole)


@dataclass(frozen=True)
class LayerNorm(EpilogueOp, StridedOp):
    """(x - mean) / sqrt(variance + epsilon) * scale + shift, over `axes`.

    The two weights may have any shapes that broadcast to x's.
    """

    axes: tuple[int, ...]
    epsilon: float
    scale: Constant | None = None
    shift: Constant | None = None
    centred: bool = True
    """Without it the mean is taken as 0, which is RMS normalisation."""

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

    def can_give(self, dtype: DType) -> bool:
        return dtype == FLOAT or dtype.itemsize == 1

    def emit_views(self, emitter: Emitter, shape: Shape, source: View, result: View) -> None:
        scales, distance = _scale_and_shift(emitter, self.scale, self.shift, shape)
        code = self._code()
        reduction = Reduction(shape, self.axes, (result, source, scales))
        push = {"immediates": code.words, "epsilon": self.epsilon, "to_shift": distance}
        constants = {"CENTRED": self.centred}
        if reduction.has_short_rows(emitter.target):
            defines = {**code.defines, "MEASURE": 0}
            reduction.launch_rows(emitter, "normalize_rows", push, constants, defines)
            return
        reduction.launch(
            emitter,
            "normalize",
            Merge.MOMENTS,
            push=push,
            constants=constants,
            defines=code.defines,
            revisits=True,
        )

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        whole = whole_along(self.axes, shapes[0], region)
        op = replace(self, scale=_cropped(self.scale, whole), shift=_cropped(self.shift, whole))
        return TileRule(op, (whole,), whole)

    def absorb(self, function: str, constant: Value, shape: Shape) -> Self | None:
        if self.epilogue != NO_EPILOGUE or self.shift or (function == "mul" and self.scale):
            return None
        if constant.size > math.prod(shape[axis] for axis in self.axes):
            return None
        if function == "mul":
            return replace(self, scale=constant.constant)
        return replace(self, shift=constant.constant)

    def _code(self) -> ExpressionCode:
        return generate(self.epilogue, (None,))


@dataclass(frozen=True)
class FormulaNorm(LayerNorm):
    """A normalisation whose `epilogue` is its whole formula, with any epsilon in it.

    That is an expression of x - mean, the variance, the scale and the shift.
    """

    any_precision = True

    def dtype(self, *inputs: DType) -> DType:
        return self.epilogue.dtype

    def exceeds_half(self, inputs: Sequence[Value]) -> bool:
        return True  # Nothing says that the formula takes the variance's root.

    def _code(self) -> ExpressionCode:
        code = generate(self.epilogue, (None, *[Load(FLOAT, wide=True)] * 3))
        return replace(code, defines={**code.defines, "HELD_OPERANDS": 1})


@dataclass(frozen=True)
class GroupNorm(EpilogueOp):
    """LayerNorm within each of `groups` runs of channels, with weights for each channel.

    Instance normalisation has as many groups as channels.
    """

    groups: int
    epsilon: float
    scale: Constant | None = None
    shift: Constant | None = None

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        if len(shape) < 2:
            raise ValueError(
                f"normalisation expects a batch axis and a channel axis, but got shape {shape}"
            )
        for weight in (self.scale, self.shift):
            if weight and weight.shape != shape[1:2]:
                raise ValueError(
                    f"normalisation has weights of shape {weight.shape}, so it expects that many "
                    f"channels on axis 1, but got shape {shape}"
                )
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
        scale, shift = (weight and weight.reshaped(column) for weight in (self.scale, self.shift))
        norm = LayerNorm(
            tuple(range(2, 3 + len(space))), self.epsilon, scale, shift, epilogue=self.epilogue
        )
        norm.emit_views(emitter, (batch, *grouped, *space), split(inputs[0]), split(output))

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        _, channels, *space = shapes[0]
        size = channels // self.groups
        span = range(region[1].start // size * size, round_up(region[1].stop, size))
        whole = (region[0], span, *map(range, space))
        scale, shift = _cropped(self.scale, (span,)), _cropped(self.shift, (span,))
        return TileRule(
            replace(self, groups=len(span) // size, scale=scale, shift=shift), (whole,), whole
        )


def _scale_and_shift(
    emitter: Emitter, scale: Constant | None, shift: Constant | None, shape: Shape
) -> tuple[View, int]:
    """Both weights in one float32 buffer: the scales over `shape`, and how far on shifts lie."""
    common = broadcast((), *(weight.shape for weight in (scale, shift) if weight))
    distance = math.prod(common)
    both = emitter.constant(Constant((2, *common), _stacked, (scale, shift, common)), FLOAT)
    scales = View.of(Operand(both, common, Layout.ROW_MAJOR, FLOAT), shape)
    return replace(scales, jumps=(distance,)), distance


def _stacked(scale: Array | None, shift: Array | None, shape: Shape) -> Array:
    both = np.empty((2, *shape), np.float32)
    both[0] = 1 if scale is None else scale
    both[1] = 0 if shift is None else shift
    return both


def _cropped(weight: Constant | None, region: Region) -> Constant | None:
    """The part of a weight that broadcasting spreads over `region`."""
    return weight and weight.cropped(broadcast_region(weight.shape, region))
