"""Quantisation over a tensor's own range, by quantize_dynamic.comp."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wgconv.ir import FLOAT, Emitter, Layout, Op, Operand, Shape, TensorType, UnsupportedError
from wgconv.rounding import ceil_div

_THREADS = 256
_ONE_GROUP = 16 * _THREADS
"""Up to so many elements, one workgroup takes less time than a second dispatch."""

_MOST_GROUPS = 1024


@dataclass(frozen=True)
class DynamicQuantize(Op):
    """A tensor as uint8, with the scale and the zero point that cover its values and zero.

    It does not tile, since every result depends on all of the input.
    """

    def infer(self, *inputs: TensorType) -> tuple[TensorType, ...]:
        ((shape, dtype),) = inputs
        if dtype != FLOAT:
            raise UnsupportedError(f"only floats can be quantised, and it is given {dtype}")
        byte = np.dtype("uint8")
        return TensorType(shape, byte), TensorType((), FLOAT), TensorType((), byte)

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        return current, current[0]

    def lower(
        self, emitter: Emitter, inputs: Sequence[Operand], outputs: Sequence[Operand]
    ) -> None:
        (source,) = inputs
        size = math.prod(source.shape)
        length = source.shape[1] if source.layout is Layout.NHWC4 else size
        groups = 1 if size <= _ONE_GROUP else min(ceil_div(size, 4 * _THREADS), _MOST_GROUPS)
        ranges = emitter.scratch(8 * groups)
        for measure in (True, False) if groups > 1 else (False,):
            emitter.launch(
                "quantize_dynamic",
                *(operand.buffer for operand in (*outputs, source)),
                ranges,
                groups=(groups, 1, 1),
                push={"lines": size // length, "size": length, "groups": groups},
                constants={"MEASURE": measure},
                defines={"HALF": int(source.half)},
                flops=size,
            )
