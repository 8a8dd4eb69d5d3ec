"""Reductions over any axes, global pooling among them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from wgconv.ir.constants import Shape
from wgconv.ir.op import Emitter, Operand, Region, TileRule
from wgconv.ops.reduction import Merge, Reduction
from wgconv.ops.shapes import check_axes, check_choice, whole_along
from wgconv.ops.strided import StridedOp, fill
from wgconv.ops.walk import View, type_defines

# How each kind merges, and its result for no elements; in the order of reduce.comp's constants.
KINDS = {
    "sum": (Merge.SUM, 0.0),
    "mean": (Merge.SUM, math.nan),
    "l1": (Merge.SUM, 0.0),
    "l2": (Merge.SUM, 0.0),
    "sum_square": (Merge.SUM, 0.0),
    "log_sum": (Merge.SUM, -math.inf),
    "log_sum_exp": (Merge.EXPONENTIALS, -math.inf),
    "max": (Merge.MAXIMUM, -math.inf),
    "min": (Merge.MINIMUM, math.inf),
    "prod": (Merge.PRODUCT, 1.0),
}


@dataclass(frozen=True)
class Reduce(StridedOp):
    """One of KINDS over `axes`, each of which stays in the shape with a size of 1."""

    kind: str
    axes: tuple[int, ...]

    def __post_init__(self) -> None:
        check_choice("a reduction", self.kind, KINDS)

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_axes("a reduction", self.axes, shape)
        return tuple(1 if axis in self.axes else size for axis, size in enumerate(shape))

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        (source,) = inputs
        merge, of_nothing = KINDS[self.kind]
        if 0 in source.shape:
            fill(emitter, output.shape, of_nothing, View.of(output))
            return
        result = View.of(output, source.shape)
        reduction = Reduction(source.shape, self.axes, (result, View.of(source)))
        reduction.launch(
            emitter,
            "reduce",
            merge,
            push={},
            constants={"KIND": list(KINDS).index(self.kind)},
            # The one channel that is left of many still has padding to be zeroed.
            defines=type_defines("RESULT", result.half, wide=True) if result.padded else {},
        )

    def part(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        return TileRule(self, (whole_along(self.axes, shapes[0], region),))
