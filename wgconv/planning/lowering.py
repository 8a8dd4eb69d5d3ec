"""From a graph to a schedule: give each value a layout, and let each operator launch kernels."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from wgconv.ir.constants import Array, Constant, Shape
from wgconv.ir.graph import Graph, Node, Value
from wgconv.ir.op import Buffer, Layout, Op, Operand, Target, stored_elements
from wgconv.ops.convert import Convert
from wgconv.ops.movement import Reshape
from wgconv.planning.schedule import Allocation, Launch, Schedule
from wgconv.rounding import round_up

Form = tuple[Layout, bool]
"""A layout, and whether elements are float16."""

FLOAT32: Form = (Layout.ROW_MAJOR, False)


def lower(
    graph: Graph,
    target: Target,
    half: bool,
    forms: Sequence[Form] = (),
    leave_packed: bool = False,
) -> Schedule:
    """Values inside are stored as float16 if `half`.

    Inputs are row-major float32 unless their `forms` are given. So are outputs, but for those that
    are computed in the packed layout if `leave_packed`.
    """
    lowering = _Lowering(target, half)
    values = graph.inputs.values()
    inputs = list(map(lowering.declare, values, forms or [FLOAT32] * len(values)))
    for node in graph.nodes:
        lowering.add(node)
    outputs: list[Operand] = []
    for value in graph.outputs.values():
        outputs.append(lowering.result(value, leave_packed, taken=inputs + outputs))
    return Schedule(lowering.launches, inputs, outputs)


class _Lowering:
    """The Emitter that operators see."""

    def __init__(self, target: Target, half: bool) -> None:
        self.target = target
        self.launches: list[Launch] = []
        self._half = half
        self._forms: dict[Value, list[Operand]] = {}  # As it was computed, then its conversions.
        self._names: dict[Value, str] = {}
        self._weights: dict[tuple[Constant, str], Allocation] = {}
        self._layer = self._operator = ""

    def constant(self, weight: Constant, dtype: str) -> Allocation:
        nbytes = math.prod(weight.shape) * np.dtype(dtype).itemsize
        return self._weights.setdefault(
            (weight, dtype), Allocation(_padded(nbytes), (weight, dtype))
        )

    def scratch(self, nbytes: int) -> Allocation:
        return Allocation(_padded(nbytes))

    def launch(
        self,
        shader: str,
        *buffers: Buffer,
        groups: tuple[int, int, int],
        push: Mapping[str, Any] | None = None,
        constants: Mapping[str, int | float | bool] | None = None,
        defines: Mapping[str, int | str] | None = None,
        flops: float = 0.0,
    ) -> None:
        blocks = cast(tuple[Allocation, ...], buffers)
        arguments = (blocks, groups, push, constants or {}, defines or {}, flops)
        self.launches.append(Launch(self._layer, self._operator, shader, *arguments))

    def declare(self, value: Value, form: Form) -> Operand:
        """Give an input of the graph its memory."""
        self._forms[value] = [self._allocate(value.shape, *form)]
        return self._forms[value][0]

    def add(self, node: Node) -> None:
        self._layer = self._names[node.output] = node.name
        source = self._forms.get(node.inputs[0])
        if isinstance(node.op, Reshape):
            half = source[0].half if source else self._half
            output = self._operand(node.inputs[0], Layout.ROW_MAJOR, half)
            output = replace(output, shape=node.output.shape)
        else:
            current = [self._layout(value) for value in node.inputs]
            wanted, layout = node.op.layouts(node.shapes, current)
            inputs = [
                self._operand(value, form, self._half)
                for value, form in zip(node.inputs, wanted, strict=True)
            ]
            output = self._emit(node.op, inputs, node.output.shape, layout, self._half)
        self._forms[node.output] = [output]

    def result(self, value: Value, leave_packed: bool, taken: list[Operand]) -> Operand:
        """An output, in a block that is no weight and none of `taken`."""
        self._layer = self._names[value]
        operand = self._forms[value][0]
        if not (leave_packed and operand.layout is Layout.NHWC4):
            operand = self._operand(value, *FLOAT32)
        others = [*(other.buffer for other in taken), *self._weights.values()]
        if operand.buffer in others:
            return self._emit(Convert(Layout.ROW_MAJOR), [operand], value.shape, *FLOAT32)
        return operand

    def _layout(self, value: Value) -> Layout:
        return self._forms[value][0].layout if value in self._forms else Layout.ROW_MAJOR

    def _operand(self, value: Value, layout: Layout, half: bool) -> Operand:
        """A value in the given form, converted on the device if it is not there yet."""
        if value.size == 0:
            return self._allocate(value.shape, layout, half)
        if value.weight is not None:
            weight = _packed(value.weight) if layout is Layout.NHWC4 else value.weight
            block = self.constant(weight, "float16" if half else "float32")
            return Operand(block, value.shape, layout, half)
        forms = self._forms[value]
        for form in forms:
            if form.half == half and (form.layout is layout or _same_in_both_layouts(form.shape)):
                return replace(form, layout=layout)
        forms.append(self._emit(Convert(layout), forms[:1], value.shape, layout, half))
        return forms[-1]

    def _emit(
        self, op: Op, inputs: list[Operand], shape: Shape, layout: Layout, half: bool
    ) -> Operand:
        output = self._allocate(shape, layout, half)
        self._operator = type(op).__name__
        op.emit(self, inputs, output)
        return output

    def _allocate(self, shape: Shape, layout: Layout, half: bool) -> Operand:
        nbytes = stored_elements(shape, layout) * (2 if half else 4)
        return Operand(self.scratch(nbytes), shape, layout, half)


def _padded(nbytes: int) -> int:
    """Whole vec4s, and at least one, since nothing empty can be bound."""
    return round_up(nbytes, 16) or 16


def _same_in_both_layouts(shape: Shape) -> bool:
    return shape[2:] == (1, 1) and shape[1] % 4 == 0


def _packed(weight: Constant) -> Constant:
    n, c, h, w = weight.shape
    return Constant((n, h, w, round_up(c, 4)), _pack, (weight,))


def _pack(array: Array) -> Array:
    return np.pad(array.transpose(0, 2, 3, 1), [(0, 0)] * 3 + [(0, -array.shape[1] % 4)])
