"""Writing elements at indices that are computed on the device."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wgconv.ir import (
    BOOL,
    INT32,
    INT64,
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
from wgconv.ops.iterator import longest_loop
from wgconv.ops.lines import launch_lines, scratch_tensor, widened
from wgconv.ops.shapes import broadcast_region, check_choice, check_rank, replaced

# In the order of scatter.comp's constants.
REDUCTIONS: dict[str, np.ufunc | None] = {
    "none": None,
    "add": np.add,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
    "mean": np.add,
}

_RUN = 1024
"""So many updates of one element are applied one by one, without a launch for blocks of them."""


@dataclass(frozen=True)
class SortedScatter(SingleResultOp):
    """Data of shape (outer, size, inner), with updates of shape (outer, count, inner) applied.

    The inputs are the data, the updates, and what TopK makes of the updates' int32 indices along
    axis 1: those in ascending order, and their positions. These two may have an `inner` of 1.
    An index outside the data is ignored, and without a reduction the last of equal ones wins.
    A mean is of the data's element and its updates. A tile takes all the updates of its lines.
    """

    reduction: str = "none"
    first: int = 0
    """The index that stands for the start of the data's axis 1."""

    any_precision = True

    def __post_init__(self) -> None:
        check_choice("a scatter's reduction", self.reduction, REDUCTIONS)

    def shape(self, *inputs: Shape) -> Shape:
        data, updates, targets, order = inputs
        check_rank("a scatter", 3, data)
        fits = replaced(updates, 1, data[1]) == data and targets == order
        if not fits or targets not in (updates, replaced(updates, 2, 1)) or updates[1] == 0:
            raise ValueError(f"cannot scatter {updates} at indices of shape {targets} into {data}")
        return data

    def dtype(self, *inputs: DType) -> DType:
        data = inputs[0]
        is_arithmetic = self.reduction in ("add", "mul", "mean")
        if inputs != (data, data, INT32, INT64) or (data == BOOL and is_arithmetic):
            raise UnsupportedError(f"a scatter does not take {', '.join(map(str, inputs))}")
        return data

    def compute(self, *inputs: Array) -> Array | None:
        if self.reduction == "mean":
            return None
        data, updates, targets, order = inputs
        rows = np.broadcast_to(targets - self.first, updates.shape)
        inside = (rows >= 0) & (rows < data.shape[1])
        outer, _, inner = np.nonzero(inside)
        result, values = data.copy(), np.take_along_axis(updates, order, 1)[inside]
        if function := REDUCTIONS[self.reduction]:
            function.at(result, (outer, rows[inside], inner), values)
        else:
            result[outer, rows[inside], inner] = values
        return result

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        data, updates, targets, order = inputs
        count = updates.shape[1]
        # No element then takes more than three loops of this length.
        block = max(longest_loop(emitter.target, _RUN), math.isqrt(count))

        def launch(result: Operand, *further: Operand, work: int) -> None:
            launch_lines(
                emitter,
                "scatter",
                [result, updates, order, *further],
                1,
                result.shape[1],
                push={"index_inner": targets.shape[2], "block": block, "first": self.first},
                constants={"REDUCTION": list(REDUCTIONS).index(self.reduction)},
                defines={"TOTALS": int(result is not output), "BLOCKS": int(len(further) > 2)},
                work=work,
            )

        totals = []
        if self.reduction != "none" and count > block:
            shape = replaced(updates.shape, 1, count // block)
            totals.append(scratch_tensor(emitter, shape, widened(updates.dtype)))
            launch(totals[0], work=block)
        launch(output, targets, data, *totals, work=2 * count.bit_length())

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        _, updates, targets, _ = shapes
        lines = replaced(region, 1, range(updates[1]))
        indices = broadcast_region(targets, lines)
        op = replace(self, first=self.first + region[1].start)
        return TileRule(op, (region, lines, indices, indices))
