"""The two convolution operators: their shape rules, and how they are cut into tiles."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from wgconv.ir import (
    Array,
    Border,
    Constant,
    Emitter,
    GraphBuilder,
    Layout,
    Op,
    Operand,
    Region,
    Shape,
    SplitBuilder,
    Target,
    TileRule,
    Value,
)
from wgconv.ir.regions import whole
from wgconv.ops.conv import choice, weights
from wgconv.ops.conv.epilogue import ConvEpilogue
from wgconv.ops.conv.problem import ConvAlgorithm, ConvAxis, ConvOperands, ConvProblem
from wgconv.ops.epilogue import MAX_OPERANDS, NO_EPILOGUE, EpilogueOp
from wgconv.ops.movement import Concat, cropped
from wgconv.ops.shapes import aligned, half_of
from wgconv.rounding import ceil_div

_problem = lru_cache(maxsize=64)(ConvProblem)
"""Like layers share one, and with it all that it has worked out."""


@dataclass(frozen=True)
class Convolution(EpilogueOp):
    """convolution(x) * scale + bias, with a scale and a bias for each channel.

    Padding is (top, left, bottom, right), and may be negative.
    """

    weight: Constant
    bias: Constant | None = None
    stride: tuple[int, int] = (1, 1)
    padding: tuple[int, int, int, int] = (0, 0, 0, 0)
    dilation: tuple[int, int] = (1, 1)
    groups: int = 1
    scale: Constant | None = None
    """It is kept apart from the weights, which it could take out of the range of float16."""
    algorithm: ConvAlgorithm | None = None
    """The kernel to use. None leaves the choice to the rule."""

    writes_views = True

    def __post_init__(self) -> None:
        shape = self.weight.shape
        if len(shape) != 4 or 0 in shape:
            raise ValueError(f"expected a weight with four non-empty axes, got shape {shape}")
        for name, values in (("stride", self.stride), ("dilation", self.dilation)):
            if min(values) < 1:
                raise ValueError(f"expected a {name} of at least 1, got {values}")
        if self.groups < 1 or shape[0] % self.groups:
            raise ValueError(
                f"expected groups to divide the weight's first axis, {shape[0]}, got {self.groups}"
            )
        if self.bias is not None and self.bias.shape != (self.out_channels,):
            raise ValueError(
                f"expected a bias of shape ({self.out_channels},), got {self.bias.shape}"
            )

    @property
    @abstractmethod
    def filters(self) -> Constant:
        """The weight as (output channels, input channels of a group, height, width)."""

    @property
    def in_channels(self) -> int:
        return self.filters.shape[1] * self.groups

    @property
    def out_channels(self) -> int:
        return self.filters.shape[0]

    @abstractmethod
    def _with_filters(self, filters: Constant, groups: int, bias: Constant | None) -> Self: ...

    @abstractmethod
    def _size(self, axis: int, size: int) -> int:
        """The output's size along a spatial axis, 0 or 1."""

    @abstractmethod
    def _axis(self, axis: int, size: int) -> ConvAxis:
        """The ordinary convolution that the kernels compute along an axis."""

    @abstractmethod
    def _cut(self, axis: int, size: int, wanted: range) -> tuple[range, int, int]:
        """The inputs that some outputs need, and the padding with which they give just those."""

    def _extent(self, axis: int) -> int:
        return (self.weight.shape[2 + axis] - 1) * self.dilation[axis] + 1

    def absorb(self, function: str, constant: Value, shape: Shape) -> Self | None:
        per_channel = aligned(constant.shape, 4)[1] == constant.size
        if constant.constant is None or not per_channel or self.epilogue != NO_EPILOGUE:
            return None
        if function == "add" and self.bias is None:  # That takes no arithmetic on the host.
            row = (self.out_channels,)
            return replace(self, bias=Constant(row, _as_bias, (constant.constant, row)))
        given = constant.constant.array().reshape(-1)
        scale = self.scale.array() if self.scale else np.ones(self.out_channels)
        bias = self.bias.array() if self.bias else np.zeros(self.out_channels)
        try:
            with np.errstate(all="raise"):
                rows = (scale * given, bias * given) if function == "mul" else (scale, bias + given)
                table = np.array(rows, np.float32)
        except FloatingPointError:
            return None
        if not np.isfinite(table).all():
            return None
        return replace(
            self, scale=Constant.by_content(table[0]), bias=Constant.by_content(table[1])
        )

    def shape(self, *inputs: Shape) -> Shape:
        shape = inputs[0]
        if len(shape) != 4 or shape[1] != self.in_channels:
            channels_last = len(shape) == 4 and shape[3] == self.in_channels
            hint = "; it looks channels-last, so use transpose(0, 3, 1, 2)" if channels_last else ""
            raise ValueError(
                f"expected NCHW input of shape (N, {self.in_channels}, H, W), got {shape}{hint}"
            )
        result = (shape[0], self.out_channels, self._size(0, shape[2]), self._size(1, shape[3]))
        if min(*result[2:], *shape[2:]) < 1:
            raise ValueError(
                f"expected an input large enough for a kernel that spans {self._extent(0)}x"
                f"{self._extent(1)} with padding {self.padding}, got {shape[2]}x{shape[3]}"
            )
        if not self.takes_operands(result, inputs[1:]):
            raise ValueError(f"expected operands like {result} or its channels, got {inputs[1:]}")
        return result

    def takes_operands(self, result: Shape, operands: Sequence[Shape]) -> bool:
        per_channel = (1, result[1], 1, 1)
        return len(operands) <= MAX_OPERANDS and set(operands) <= {result, per_channel}

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        return [Layout.NHWC4] * len(shapes), Layout.NHWC4

    def problem(self, shape: Shape) -> ConvProblem:
        y, x = self._axis(0, shape[2]), self._axis(1, shape[3])
        return _problem(shape[0], self.in_channels, self.out_channels, self.groups, y, x)

    def phase_filters(self) -> Constant:
        """The filters of each phase of the output: (phases, *filters.shape[:2], taps, taps)."""
        return weights.one_phase(self.filters)

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        problem = self.problem(inputs[0].shape)
        algorithm = self.algorithm or choice.ranked(problem, emitter.target)[0]
        epilogue = ConvEpilogue(self.scale, self.bias, self.epilogue, self.operands(inputs), output)
        algorithm.emit(emitter, problem, ConvOperands(inputs[0], self.phase_filters(), epilogue))

    def variants(self, shapes: Sequence[Shape], target: Target) -> Sequence[Op]:
        algorithms = choice.ranked(self.problem(shapes[0]), target)
        return [replace(self, algorithm=algorithm) for algorithm in algorithms]

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        batch, channels, rows, columns = region
        rows, top, bottom = self._cut(0, shapes[0][2], rows)
        columns, left, right = self._cut(1, shapes[0][3], columns)
        op, sources, channels = self._on_channels(channels)
        op = replace(op, padding=(top, left, bottom, right), algorithm=None)
        read, computed = (batch, sources, rows, columns), (batch, channels, *region[2:])
        return TileRule(op, (read, *self.operand_regions(shapes, computed)), computed)

    def border(self) -> Border:
        return "zero"

    def split_reduction(self, graph: SplitBuilder, *inputs: Value) -> Value | None:
        if self.groups > 1:
            return self._split_groups(graph, inputs)
        if self.in_channels <= 4:
            return None
        x, sums = inputs[0], []
        for half, bias in enumerate((None, self.bias)):
            filters = self.filters.cropped(half_of(self.filters.shape, 1, half))
            op = replace(self._with_filters(filters, 1, bias), epilogue=NO_EPILOGUE)
            sums.append(graph.add(op, cropped(graph, x, half_of(x.shape, 1, half)), float32=True))
        return self.finish_sums(graph, sums[0], sums[1], inputs)

    def _split_groups(self, graph: GraphBuilder, inputs: Sequence[Value]) -> Value:
        """Groups are parted until each is a dense convolution, whose sum can be cut."""
        shapes = [value.shape for value in inputs]
        batch, channels, *space = whole(self.shape(*shapes))
        middle = self.groups // 2 * (self.out_channels // self.groups)
        results = []
        for share in (channels[:middle], channels[middle:]):
            rule = self.tile(shapes, (batch, share, *space))
            reads = zip(inputs, rule.inputs, strict=True)
            results.append(graph.add(rule.op, *(cropped(graph, *read) for read in reads)))
        return graph.add(Concat(1), *results)

    def _on_channels(self, channels: range) -> tuple[Self, range, range]:
        """An operator for at least some output channels, with those it reads and those it gives."""
        outputs, inputs = self.out_channels // self.groups, self.filters.shape[1]
        first, end = channels.start // outputs, ceil_div(channels.stop, outputs)
        if end - first > 1:
            channels = range(first * outputs, end * outputs)
        sources = range(first * inputs, end * inputs)
        if len(channels) == self.out_channels:
            return self, sources, channels
        scale, bias = (row and row.cropped((channels,)) for row in (self.scale, self.bias))
        filters = self.filters.cropped((channels,))
        op = replace(self, scale=scale)._with_filters(filters, end - first, bias)
        return op, sources, channels


