"""Binary search in a sorted vector, with which a prefix sum becomes stream compaction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wgconv.ir import (
    INT32,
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
from wgconv.ops.lines import launch_lines
from wgconv.ops.movement import cropped
from wgconv.ops.shapes import check_rank, half_of


@dataclass(frozen=True)
class SearchSorted(SingleResultOp):
    """For each of the `numbers`, how many elements of an ascending int32 vector are at most that.

    A tile takes the whole vector.
    """

    numbers: range
    """In steps of 1."""

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_rank("SearchSorted", 1, shape)
        return (len(self.numbers),)

    def dtype(self, *inputs: DType) -> DType:
        if inputs != (INT32,):
            raise UnsupportedError(f"SearchSorted takes int32, not {inputs[0]}")
        return INT32

    def compute(self, *inputs: Array) -> Array:
        numbers = np.arange(self.numbers.start, self.numbers.stop)
        return np.searchsorted(inputs[0], numbers, side="right").astype(INT32)

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        launch_lines(
            emitter,
            "search_sorted",
            [output, *inputs],
            0,
            len(self.numbers),
            push={"first": self.numbers.start},
            constants={},
            defines={},
            work=inputs[0].shape[0].bit_length(),
        )

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        (wanted,) = region
        return TileRule(SearchSorted(self.numbers[wanted.start : wanted.stop]), (whole(shapes[0]),))

    def split_reduction(self, graph: SplitBuilder, *inputs: Value) -> Value | None:
        (x,) = inputs
        if x.size < 2:
            return None
        counts = [graph.add(self, cropped(graph, x, half_of(x.shape, 0, half))) for half in (0, 1)]
        return graph.add(Elementwise.of("add", INT32, INT32), *counts)
