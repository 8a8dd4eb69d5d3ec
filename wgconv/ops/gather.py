"""Looking up elements by indices that are computed on the device."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
    TileRule,
    UnsupportedError,
)
from wgconv.ir.regions import crop, whole
from wgconv.ops.iterator import View, launch_strided
from wgconv.ops.shapes import check_axes, check_rank, replaced


@dataclass(frozen=True)
class _Lookup(SingleResultOp):
    """Its inputs are the data, and int32 indices from 0 into the data's `axis`.

    The function "wrap_index" makes such indices, and reports those that are out of range.
    """

    axis: int

    any_precision = True

    def dtype(self, *inputs: DType) -> DType:
        data, indices = inputs
        if indices != INT32:
            raise UnsupportedError(f"{type(self).__name__} takes int32 indices, not {indices}")
        return data

    def _checked(self, data: Shape, result: Shape) -> Shape:
        if data[self.axis] == 0 and 0 not in result:
            raise ValueError(f"no index fits axis {self.axis} of shape {data}")
        return result

    def _launch(
        self, emitter: Emitter, data: Operand, source: View, indices: View, output: Operand
    ) -> None:
        push = {"stride": data.strides[self.axis], "size": data.shape[self.axis]}
        views = (View.of(output), source, indices)
        launch_strided(emitter, "gather", output.shape, views, push=push)


@dataclass(frozen=True)
class Gather(_Lookup):
    """NumPy's `take`: the axes of the indices stand in place of the data's `axis`."""

    def shape(self, *inputs: Shape) -> Shape:
        data, indices = inputs
        check_axes("Gather", (self.axis,), data)
        return self._checked(data, data[: self.axis] + indices + data[self.axis + 1 :])

    def compute(self, *inputs: Array) -> Array:
        data, indices = inputs
        return np.asarray(data.take(indices, self.axis))

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        data, indices = inputs
        before, after = data.strides[: self.axis], data.strides[self.axis + 1 :]
        in_data = before + (0,) * len(indices.shape) + after
        in_indices = (0,) * len(before) + indices.strides + (0,) * len(after)
        source = replace(View.of(data).without([self.axis]), strides=in_data)
        self._launch(emitter, data, source, replace(View.of(indices), strides=in_indices), output)

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        data, indices = shapes
        end = self.axis + len(indices)
        read = (*region[: self.axis], range(data[self.axis]), *region[end:])
        return TileRule(self, (read, region[self.axis : end]))


@dataclass(frozen=True)
class GatherElements(_Lookup):
    """Each element of the result has its own index along `axis`, and its place along the others."""

    def shape(self, *inputs: Shape) -> Shape:
        data, indices = inputs
        check_axes("GatherElements", (self.axis,), data)
        check_rank("GatherElements", len(data), indices)
        others = replaced(indices, self.axis, 0)
        if any(wanted > size for wanted, size in zip(others, data, strict=True)):
            raise ValueError(f"GatherElements expects indices within shape {data}, got {indices}")
        return self._checked(data, indices)

    def compute(self, *inputs: Array) -> Array:
        data, indices = inputs
        read = whole(replaced(indices.shape, self.axis, data.shape[self.axis]))
        return np.take_along_axis(crop(data, read), indices, self.axis)

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        data, indices = inputs
        # Neighbouring lanes have different indices, so they are no vector in the data.
        source = replace(View.of(data).without([self.axis]), jumps=(1,))
        self._launch(emitter, data, source, View.of(indices), output)

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        read = replaced(region, self.axis, range(shapes[0][self.axis]))
        return TileRule(self, (read, region))