@dataclass(frozen=True)
class Conv(Convolution):
    """The weight is (output channels, input channels / groups, height, width)."""

    @property
    def filters(self) -> Constant:
        return self.weight

    def multiply_adds(self, shapes: Sequence[Shape]) -> int:
        return math.prod(self.shape(*shapes)) * math.prod(self.weight.shape[1:])

    def _with_filters(self, filters: Constant, groups: int, bias: Constant | None) -> Self:
        return replace(self, weight=filters, groups=groups, bias=bias)

    def _size(self, axis: int, size: int) -> int:
        padded = size + self.padding[axis] + self.padding[axis + 2]
        return (padded - self._extent(axis)) // self.stride[axis] + 1

    def _axis(self, axis: int, size: int) -> ConvAxis:
        out = self._size(axis, size)
        taps = self.weight.shape[2 + axis]
        return ConvAxis(
            size, out, out, taps, self.stride[axis], self.dilation[axis], self.padding[axis]
        )

    def _cut(self, axis: int, size: int, wanted: range) -> tuple[range, int, int]:
        start = wanted.start * self.stride[axis] - self.padding[axis]
        stop = start + (len(wanted) - 1) * self.stride[axis] + self._extent(axis)
        read = _clamped(start, stop, size)
        return read, read.start - start, stop - read.stop


