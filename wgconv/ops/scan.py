"""Prefix sums, and their like."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from wgconv.ir import (
    BOOL,
    FLOAT,
    Array,
    DType,
    Emitter,
    Operand,
    Region,
    Shape,
    SingleResultOp,
    SplitBuilder,
    TileRule,
    UnsupportedError,
    Value,
)
from wgconv.ir.regions import whole
from wgconv.ops.elementwise import Elementwise
from wgconv.ops.iterator import longest_loop
from wgconv.ops.lines import launch_lines, scratch_tensor, widened
from wgconv.ops.movement import Reshape, Slice
from wgconv.ops.pad import Pad
from wgconv.ops.shapes import check_axes, check_choice, replaced, whole_along
from wgconv.rounding import ceil_div

# In the order of scan.comp's constants.
_KINDS: dict[str, np.ufunc] = {"sum": np.add, "prod": np.multiply, "log_sum_exp": np.logaddexp}

_RUN = 64
"""The elements that one invocation goes through."""


@dataclass(frozen=True)
class Cumulative(SingleResultOp):
    """Each element combined with all before it along `axis`. A tile takes all of that axis."""

    kind: str
    axis: int
    exclusive: bool = False
    """Whether the element itself is left out."""

    reverse: bool = False

    any_precision = True

    def __post_init__(self) -> None:
        check_choice("a cumulative reduction", self.kind, _KINDS)

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_axes("a cumulative reduction", (self.axis,), shape)
        return shape

    def dtype(self, *inputs: DType) -> DType:
        (dtype,) = inputs
        if dtype == BOOL or (dtype != FLOAT and self.kind == "log_sum_exp"):
            raise UnsupportedError(f"the cumulative {self.kind} does not take {dtype}")
        return dtype

    def compute(self, *inputs: Array) -> Array:
        step, function = -1 if self.reverse else 1, _KINDS[self.kind]
        x = np.moveaxis(inputs[0], self.axis, 0)[::step]
        if self.exclusive:
            x = np.concatenate([np.full_like(x[:1], function.identity), x[:-1]])
        return np.moveaxis(function.accumulate(x, dtype=x.dtype)[::step], 0, self.axis)

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        (source,) = inputs
        run = longest_loop(emitter.target, _RUN)
        runs = ceil_div(source.shape[self.axis], run)

        def launch(result: Operand, *carries: Operand) -> None:
            launch_lines(
                emitter,
                "scan",
                [result, source, *carries],
                self.axis,
                runs,
                push={"run": run},
                constants={
                    "KIND": list(_KINDS).index(self.kind),
                    "TOTALS": result is not output,
                    "EXCLUSIVE": self.exclusive,
                    "REVERSE": self.reverse,
                },
                defines={"CARRIED": len(carries)},
                work=run,
            )

        if runs == 1:
            launch(output)
            return
        shape = replaced(source.shape, self.axis, runs)
        totals, carries = (scratch_tensor(emitter, shape, widened(source.dtype)) for _ in range(2))
        launch(totals)
        Cumulative(self.kind, self.axis, exclusive=True).emit(emitter, [totals], carries)
        launch(output, carries)

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        lines = whole_along([self.axis], shapes[0], region)
        return TileRule(self, (lines,), lines)

    def split_reduction(self, graph: SplitBuilder, *inputs: Value) -> Value | None:
        """A plain sum is that within blocks, each of which goes on from the totals before it."""
        (x,), axis = inputs, self.axis
        if self != Cumulative("sum", axis) or (size := x.shape[axis]) < _RUN:
            return None
        add = partial(graph.add, float32=True)
        side, none = math.isqrt(size - 1) + 1, (0,) * len(x.shape)
        square = add(Pad(none, replaced(none, axis, side * side - size), "constant", 0), x)
        blocks = add(Reshape((*x.shape[:axis], side, side, *x.shape[axis + 1 :])), square)
        within = add(Cumulative("sum", axis + 1), blocks)
        totals = add(Slice(replaced(whole(blocks.shape), axis + 1, range(side)[-1:])), within)
        carries = add(Cumulative("sum", axis, exclusive=True), totals)
        sums = add(Elementwise.of("add", x.dtype, x.dtype), within, carries)
        return graph.add(Slice(whole(x.shape)), add(Reshape(square.shape), sums))
