"""Ordering the elements along an axis: the first k of them, or the position of the first."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wgconv.ir import (
    INT32,
    INT64,
    Array,
    DType,
    Emitter,
    Op,
    Operand,
    Region,
    Shape,
    SingleResultOp,
    TensorType,
    TileRule,
)
from wgconv.ops.glsl_types import buffer_element
from wgconv.ops.iterator import longest_loop
from wgconv.ops.lines import launch_lines, scratch_tensor
from wgconv.ops.shapes import check_axes, replaced, whole_along
from wgconv.rounding import ceil_div

_FIRST_WAYS = 32
"""The single elements that the first pass of a sort merges. Each is compared with all the rest."""

_WAYS = 8
"""The runs that a later pass merges. More would save launches, and cost more searches."""

_EXTREMUM_RUN = 64
"""The elements among which one invocation finds the best."""


@dataclass(frozen=True)
class TopK(Op):
    """The `k` largest or smallest elements along `axis`, in order, and their int64 positions.

    Equal elements keep their order, and NaN is larger than any number. A tile takes all of `axis`.
    """

    axis: int
    k: int
    largest: bool = True

    any_precision = True

    def infer(self, *inputs: TensorType) -> tuple[TensorType, ...]:
        ((shape, dtype),) = inputs
        check_axes("TopK", (self.axis,), shape)
        if not 0 <= self.k <= shape[self.axis]:
            raise ValueError(f"cannot take {self.k} elements from axis {self.axis} of {shape}")
        shape = replaced(shape, self.axis, self.k)
        return TensorType(shape, dtype), TensorType(shape, INT64)

    def evaluate(self, *inputs: Array) -> tuple[Array, ...]:
        (x,) = inputs
        if self.largest:
            backward = np.argsort(np.flip(x, self.axis), self.axis, kind="stable")
            order = x.shape[self.axis] - 1 - np.flip(backward, self.axis)
        else:
            order = np.argsort(x, self.axis, kind="stable")
        first = order.take(range(self.k), self.axis).astype(INT64)
        return np.take_along_axis(x, first, self.axis), first

    def lower(
        self, emitter: Emitter, inputs: Sequence[Operand], outputs: Sequence[Operand]
    ) -> None:
        sources, run = inputs, 1
        while sources is not outputs:
            size = sources[0].shape[self.axis]
            ways = longest_loop(emitter.target, _WAYS if sources is not inputs else _FIRST_WAYS)
            kept = min(ways * run, self.k)
            full, rest = divmod(size, ways * run)
            left = full * kept + min(rest, kept)
            last = size <= ways * run
            results = outputs if last else _candidates(emitter, sources[0], self.axis, left)
            launch_lines(
                emitter,
                "merge_runs",
                [results[0], sources[0], results[1], *sources[1:]],
                self.axis,
                size,
                push={"run": run, "ways": ways, "kept": kept},
                constants={"LARGEST": self.largest},
                defines=_position_defines(sources, results),
                work=ways * run.bit_length(),
            )
            sources, run = results, kept

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        read = whole_along([self.axis], shapes[0], region)
        return TileRule(self, (read,), replaced(region, self.axis, range(self.k)))


@dataclass(frozen=True)
class ArgExtremum(SingleResultOp):
    """NumPy's `argmax` or `argmin`, with `axis` kept. A tile takes all of that axis."""

    axis: int
    largest: bool = True
    last: bool = False
    """Whether the last of equal elements wins, and not the first."""

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_axes("ArgMax or ArgMin", (self.axis,), shape)
        if shape[self.axis] == 0:
            raise ValueError(f"there is no element to choose on axis {self.axis} of shape {shape}")
        return replaced(shape, self.axis, 1)

    def dtype(self, *inputs: DType) -> DType:
        return INT64

    def converts_input(self, position: int) -> bool:
        return True

    def compute(self, *inputs: Array) -> Array:
        x = np.flip(inputs[0], self.axis) if self.last else inputs[0]
        first = (x.argmax if self.largest else x.argmin)(self.axis, keepdims=True)
        return np.asarray(x.shape[self.axis] - 1 - first if self.last else first, INT64)

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        run = longest_loop(emitter.target, _EXTREMUM_RUN)
        sources = inputs
        while sources[-1] is not output:
            size = sources[0].shape[self.axis]
            places = ceil_div(size, run)
            values, positions = _candidates(emitter, sources[0], self.axis, places)
            results = (values, positions if places > 1 else output)
            launch_lines(
                emitter,
                "arg_extremum",
                [values, sources[0], results[1], *sources[1:]],
                self.axis,
                places,
                push={},
                constants={
                    "LARGEST": self.largest,
                    "NAN_IS_LARGE": self.largest,
                    "LAST": self.last,
                },
                defines=_position_defines(sources, results),
                work=size / places,
            )
            sources = results

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        return TileRule(self, (whole_along([self.axis], shapes[0], region),))


def _candidates(emitter: Emitter, source: Operand, axis: int, size: int) -> tuple[Operand, Operand]:
    """Memory for the values that are left after a launch, and for their positions."""
    shape = replaced(source.shape, axis, size)
    return scratch_tensor(emitter, shape, source.dtype), scratch_tensor(emitter, shape, INT32)


def _position_defines(
    sources: Sequence[Operand], results: Sequence[Operand]
) -> dict[str, int | str]:
    position = buffer_element(results[1].dtype, wide=False)
    return {"POSITION": position, "FROM_POSITIONS": len(sources) - 1}