@dataclass(frozen=True)
class ConvTranspose(Convolution):
    """The weight is (input channels, output channels / groups, height, width).

    Padding is cropped from the output; PyTorch's output_padding is subtracted from its last two.
    """

    @property
    def filters(self) -> Constant:
        return weights.swapped(self.weight, self.groups)

    def multiply_adds(self, shapes: Sequence[Shape]) -> int:
        return math.prod(shapes[0]) * math.prod(self.weight.shape[1:])

    def _with_filters(self, filters: Constant, groups: int, bias: Constant | None) -> Self:
        return replace(self, weight=weights.swapped(filters, groups), groups=groups, bias=bias)

    def _size(self, axis: int, size: int) -> int:
        whole = (size - 1) * self.stride[axis] + self._extent(axis)
        return whole - self.padding[axis] - self.padding[axis + 2]

    def _axis(self, axis: int, size: int) -> ConvAxis:
        # Outputs whose position has the same remainder by the stride form a phase. Each phase is
        # an ordinary convolution at stride 1 with some of the taps, in reverse.
        stride, out = self.stride[axis], self._size(axis, size)
        taps, dilation = weights.phase_taps(
            self.weight.shape[2 + axis], stride, self.dilation[axis]
        )
        first, crop = divmod(self.padding[axis], stride)
        pad = (taps - 1) * dilation - first
        gaps = taps * stride > self.weight.shape[2 + axis]
        positions = ceil_div(out + crop, stride)
        return ConvAxis(size, positions, out, taps, 1, dilation, pad, stride, crop, gaps)

    def phase_filters(self) -> Constant:
        return weights.phases(self.filters, self.stride, self.dilation)

    def _cut(self, axis: int, size: int, wanted: range) -> tuple[range, int, int]:
        stride, extent = self.stride[axis], self._extent(axis)
        start, stop = wanted.start + self.padding[axis], wanted.stop + self.padding[axis]
        read = _clamped(ceil_div(start - extent + 1, stride), ceil_div(stop, stride), size)
        return read, start - read.start * stride, (read.stop - 1) * stride + extent - stop


def _clamped(start: int, stop: int, size: int) -> range:
    """The part of a range within 0..size. It keeps one element even if all of it is padding."""
    start = min(max(start, 0), size - 1)
    return range(start, min(max(stop, start + 1), size))


def _as_bias(given: Array, shape: Shape) -> Array:
    """In float32, whatever the file holds, since further constants are folded into it."""
    return np.resize(given, shape).astype(np.float32)
