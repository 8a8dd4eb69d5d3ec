"""What the readers add to a graph with: operators of any rank, folded where all is constant."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from wgconv.builder.folding import (
    Unsupported,
    check_size,
    constant,
    evaluate,
    floats,
    fold,
    host_form,
    weight_of,
)
from wgconv.ir.constants import Array, Constant, Shape
from wgconv.ir.graph import Graph, Value
from wgconv.ir.op import Op
from wgconv.ops.activation import Activation
from wgconv.ops.affine import Affine
from wgconv.ops.binary import Binary
from wgconv.ops.matmul import MatMul
from wgconv.ops.movement import Concat, Expand, Reshape, Slice, Transpose
from wgconv.ops.pad import Pad
from wgconv.ops.reduce import Reduce
from wgconv.ops.take import Gather

MAX_RANK = 6
MAX_INDICES = 1 << 24
_POWERS = {2.0: "square", 0.5: "sqrt", -0.5: "rsqrt", -1.0: "reciprocal"}


class Builder:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.name = ""
        """The name that the next nodes get: that of the layer being read."""

    def add(self, op: Op, *inputs: Value) -> Value:
        rank = max(len(value.shape) for value in inputs)
        if rank > MAX_RANK:
            raise Unsupported(f"tensors of rank {rank} are not supported, only up to {MAX_RANK}")
        if all(value.weight for value in inputs) and host_form(op):
            check_size(op.shape(*(value.shape for value in inputs)))
            return fold(evaluate, op, *(value.weight for value in inputs))
        operands = (Value.constant(floats(value)) if value.weight else value for value in inputs)
        return self.graph.add(op, *operands, name=self.name)

    def unary(self, kind: str, x: Value, alpha: float = 1.0, beta: float = 1.0) -> Value:
        return self.add(Activation(kind, alpha, beta), x)

    def binary(self, kind: str, a: Value, b: Value | float) -> Value:
        if not isinstance(b, Value):
            b = constant(b, np.float32)
        if kind == "pow" and not a.weight and (power := scalar(b, len(a.shape))) in _POWERS:
            return self.unary(_POWERS[power], a)
        return self.add(Binary(kind), a, b)

    def combine(self, kind: str, values: Iterable[Value]) -> Value:
        return reduce(lambda a, b: self.binary(kind, a, b), values)

    def linear(self, x: Value, scale: float, shift: float = 0.0) -> Value:
        x = x if scale == 1 else self.binary("mul", x, scale)
        return x if shift == 0 else self.binary("add", x, shift)

    def celu(self, x: Value, alpha: float) -> Value:
        return self.unary("elu", self.linear(x, 1 / alpha), 1.0, alpha)

    def prelu(self, x: Value, slopes: Constant) -> Value:
        """With one slope, or a vector with one for each channel."""
        if slopes.shape == (1,):
            return self.unary("leaky_relu", x, float(slopes.array()[0]))
        return self.add(Activation("prelu", slopes=slopes), x)

    def batch_norm(self, x: Value, statistics: Sequence[Constant], epsilon: float) -> Value:
        """`statistics` are the scale, bias, mean and variance of each channel."""
        shape = statistics[0].shape
        if any(weight.shape != shape for weight in statistics):
            raise ValueError(f"expected like vectors, got {[w.shape for w in statistics]}")
        scale = Constant(shape, _norm_scale, (*statistics, epsilon))
        return self.add(Affine(scale, Constant(shape, _norm_shift, (*statistics, epsilon))), x)

    def norm(self, x: Value, axes: Sequence[int], epsilon: float) -> Value:
        """`sqrt(sum(x * x) + epsilon)`, with no square stored: in fp16 they overflow at 256."""
        zeros, axis = (0,) * len(x.shape), axis_of(x, axes[0])
        one_more = tuple(int(each == axis) for each in range(len(x.shape)))
        pad = Pad(zeros, one_more, "constant", math.sqrt(epsilon))
        return self.reduce("l2", self.add(pad, self.reduce("l2", x, axes)), [axis])

    def rms_norm(self, x: Value, axes: Sequence[int], epsilon: float) -> Value:
        count = math.prod(x.shape[axis] for axis in axes)
        return self.linear(self.binary("div", x, self.norm(x, axes, count * epsilon)), count**0.5)

    def matmul(self, a: Value, b: Value) -> Value:
        """As NumPy's: a vector on either side is a matrix for the duration."""
        rows = self.reshape(a, (1, *a.shape)) if len(a.shape) == 1 else a
        columns = self.reshape(b, (*b.shape, 1)) if len(b.shape) == 1 else b
        y = self.add(MatMul(), rows, columns)
        *batch, height, width = y.shape
        return self.reshape(y, (*batch, *[height][: rows is a], *[width][: columns is b]))

    def dense(self, x: Value, weight: Constant, addend: Value | None = None) -> Value:
        """`x @ weight.T + addend`."""
        extra = [addend] if addend else []
        return self.add(MatMul(transpose_b=True), x, Value.constant(weight), *extra)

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
            raise Unsupported(f"rank {len(sizes)} is not supported, only up to {MAX_RANK}")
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

    def gather(self, x: Value, axis: int, indices: Sequence[int] | Array) -> Value:
        """The axis becomes one of these indices, whatever shape they come in."""
        check_indices(np.size(indices))
        return self.add(Gather(axis, tuple(np.ravel(indices).tolist())), x)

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
    if value.weight and math.prod(value.shape) == 1 and len(value.shape) <= rank:
        return float(weight_of(value).array().item())
    return None


def reshaped(weight: Constant, shape: Shape) -> Constant:
    return weight if shape == weight.shape else Constant(shape, np.reshape, (weight, shape))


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
