"""Build as much of a program into one graph as can be built without seeing any data.

Most models are one such segment. A step waits for a later segment if it runs outside graphs, if
one of its deciders is computed on the device, if it needs a padded tensor with less padding or
with none, or if it reads the result of a step that waits.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.folding import constant_of
from wgconv.builder.padded import Padded, PaddedLength, Sizes
from wgconv.execution.carried_padding import Join, carry_padding
from wgconv.execution.steps import Block, Branch, EagerStep, HostStep, Item, Step, Traced
from wgconv.ir import Array, Graph, Value, ancestors

_PADDED = Padded | Sizes

_MOST_PADDED = 1 << 22
"""With more elements, going through the padding would cost more than reading the count back."""

_BUDGET_PER_ELEMENT = 64
"""The bytes of a memory budget for each element of a padded tensor, which then needs no tiles."""


@dataclass
class Segment(Graph):
    """A graph, and what is left of the program after it."""

    items: dict[str, Traced] = field(default_factory=dict)
    """By name, all that is known of the program's outputs and of what the waiting steps read."""

    padded: dict[str, Step] = field(default_factory=dict)
    """The names that stand for a padded tensor or for its sizes, and the steps that gave them."""

    to_fit: set[PaddedLength] = field(default_factory=set)
    """Those for which steps wait. If there are any, padded items are cut to buckets, not counts."""

    ready: list[Step] = field(default_factory=list)
    """The host steps and eager steps that can run once the graph has."""

    deciders: set[str] = field(default_factory=set)
    """The names to read back before the next segment."""

    rest: tuple[Step, ...] = ()
    live: set[str] = field(default_factory=set)
    """The names that `rest` reads, and the program's outputs."""

    read_next: set[str] = field(default_factory=set)
    """The names that the device reads after it: the inputs of `rest`, and of eager steps."""

    read_back: set[str] = field(default_factory=set)
    """The names that the host needs before the next segment."""

    failures: list[tuple[Step, Exception]] = field(default_factory=list)

    @property
    def data_dependent(self) -> list[Step]:
        """The steps whose results have sizes that data decides, and those that wait."""
        return [*self.padded.values(), *self.ready, *self.rest]


def trace(
    steps: Sequence[Step],
    inputs: Mapping[str, Value],
    items: Mapping[str, Item],
    outputs: Collection[str],
    constants: Mapping[str, Value],
    budget: int | None = None,
) -> Segment:
    """The first segment of `steps`. `inputs` are the tensors among `items` that are no constants.

    It goes on past a step that fails, so that a model's faults can all be named at once.
    """
    segment = Segment(dict(inputs))
    tracer = _Tracer(segment, {**constants, **items}, budget)
    known, pending, rest = tracer.known, deque(steps), []
    exact: set[str] = set()  # What a step needs without its padding.
    while pending:
        step = pending.popleft()
        try:
            if isinstance(step, Block):
                if not tracer.add_block(step):
                    pending.extendleft(reversed(step.inner))
            elif step.problems or not known.keys() >= step.needs:
                rest.append(step)
            elif segment.padded and tracer.add_padded(step):
                continue
            elif step.deciders and (unknown := [x for x in step.deciders if _is_data(known[x])]):
                segment.deciders.update(unknown)
                rest.append(step)
            elif isinstance(step, Branch):
                condition = _array(known[step.deciders[0]])
                pending.extendleft(reversed(step.apply(bool(condition.item()))))
            elif _needs_data(step, known):
                segment.ready.append(step)
            elif segment.padded and tracer.reads_padded(step):
                exact.update(step.inputs)
                rest.append(step)
            else:
                tracer.add(step)
        except Exception as error:
            segment.failures.append((step, error))

    read_now = _read_by(segment.ready)
    if not read_now.isdisjoint(segment.padded):
        segment.to_fit.clear()
    exact |= segment.deciders | read_now
    if rest and (segment.to_fit or exact.isdisjoint(segment.padded)):
        segment.deciders -= segment.padded.keys()
        live = _read_by(rest) | set(outputs)
        rest[:0] = carry_padding(known, live, segment.padded, fit=bool(segment.to_fit))
    segment.rest, segment.live = tuple(rest), _read_by(rest) | set(outputs)
    on_host = [step for step in segment.ready if isinstance(step, HostStep)]
    segment.read_next = _read_by([*rest, *(s for s in segment.ready if s not in on_host)])
    segment.read_back = segment.deciders | (_read_by(on_host) - segment.read_next)
    kept = (segment.live | read_now) & known.keys()
    segment.items = {name: known[name] for name in sorted(kept - constants.keys())}
    return segment


