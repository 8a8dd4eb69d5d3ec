"""The builder of graphs: operators of any rank, folded where all is constant."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from wgconv.builder.folding import fold_op
from wgconv.ir import (
    FLOAT,
    INT32,
    INT64,
    Array,
    Constant,
    DType,
    Graph,
    Op,
    Shape,
    UnsupportedError,
    Value,
)
from wgconv.ops.elementwise import Elementwise
from wgconv.ops.gather import Gather, GatherElements
from wgconv.ops.matmul import MatMul
from wgconv.ops.movement import Concat, Expand, Reshape, Slice, Transpose
from wgconv.ops.pad import Pad
from wgconv.ops.reduce import Reduce
from wgconv.ops.take import IndexSelect

MAX_RANK = 6
MAX_INDICES = 1 << 24


class Builder:
    """Adds nodes to a graph. What is computed from constants alone becomes a constant."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.name = ""
        """The name that the next nodes get: that of the layer being read."""

    def add_all(self, op: Op, *inputs: Value) -> tuple[Value, ...]:
        """The results of an operator that may have several."""
        rank = max((len(value.shape) for value in inputs), default=0)
        if rank > MAX_RANK:
            raise UnsupportedError(
                f"tensors of rank {rank} are not supported, only up to {MAX_RANK}"
            )
        return fold_op(op, inputs) or self.graph.add_node(op, *inputs, name=self.name).outputs

    def add(self, op: Op, *inputs: Value) -> Value:
        (result,) = self.add_all(op, *inputs)
        return result

    def apply(self, function: str, *operands: Value | float) -> Value:
        """An element-wise function. Numbers take the type of the last value, or else are floats."""
        dtype = [FLOAT, *(each.dtype for each in operands if isinstance(each, Value))][-1]
        inputs = [
            each if isinstance(each, Value) else Value.literal(each, dtype) for each in operands
        ]
        return self.add(Elementwise.of(function, *(value.dtype for value in inputs)), *inputs)

    def cast(self, x: Value, dtype: DType) -> Value:
        return x if x.dtype == dtype else self.apply(f"to_{dtype}", x)

    def combine(self, function: str, values: Iterable[Value]) -> Value:
        return reduce(lambda a, b: self.apply(function, a, b), values)

    def linear(self, x: Value, scale: float, shift: float = 0.0) -> Value:
        x = x if scale == 1 else self.apply("mul", x, scale)
        return x if shift == 0 else self.apply("add", x, shift)

    def celu(self, x: Value, alpha: float) -> Value:
        """Unlike in ELU, a negative alpha turns the curve's tail over too."""
        tail = self.linear(self.apply("exp", self.apply("div", x, alpha)), alpha, -alpha)
        return self.apply("where", self.apply("less", x, 0), tail, x)

    def selu(self, x: Value, alpha: float, gamma: float) -> Value:
        return self.linear(self.apply("elu", x, alpha), gamma)

    def per_channel(self, x: Value, vector: Constant) -> Value:
        """A constant with one element for each position on axis 1, shaped to broadcast there."""
        if x.shape[1:2] != vector.shape:
            raise ValueError(
                f"expected {vector.shape[0]} channels on axis 1, as the weights have, "
                f"but got shape {x.shape}"
            )
        return Value.of(vector.reshaped((*vector.shape, *(1,) * (len(x.shape) - 2))))

    def prelu(self, x: Value, slopes: Constant) -> Value:
        """With one slope, or a vector with one for each channel."""
        one = slopes.shape == (1,)
        slope = Value.of(slopes.reshaped(())) if one else self.per_channel(x, slopes)
        return self.apply("leaky_relu", x, slope)

    def affine(self, x: Value, scale: Constant | None, shift: Constant | None) -> Value:
        """`x * scale + shift`, with vectors that have one element for each channel."""
        x = self.apply("mul", x, self.per_channel(x, scale)) if scale else x
        return self.apply("add", x, self.per_channel(x, shift)) if shift else x

    def batch_norm(self, x: Value, statistics: Sequence[Constant], epsilon: float) -> Value:
        """`statistics` are the scale, bias, mean and variance of each channel."""
        shape = statistics[0].shape
        if any(weight.shape != shape for weight in statistics):
            raise ValueError(f"expected like vectors, got {[w.shape for w in statistics]}")
        scale = Constant(shape, _norm_scale, (*statistics, epsilon))
        return self.affine(x, scale, Constant(shape, _norm_shift, (*statistics, epsilon)))

    def norm(self, x: Value, axes: Sequence[int], epsilon: float) -> Value:
        """`sqrt(sum(x * x) + epsilon)`, with no square stored: in fp16 they overflow at 256."""
        zeros, axis = (0,) * len(x.shape), axis_of(x, axes[0])
        one_more = tuple(int(each == axis) for each in range(len(x.shape)))
        pad = Pad(zeros, one_more, "constant", math.sqrt(epsilon))
        return self.reduce("l2", self.add(pad, self.reduce("l2", x, axes)), [axis])

    def rms_norm(self, x: Value, axes: Sequence[int], epsilon: float) -> Value:
        count = math.prod(x.shape[axis] for axis in axes)
        return self.linear(self.apply("div", x, self.norm(x, axes, count * epsilon)), count**0.5)

    def matmul(self, a: Value, b: Value) -> Value:
        """As NumPy's: a vector on either side is a matrix for the duration."""
        rows = self.reshape(a, (1, *a.shape)) if len(a.shape) == 1 else a
        columns = self.reshape(b, (*b.shape, 1)) if len(b.shape) == 1 else b
        y = self.add(MatMul(), rows, columns)
        *batch, height, width = y.shape
        if rows is a:
            batch.append(height)
        if columns is b:
            batch.append(width)
        return self.reshape(y, batch)

    def gemm(
        self, product: MatMul, a: Value, b: Value, c: Value | None, alpha: float, beta: float
    ) -> Value:
        """`alpha * product(a, b) + beta * c`."""
        y = self.linear(self.add(product, a, b), alpha)
        if c is None or beta == 0:
            return y
        total = self.apply("add", y, self.linear(c, beta))
        if total.shape != y.shape:
            raise ValueError(f"expected a bias that broadcasts to {y.shape}, but got {c.shape}")
        return total

    def dense(self, x: Value, weight: Constant, addend: Value | None = None) -> Value:
        """`x @ weight.T + addend`."""
        return self.gemm(MatMul(transpose_b=True), x, Value.of(weight), addend, 1, 1)

    def reduce(self, kind: str, x: Value, axes: Iterable[int], keep: bool = True) -> Value:
        axes = sorted({axis_of(x, axis) for axis in axes})
        if not x.shape:
            return self.reshape(self.reduce(kind, self.reshape(x, (1,)), [0]), ())
        y = self.add(Reduce(kind, tuple(axes)), x)
        return y if keep else self.reshape(y, [n for i, n in enumerate(y.shape) if i not in axes])

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        """One size may be -1, for whatever is left."""
        total, known = math.prod(x.shape), math.prod(size for size in shape if size != -1)
        sizes = tuple(total // known if size == -1 and known else size for size in shape)
        if list(shape).count(-1) > 1 or min(sizes, default=0) < 0 or math.prod(sizes) != total:
            raise ValueError(f"cannot reshape {x.shape} to {tuple(shape)}")
        if len(sizes) > MAX_RANK:
            raise UnsupportedError(f"rank {len(sizes)} is not supported, only up to {MAX_RANK}")
        return x if sizes == x.shape else self.add(Reshape(sizes), x)

    def unsqueeze(self, x: Value, axes: Sequence[int]) -> Value:
        rank = len(x.shape) + len(axes)
        new = {range(rank)[axis] for axis in axes if -rank <= axis < rank}
        if len(new) != len(axes):
            raise ValueError(f"cannot insert the axes {tuple(axes)} into the shape {x.shape}")
        sizes = iter(x.shape)
        return self.reshape(x, [1 if axis in new else next(sizes) for axis in range(rank)])

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        unchanged = list(order) == list(range(len(x.shape)))
        return x if unchanged else self.add(Transpose(tuple(order)), x)

    def expand(self, x: Value, shape: Sequence[int]) -> Value:
        op = Expand(tuple(shape))
        return x if op.shape(x.shape) == x.shape else self.add(op, x)

    def cut(self, x: Value, ranges: dict[int, range]) -> Value:
        """The given ranges of some axes, and all of the others."""
        whole = tuple(range(size) for size in x.shape)
        box = tuple(ranges.get(axis, everything) for axis, everything in enumerate(whole))
        return x if box == whole else self.add(Slice(box), x)

    def split(self, x: Value, axis: int, sizes: Sequence[int]) -> list[Value]:
        if min(sizes) < 0 or sum(sizes) > x.shape[axis]:
            raise ValueError(f"cannot split axis {axis} of {x.shape} into {tuple(sizes)}")
        starts = np.cumsum([0, *sizes]).tolist()
        return [
            self.cut(x, {axis: range(at, at + n)}) for at, n in zip(starts, sizes, strict=False)
        ]

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        return parts[0] if len(parts) == 1 else self.add(Concat(axis), *parts)

    def gather(self, x: Value, axis: int, indices: Value) -> Value:
        """NumPy's `take`. An index may count from the end, and raises if it is out of range."""
        return self.add(Gather(axis), x, self.wrap_index(indices, x.shape[axis]))

    def gather_elements(self, x: Value, axis: int, indices: Value) -> Value:
        """NumPy's `take_along_axis`, without broadcasting."""
        return self.add(GatherElements(axis), x, self.wrap_index(indices, x.shape[axis]))

    def wrap_index(self, indices: Value, size: Value | int) -> Value:
        """Indices into an axis as int32 from 0. The call raises if one is out of range."""
        if indices.dtype.kind != "i":
            raise UnsupportedError(f"indices must be signed integers, and are {indices.dtype}")
        if indices.dtype not in (INT32, INT64):
            indices = self.cast(indices, INT32)
        return self.apply("wrap_index", indices, size)

    def index_select(self, x: Value, axis: int, indices: Sequence[int] | Array) -> Value:
        """The axis becomes one of these indices, whatever shape they come in."""
        check_indices(np.size(indices))
        return self.add(IndexSelect(axis, tuple(np.ravel(indices).tolist())), x)

    def pick(self, x: Value, index: int) -> Value:
        """`x[index]`."""
        return self.reshape(self.cut(x, {0: range(index, index + 1)}), x.shape[1:])

    def tile(self, x: Value, repeats: Sequence[int]) -> Value:
        if len(repeats) != len(x.shape) or min(repeats, default=0) < 0:
            raise ValueError(f"expected a count for each axis of {x.shape}, got {tuple(repeats)}")
        for axis, count in enumerate(repeats):
            if count != 1:
                outer, size, inner = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
                rows = self.reshape(x, (math.prod(outer), 1, size * math.prod(inner)))
                x = self.reshape(self.expand(rows, (1, count, 1)), (*outer, count * size, *inner))
        return x


def axis_of(x: Value, axis: int) -> int:
    """The axis counted from the front."""
    if not -len(x.shape) <= axis < len(x.shape):
        raise ValueError(f"there is no axis {axis} in the shape {x.shape}")
    return axis % len(x.shape)


def check_indices(count: int) -> None:
    """Refuse a table of positions before it is made, if it is too long for the host to hold."""
    if count > MAX_INDICES:
        raise ValueError(f"it needs a table of {count:,} positions, beyond {MAX_INDICES:,}")


def scalar(value: Value, rank: int) -> float | None:
    """The value's number, if it is a constant that broadcasts like one against this rank."""
    return value.scalar if len(value.shape) <= rank else None


def same_padding(size: int, extent: int, stride: int) -> int:
    """The total padding with which a window gives ceil(size / stride) results."""
    return max(0, (size - 1) // stride * stride + extent - size)


def halves(totals: Iterable[int], more_after: bool) -> tuple[Shape, Shape]:
    """Each total shared between the start and the end of its axis."""
    totals = list(totals)
    less, more = tuple(t // 2 for t in totals), tuple(t - t // 2 for t in totals)
    return (less, more) if more_after else (more, less)


def _norm_scale(scale: Array, bias: Array, mean: Array, variance: Array, epsilon: float) -> Array:
    deviation = np.sqrt(variance.astype(np.float64) + epsilon)
    # A dead channel of a model without epsilon is divided by a small number, as ncnn does.
    return (scale / np.where(deviation == 0, 1e-4, deviation)).astype(np.float32)


def _norm_shift(scale: Array, bias: Array, mean: Array, variance: Array, epsilon: float) -> Array:
    shift = bias - mean.astype(np.float64) * _norm_scale(scale, bias, mean, variance, epsilon)
    return np.asarray(shift, np.float32)
