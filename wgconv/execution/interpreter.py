"""Run a program whose sizes or branches depend on its data, one segment at a time.

A segment is compiled once for each set of the shapes and constants that reach it. Between
segments, tensors stay on the device, and only what decides a size or a branch is read back.
What a segment leaves padded is cut here, to its length or to a capacity that fits that.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from wgconv.builder.padded import Padded, Sizes
from wgconv.execution.carried_padding import fitted_capacities
from wgconv.execution.executor import Data, Executor, signature
from wgconv.execution.profile import Profiler
from wgconv.execution.program import Program
from wgconv.execution.steps import HostStep, Item, Step, Traced
from wgconv.execution.tracing import Segment, named_results, trace
from wgconv.ir import Array, Shape, Value
from wgconv.ir.regions import crop, whole
from wgconv.ir.types import element_type
from wgconv.ir.values import Wideness
from wgconv.ops.shapes import replaced
from wgconv.planning.compiled import CompiledGraph
from wgconv.runtime import Tensor, copy_region, empty, tensor

Element = Data | Value
"""Data, of which a plan knows the shape and the type, or a constant, which it knows in full."""

Slot = Element | tuple[Element, ...]
"""What a name stands for while a program runs."""

_FEW_ELEMENTS = 1 << 17
"""Reading so many back with their padding takes less time than a second round trip without."""


class Interpreter:
    """One call of a program. `shapes` are those of its inputs, for messages."""

    def __init__(
        self,
        program: Program,
        executor: Executor,
        shapes: Mapping[str, Shape],
        profiler: Profiler | None = None,
    ) -> None:
        self._program, self._executor = program, executor
        self._shapes, self._profiler = shapes, profiler
        self.device = executor.device
        self._narrowed: set[int] = set()  # The identities of data.
        self._wide: dict[Wideness, WeakValueDictionary[int, Data]] = defaultdict(
            WeakValueDictionary
        )
        executor.expect_segments()

    def narrowed(self, slot: Slot) -> bool:
        """Whether data that the caller holds may have been stored as float16 so far."""
        return id(slot) in self._narrowed

    def run(
        self,
        steps: tuple[Step, ...],
        slots: Mapping[str, Slot],
        outputs: tuple[str, ...],
        for_host: Collection[str] = (),
    ) -> list[Slot]:
        """Run the program's steps, or those of a loop's body, and give the outputs.

        `for_host` names those that are going to be read back, which is cheapest as they are made.
        """
        while steps:
            segment, slots = self._run_segment(steps, slots, outputs, for_host)
            for step in segment.ready:
                slots |= self._run_step(step, slots)
            slots |= {name: Value.literal(self.array(slots[name])) for name in segment.deciders}
            slots = {name: slot for name, slot in slots.items() if name in segment.live}
            steps = segment.rest
        return [self._lookup(name, slots) for name in outputs]

    def data(self, slot: Slot) -> Data:
        """A tensor, where it lies."""
        if isinstance(slot, tuple):
            raise ValueError("it needs a tensor where it is given a sequence")
        if isinstance(slot, Value):
            assert slot.constant is not None
            return np.asarray(slot.constant.array(), slot.dtype)
        return slot

    def tensor(self, slot: Slot) -> Tensor:
        """A copy on the device. Without a budget, the program's weights are uploaded only once."""
        kept = self._executor.kept_weights
        if isinstance(slot, Value) and self._executor.budget is None:
            if slot not in kept and slot in self._program.constants.values():
                kept[slot] = tensor(self.data(slot), self.device, narrow=False)
            slot = kept.get(slot, slot)
        return tensor(self.data(slot), self.device, narrow=False)

    def array(self, slot: Slot) -> Array:
        """A tensor on the host. If it is on the device, this waits for it."""
        array = np.asarray(self.data(slot))
        return array.astype(element_type(array.dtype), copy=False)

    def _lookup(self, name: str, slots: Mapping[str, Slot]) -> Slot:
        return slots[name] if name in slots else self._program.constants[name]

    def _signature(self, slot: Slot) -> Hashable:
        """All that a segment's graph depends on in what it is given."""
        if isinstance(slot, tuple):
            return "sequence", *map(self._signature, slot)
        return slot.constant if isinstance(slot, Value) else (signature(slot), self._wideness(slot))

    def _wideness(self, data: Data) -> Wideness | None:
        return next((kind for kind, found in self._wide.items() if id(data) in found), None)

    def _noted(self, data: Data, wideness: Wideness | None) -> Data:
        if wideness:
            self._wide[wideness][id(data)] = data
        return data

    def _run_step(self, step: Step, slots: Mapping[str, Slot]) -> dict[str, Slot]:
        inputs = [self._lookup(name, slots) if name else None for name in step.inputs]
        if not isinstance(step, HostStep):
            self._narrowed.update(map(id, inputs))
            return named_results(step, step.apply(self, *inputs))
        arrays = [None if slot is None else self.array(slot) for slot in inputs]
        try:
            return named_results(step, step.apply(*arrays))
        except ValueError as error:
            raise self._program.error(step, error, self._shapes) from None

    def _run_segment(
        self,
        steps: tuple[Step, ...],
        slots: Mapping[str, Slot],
        outputs: tuple[str, ...],
        for_host: Collection[str],
    ) -> tuple[Segment, dict[str, Slot]]:
        key = steps, outputs, frozenset((name, self._signature(x)) for name, x in slots.items())
        given = {
            _input_name(name, index): element
            for name, slot in slots.items()
            for index, element in enumerate(_elements(slot))
            if not isinstance(element, Value)
        }
        build = partial(self._trace, steps, slots, outputs)
        return self._executor.execute(key, build, given, partial(self._run_graph, for_host))

    def _trace(
        self, steps: tuple[Step, ...], slots: Mapping[str, Slot], outputs: Collection[str]
    ) -> Segment:
        inputs: dict[str, Value] = {}

        def declare(name: str, index: int, element: Element) -> Value:
            if isinstance(element, Value):
                return element
            value = Value(element.shape, element_type(element.dtype), wide=self._wideness(element))
            return inputs.setdefault(_input_name(name, index), value)

        items: dict[str, Item] = {}
        for name, slot in slots.items():
            values = tuple(declare(name, *each) for each in enumerate(_elements(slot)))
            items[name] = values if isinstance(slot, tuple) else values[0]
        constants, budget = self._program.constants, self._executor.budget
        segment = trace(steps, inputs, items, outputs, constants, budget)
        if segment.failures:
            raise self._program.error(*segment.failures[0], self._shapes)
        assert segment.rest != steps or segment.deciders, "no step can go on"

        computed = {value for node in segment.nodes for value in node.outputs}
        kept = (value for item in segment.items.values() for value in _values(item))
        results = dict.fromkeys(value for value in kept if value in computed)
        segment.outputs = {f"result {index}": value for index, value in enumerate(results)}
        items_read = (segment.items[name] for name in segment.read_next & segment.items.keys())
        read = {value for item in items_read for value in _values(item)}
        segment.passed_on = frozenset(name for name, y in segment.outputs.items() if y in read)
        return segment

    def _run_graph(
        self, for_host: Collection[str], compiled: CompiledGraph, data: dict[Value, Data]
    ) -> tuple[Segment, dict[str, Slot]]:
        segment = compiled.source
        assert isinstance(segment, Segment)
        found: dict[Value, Element] = dict(data.items())
        self._narrowed.update(
            id(data[x]) for name, x in segment.inputs.items() if name not in compiled.float32_inputs
        )
        if compiled.steps and (self._executor.budget is not None or self._profiler):
            # With a budget, what lies between segments is kept on the host, as between stages.
            after_tile = self._profiler.observer(compiled) if self._profiler else None
            self._executor.run(compiled, data, False, after_tile)
        elif compiled.steps:
            self._executor.run_segment(compiled, data, _to_host(compiled, segment, for_host))
        for name, value in compiled.graph.outputs.items():
            wideness = compiled.wide_outputs.get(name)
            found[segment.outputs[name]] = (
                value if value.constant else self._noted(data[value], wideness)
            )

        padded = {x.length for x in segment.items.values() if isinstance(x, Padded | Sizes)}
        lengths = {x: min(int(self.array(found[x.count])), x.capacity) for x in padded}
        if segment.to_fit:
            lengths = fitted_capacities(lengths, together=segment.to_fit)

        def fill(item: Traced) -> Slot:
            if isinstance(item, Value):
                return found.get(item, item)
            if isinstance(item, tuple):
                return tuple(found.get(value, value) for value in item)
            if isinstance(item, Sizes):
                return item.at(lengths[item.length])
            full = self.data(fill(item.value))
            return self._noted(
                _leading(full, item.axis, lengths[item.length]), self._wideness(full)
            )

        return segment, {name: fill(item) for name, item in segment.items.items()}


