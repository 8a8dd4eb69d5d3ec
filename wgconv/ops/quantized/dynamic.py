"""The range over which dynamic quantisation spreads its bytes, and the quantising itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wgconv.ir import (
    Array,
    DType,
    Emitter,
    Layout,
    Operand,
    Shape,
    SingleResultOp,
    SplitBuilder,
    Value,
    stored_elements,
)
from wgconv.ops.elementwise import Elementwise
from wgconv.ops.movement import cropped
from wgconv.ops.shapes import half_of
from wgconv.ops.strided import intermediate
from wgconv.rounding import ceil_div

WORD = np.dtype("uint32")

MEASURING_BYTES = 16
"""The shared memory in which a kernel measures its result's range."""

_THREADS = 256
_MOST_GROUPS = 1024


@dataclass(frozen=True)
class ValueRange(SingleResultOp):
    """How far a tensor's values reach below zero and above it, as the bits of two floats.

    The larger word is then the larger float, or a NaN, so kernels join ranges with atomics. A
    kernel that is launched with MEASURE as 0 can measure its own result, which spares a dispatch.
    """

    starts_from_zero = True

    def shape(self, *inputs: Shape) -> Shape:
        return (2,)

    def dtype(self, *inputs: DType) -> DType:
        super().dtype(*inputs)
        return WORD

    def compute(self, *inputs: Array) -> Array:
        (x,) = inputs
        return np.abs(np.array([x.min(initial=0), x.max(initial=0)], np.float32)).view(WORD)

    def converts_input(self, position: int) -> bool:
        return True

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        return current, Layout.ROW_MAJOR

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        (source,) = inputs
        place = {"measured_at": output.origin}
        bits = {"MEASURE": 8 * source.dtype.itemsize}
        if emitter.extend_writers(source, output.buffer, bits, place):
            return
        count = stored_elements(source.shape, source.layout)
        groups = _workgroups(count)
        emitter.launch(
            "value_range",
            source.buffer,
            output.buffer,
            groups=(groups, 1, 1),
            push={"count": count, "stride": groups * _THREADS, **place},
            defines={"HALF": int(source.half)},
            flops=count,
        )

    def split_reduction(self, graph: SplitBuilder, *inputs: Value) -> Value | None:
        (x,) = inputs
        if x.size < 2:
            return None
        axis = x.shape.index(max(x.shape))
        halves = (cropped(graph, x, half_of(x.shape, axis, half)) for half in (0, 1))
        ranges = [graph.add(self, half) for half in halves]
        return graph.add(Elementwise.of("max", WORD, WORD), *ranges)


def quantize_over(emitter: Emitter, source: Operand, value_range: Operand) -> Operand:
    """An NHWC4 tensor as uint8 in scratch memory. The lanes of padding hold the zero point."""
    result = intermediate(emitter, source.shape, replace(source, dtype=np.dtype("uint8")))
    count = stored_elements(source.shape, source.layout)
    groups = _workgroups(count)
    emitter.launch(
        "quantize_dynamic",
        *(operand.buffer for operand in (result, source, value_range)),
        groups=(groups, 1, 1),
        push={"count": count // 4, "stride": groups * _THREADS, "range_at": value_range.origin},
        defines={"HALF": int(source.half)},
        flops=count,
    )
    return result


def _workgroups(elements: int) -> int:
    return min(max(ceil_div(elements, 4 * _THREADS), 1), _MOST_GROUPS)
