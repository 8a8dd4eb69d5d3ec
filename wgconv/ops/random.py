"""Random numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wgconv.ir import (
    FLOAT,
    DType,
    Emitter,
    Layout,
    Operand,
    Region,
    Shape,
    SingleResultOp,
    TileRule,
    UnsupportedError,
)
from wgconv.ir.regions import extents
from wgconv.ir.storage import stored_strides
from wgconv.ops.iterator import View, launch_strided

MAX_ELEMENTS = (1 << 31) - 1
"""The kernel numbers them in an int."""


@dataclass(frozen=True)
class Random(SingleResultOp):
    """Numbers from 0 to just below 1, or standard normal ones. Its input is a key of two uint32.

    Each follows from the key and its position alone, so tiles give the same as the whole.
    """

    size: Shape
    normal: bool = False
    region: Region | None = None
    """The part of `size` that it gives, if not all."""

    def shape(self, *inputs: Shape) -> Shape:
        if inputs != ((2,),) or min(self.size, default=0) < 0:
            raise ValueError(f"cannot draw numbers of shape {self.size} from a key of {inputs}")
        if np.prod(self.size, dtype=float) > MAX_ELEMENTS:
            raise ValueError(f"the shape {self.size} has more than {MAX_ELEMENTS:,} elements")
        return extents(self.region) if self.region else self.size

    def dtype(self, *inputs: DType) -> DType:
        if inputs != (np.dtype("uint32"),):
            raise UnsupportedError(f"a key is of uint32, and this one of {inputs[0]}")
        return FLOAT

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        strides = stored_strides(self.size, Layout.ROW_MAJOR)
        first = sum(
            span.start * step for span, step in zip(self.region or (), strides, strict=False)
        )
        launch_strided(
            emitter,
            "random",
            output.shape,
            (View.of(output), View(strides, first)),
            inputs[0].buffer,
            push={"below_one": 1 - float(np.finfo(output.dtype).epsneg)},
            constants={"NORMAL": self.normal},
            work=100,
        )

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        if self.region:
            pairs = zip(self.region, region, strict=True)
            region = tuple(own[span.start : span.stop] for own, span in pairs)
        return TileRule(replace(self, region=region), ((range(2),),))