def named_results(step: Step, result: Any) -> dict[str, Any]:
    """What a step's `apply` returned, by the names of its outputs."""
    if not isinstance(result, (list, tuple)):
        return {step.outputs[0]: result} if any(step.outputs[:1]) else {}
    return {name: item for name, item in zip(step.outputs, result, strict=False) if name}


class _Tracer:
    """Adds steps to a segment's graph, and their results to what is `known`."""

    def __init__(self, segment: Segment, known: dict[str, Traced], budget: int | None) -> None:
        self._most_in_budget = budget // _BUDGET_PER_ELEMENT if budget else math.inf
        self.known, self._segment, self._padded = known, segment, segment.padded
        self._fitted_counts: set[Traced] = set()
        self._builder = Builder(segment)
        self._results: dict[Hashable, Any] = {}

    def reads_padded(self, step: Step) -> bool:
        return not self._padded.keys().isdisjoint(step.inputs)

    def add(self, step: Step) -> None:
        if isinstance(step, HostStep):
            arrays = step.apply(*(_array(self.known[x]) if x else None for x in step.inputs))
            results = {name: Value.literal(a) for name, a in named_results(step, arrays).items()}
        else:
            results = named_results(step, self._apply(step, step.apply))
        if isinstance(step.apply, Join) and step.apply.fitted:
            self._fitted_counts.add(self.known[step.inputs[0]])
        self._record(step, results)

    def add_block(self, block: Block) -> bool:
        """Add a block as a whole, if all its inputs are plain tensors and it can be."""
        inputs = [self.known.get(name) for name in block.inputs]
        if not all(isinstance(x, Value) for x in inputs):
            return False
        results = block.apply(self._builder, *inputs)
        if results is not None:
            self._record(block, named_results(block, results))
        return results is not None

    def add_padded(self, step: Step) -> bool:
        """Add a step that reads a padded tensor, unless it has to wait for less padding."""
        if step.apply_padded is None or not self.reads_padded(step):
            return False
        try:
            result = self._apply(step, step.apply_padded)
        except ValueError:  # Only the exact shapes can tell whether they fit.
            return False
        results = named_results(step, result)
        given = [x for name in step.needs if isinstance(x := self.known[name], _PADDED)]
        made = [x for x in results.values() if isinstance(x, _PADDED)]
        elements = max(map(_elements, given + made))
        if result is None or elements > self._most_in_budget:
            return False
        capacity = max(item.length.capacity for item in given)
        costly = elements > _MOST_PADDED or capacity > step.most_capacity
        if costly and (loose := {x.length for x in given if not self._is_fitted(x.length)}):
            self._segment.to_fit |= loose
            return False
        self._record(step, results)
        return True

    def _is_fitted(self, length: PaddedLength) -> bool:
        """Whether its count is one that came with a fitted capacity, or follows from such alone."""
        nodes = ancestors(self._segment.nodes, [length.count])
        read = {length.count, *(x for node in nodes for x in node.inputs if not x.constant)}
        return read - {x for node in nodes for x in node.outputs} <= self._fitted_counts

    def _apply(self, step: Step, apply: Callable[..., Any]) -> Any:
        """Like steps on the same inputs have one result.

        Each layer of a transformer repeats its arithmetic on shapes, and tensors that one mask
        selects from must be known to have one length.
        """
        inputs = [self.known[name] if name else None for name in step.inputs]
        key = step.apply, *[x.constant or x if isinstance(x, Value) else x for x in inputs]
        if not inputs or (result := self._results.get(key)) is None:
            self._builder.name = step.name
            result = self._results[key] = apply(self._builder, *inputs)
        return result

    def _record(self, step: Step, results: Mapping[str, Traced]) -> None:
        self.known.update(results)
        for name in step.outputs:
            if name and name not in results:
                raise ValueError(f"it gives no value for its output {name!r}")
            if name and isinstance(results[name], _PADDED):
                self._padded[name] = step


def _elements(item: Padded | Sizes) -> int:
    return item.value.size if isinstance(item, Padded) else item.length.capacity


def _needs_data(step: Step, known: Mapping[str, Traced]) -> bool:
    if isinstance(step, HostStep):
        return any(_is_data(known[name]) for name in step.inputs if name)
    return isinstance(step, EagerStep)


def _is_data(item: Traced) -> bool:
    return item.constant is None if isinstance(item, Value) else isinstance(item, _PADDED)


def _array(item: Traced) -> Array:
    if not isinstance(item, Value):
        raise ValueError("it needs a tensor where it is given a sequence")
    array = constant_of(item).array()
    return np.asarray(array, np.result_type(array, item.dtype))  # A double stays one.


def _read_by(steps: Iterable[Step]) -> set[str]:
    return {name for step in steps for name in step.inputs}
