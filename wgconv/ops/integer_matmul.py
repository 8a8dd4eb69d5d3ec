"""Exact matrix products of integers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wgconv.ir import (
    Array,
    DType,
    Emitter,
    Operand,
    Region,
    Shape,
    SingleResultOp,
    TileRule,
    UnsupportedError,
)
from wgconv.ops.iterator import View, launch_strided, longest_loop
from wgconv.ops.matmul import MatMul
from wgconv.ops.reduce import Reduce
from wgconv.ops.strided import fill, intermediate
from wgconv.rounding import ceil_div

_RUN = 1024
"""The products that one invocation adds up. Longer sums are split, and reduced afterwards."""


@dataclass(frozen=True)
class IntegerMatMul(SingleResultOp):
    """MatMul for two tensors of one integer type, in which the sums wrap."""

    transpose_a: bool = False
    transpose_b: bool = False

    def shape(self, *inputs: Shape) -> Shape:
        return self._of_floats.shape(*inputs)

    def multiply_adds(self, shapes: Sequence[Shape]) -> int:
        return self._of_floats.multiply_adds(shapes)

    def dtype(self, *inputs: DType) -> DType:
        a, b = inputs
        if a != b or a.kind not in "iu":
            raise UnsupportedError(f"a matrix product does not take {a} and {b}")
        return a

    def compute(self, *inputs: Array) -> Array:
        a, b = inputs
        a = a.swapaxes(-1, -2) if self.transpose_a else a
        return np.asarray(a @ (b.swapaxes(-1, -2) if self.transpose_b else b))

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        a, b = inputs
        depth = a.shape[-2 if self.transpose_a else -1]
        if depth == 0:
            fill(emitter, output.shape, 0, View.of(output))
            return
        run = longest_loop(emitter.target, _RUN)
        shape = (ceil_div(depth, run), *output.shape)
        result = replace(output, shape=(1, *output.shape))
        sums = result if depth <= run else intermediate(emitter, shape, output)

        def strides(operand: Operand, transposed: bool) -> tuple[Shape, int, int]:
            *batch, row, column = View.of(operand, shape[:-2] + operand.shape[-2:]).strides
            return (tuple(batch), column, row) if transposed else (tuple(batch), row, column)

        batch_a, row, k_a = strides(a, self.transpose_a)
        batch_b, k_b, column = strides(b, self.transpose_b)
        views = (
            View.of(sums),
            replace(View.of(b), strides=(0, *batch_b[1:], 0, column), jumps=(k_b,)),
            replace(View.of(a), strides=(0, *batch_a[1:], row, 0), jumps=(k_a,)),
            View.coordinate(len(shape), 0),
        )
        push = {"k_strides": (k_b, k_a), "depth": depth, "run": run}
        work = 2 * min(depth, run)
        launch_strided(emitter, "integer_matmul", shape, views, push=push, avoid=[0], work=work)
        if sums is not result:
            Reduce("sum", (0,)).emit(emitter, [sums], result)

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        return replace(self._of_floats.tile(shapes, region), op=self)

    @property
    def _of_floats(self) -> MatMul:
        return MatMul(self.transpose_a, self.transpose_b)