def _to_host(compiled: CompiledGraph, segment: Segment, for_host: Collection[str]) -> list[Value]:
    """The results of a segment's graph that are better read back than kept on the device."""
    names = segment.read_back | (set(for_host) - segment.read_next)
    wanted: set[Value] = set()
    for name, item in segment.items.items():
        if isinstance(item, Padded | Sizes):
            wanted.add(item.length.count)
        if name in names and not (isinstance(item, Padded) and item.value.size > _FEW_ELEMENTS):
            wanted.update(_values(item))
    results = compiled.graph.outputs.items()
    return [v for name, v in results if segment.outputs[name] in wanted and v.constant is None]


def _leading(data: Data, axis: int, length: int) -> Data:
    """The start of a tensor along an axis, where it lies."""
    shape = replaced(data.shape, axis, length)
    if shape == data.shape:
        return data
    if not isinstance(data, Tensor):
        return crop(data, whole(shape))
    result = empty(shape, data.dtype, data.device)
    copy_region(data, whole(shape), result, whole(shape))
    return result


def _values(item: Traced) -> tuple[Value, ...]:
    """Those that it takes to make an item's slot."""
    if isinstance(item, Padded):
        return item.value, item.count
    return (item.length.count,) if isinstance(item, Sizes) else _elements(item)


def _elements(slot: Any) -> tuple[Any, ...]:
    return slot if isinstance(slot, tuple) else (slot,)


def _input_name(name: str, index: int) -> str:
    return f"{name}[{index}]"
