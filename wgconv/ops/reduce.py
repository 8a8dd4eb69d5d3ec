"""Reductions over any axes, global pooling among them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from wgconv.ir import (
    BOOL,
    FLOAT,
    Array,
    DType,
    Emitter,
    Layout,
    Operand,
    Region,
    Shape,
    SplitBuilder,
    TileRule,
    UnsupportedError,
    Value,
)
from wgconv.ops.elementwise import Elementwise
from wgconv.ops.iterator import View, launch_strided, longest_loop, type_defines
from wgconv.ops.movement import cropped
from wgconv.ops.reduction import Merge, Reduction
from wgconv.ops.shapes import check_axes, check_choice, half_of, replaced, whole_along
from wgconv.ops.strided import StridedOp, copy, fill, intermediate
from wgconv.rounding import ceil_div


class ReductionKind(NamedTuple):
    merge: Merge
    of_nothing: float
    numpy: Callable[..., Any] | None = None
    combined_by: str | None = None
    """The element-wise function that gives its result from those of two halves."""


# In the order of reduce.comp's constants.
KINDS = {
    "sum": ReductionKind(Merge.SUM, 0.0, np.sum, "add"),
    "mean": ReductionKind(Merge.SUM, math.nan, np.mean, "add"),
    "l1": ReductionKind(Merge.SUM, 0.0, None, "add"),
    "l2": ReductionKind(Merge.SUM, 0.0, lambda x, **how: np.sqrt(np.sum(x * x, **how))),
    "sum_square": ReductionKind(Merge.SUM, 0.0, None, "add"),
    "log_sum": ReductionKind(Merge.SUM, -math.inf),
    "log_sum_exp": ReductionKind(Merge.EXPONENTIALS, -math.inf, None, "logaddexp"),
    "max": ReductionKind(Merge.MAXIMUM, -math.inf, np.max, "max"),
    "min": ReductionKind(Merge.MINIMUM, math.inf, np.min, "min"),
    "prod": ReductionKind(Merge.PRODUCT, 1.0, np.prod, "mul"),
}
INTEGER_KINDS = ("sum", "max", "min", "prod")

_INTEGER_RUN = 64
"""The integers that one invocation combines."""


@dataclass(frozen=True)
class Reduce(StridedOp):
    """One of KINDS over `axes`, each of which stays in the shape with a size of 1."""

    kind: str
    axes: tuple[int, ...]
    scale: float = 1.0
    """A factor for a sum of floats, applied before it is stored."""

    any_precision = True

    def __post_init__(self) -> None:
        check_choice("a reduction", self.kind, KINDS)

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_axes("a reduction", self.axes, shape)
        return tuple(1 if axis in self.axes else size for axis, size in enumerate(shape))

    def dtype(self, *inputs: DType) -> DType:
        (dtype,) = inputs
        if dtype == BOOL or (dtype != FLOAT and self.kind not in INTEGER_KINDS):
            raise UnsupportedError(f"the reduction {self.kind} does not take {dtype}")
        return dtype

    def compute(self, *inputs: Array) -> Array | None:
        (x,) = inputs
        reduce = KINDS[self.kind].numpy
        if reduce is None or x.size == 0 or self.scale != 1:
            return None
        return np.asarray(reduce(x, axis=self.axes, keepdims=True)).astype(x.dtype)

    def exceeds_half(self, inputs: Sequence[Value]) -> bool:
        return self.kind == "sum_square"

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        (source,) = inputs
        if 0 in source.shape:
            fill(emitter, output.shape, self._of_nothing(output.dtype), View.of(output))
        elif output.dtype.kind == "f":
            self._emit_floats(emitter, source, output)
        else:
            self._emit_integers(emitter, source, output)

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        return TileRule(self, (whole_along(self.axes, shapes[0], region),))

    def split_reduction(self, graph: SplitBuilder, *inputs: Value) -> Value | None:
        (x,) = inputs
        function = KINDS[self.kind].combined_by
        if function is None or self.shape(x.shape) == x.shape:
            return None
        axis = max(self.axes, key=lambda axis: x.shape[axis])
        halves = [cropped(graph, x, half_of(x.shape, axis, half)) for half in (0, 1)]
        combine = Elementwise.of(function, x.dtype, x.dtype)
        if self.kind != "mean":
            return graph.add(combine, *(graph.add(self, half, float32=True) for half in halves))
        # A power of two keeps the sums from overflowing, and leaves one division to round.
        count = math.prod(x.shape[axis] for axis in self.axes)
        scaled_sum = Reduce("sum", self.axes, 0.5 ** (count - 1).bit_length())
        sums = [graph.add(scaled_sum, half, float32=True) for half in halves]
        total = graph.add(combine, *sums, float32=True)
        divisor = Value.literal(count * scaled_sum.scale, FLOAT)
        return graph.add(Elementwise.of("div", FLOAT, FLOAT), total, divisor)

    def _of_nothing(self, dtype: DType) -> float:
        number = KINDS[self.kind].of_nothing
        if dtype.kind == "f" or math.isfinite(number):
            return number
        return np.iinfo(dtype).max if number > 0 else np.iinfo(dtype).min

    def _emit_floats(self, emitter: Emitter, source: Operand, output: Operand) -> None:
        result = View.of(output, source.shape)
        # The one channel that is left of many still has padding to be zeroed.
        padding = type_defines("RESULT", result.dtype, wide=True) if result.padded else {}
        Reduction(source.shape, self.axes, (result, View.of(source))).launch(
            emitter,
            "reduce",
            KINDS[self.kind].merge,
            push={"scale": self.scale},
            constants={"KIND": list(KINDS).index(self.kind)},
            defines={**padding, "MEASURE": 0},
        )

    def _emit_integers(self, emitter: Emitter, source: Operand, output: Operand) -> None:
        """Shorten the longest axis, again and again. The order is free, since nothing rounds."""
        run = longest_loop(emitter.target, _INTEGER_RUN)
        while source is not output:
            axis = max(self.axes, key=source.shape.__getitem__, default=None)
            if axis is None or source.shape[axis] == 1:
                copy(emitter, output.shape, View.of(source), View.of(output))
                return
            shape = replaced(source.shape, axis, ceil_div(source.shape[axis], run))
            row_major = replace(output, layout=Layout.ROW_MAJOR)
            result = intermediate(emitter, shape, row_major)
            if (shape, Layout.ROW_MAJOR) == (output.shape, output.layout):
                result = output
            unpadded = replace(View.of(source).without([axis]), padded=False)
            launch_strided(
                emitter,
                "reduce_integers",
                shape,
                (View.of(result), unpadded, View.coordinate(len(shape), axis)),
                push={"stride": source.strides[axis], "size": source.shape[axis], "run": run},
                constants={"MERGE": int(KINDS[self.kind].merge)},
                avoid=[axis],
                work=run,
            )
            source = result
