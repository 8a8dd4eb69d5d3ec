"""Build as much of a program into one graph as can be built without seeing any data.

Most models are one such segment. A step waits for a later segment if it runs outside graphs, if
one of its deciders is computed on the device, if it needs the exact size of a padded tensor, or if
it reads the result of a step that waits.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.folding import constant_of
from wgconv.builder.padded import Padded, Sizes
from wgconv.execution.carried_padding import carry_padding
from wgconv.execution.steps import Branch, EagerStep, HostStep, Item, Step, Traced
from wgconv.ir import Array, Graph, Value

_PADDED = Padded | Sizes

_MOST_PADDED = 1 << 22
"""With more elements, going through the padding would cost more than a plan for each count."""

_BUDGET_PER_ELEMENT = 64
"""The bytes of a memory budget for each element of a padded tensor, which then needs no tiles."""


@dataclass
class Segment(Graph):
    """A graph, and what is left of the program after it."""

    items: dict[str, Traced] = field(default_factory=dict)
    """By name, all that is known of the program's outputs and of what the waiting steps read."""

    padded: dict[str, Step] = field(default_factory=dict)
    """The names that stand for a padded tensor or for its sizes, and the steps that gave them."""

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
    most_padded = min(_MOST_PADDED, budget // _BUDGET_PER_ELEMENT) if budget else _MOST_PADDED
    tracer = _Tracer(segment, {**constants, **items}, most_padded)
    known, pending, rest = tracer.known, deque(steps), []
    exact: set[str] = set()  # What a step needs without its padding.
    while pending:
        step = pending.popleft()
        try:
            if step.problems or not known.keys() >= step.needs:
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

    exact |= segment.deciders | _read_by(segment.ready)
    if rest and exact.isdisjoint(segment.padded):
        rest[:0] = carry_padding(known, _read_by(rest) | set(outputs), segment.padded)
    segment.rest, segment.live = tuple(rest), _read_by(rest) | set(outputs)
    on_host = [step for step in segment.ready if isinstance(step, HostStep)]
    segment.read_next = _read_by([*rest, *(s for s in segment.ready if s not in on_host)])
    segment.read_back = segment.deciders | (_read_by(on_host) - segment.read_next)
    kept = (segment.live | _read_by(segment.ready)) & known.keys()
    segment.items = {name: known[name] for name in sorted(kept - constants.keys())}
    return segment


def named_results(step: Step, result: Any) -> dict[str, Any]:
    """What a step's `apply` returned, by the names of its outputs."""
    if not isinstance(result, (list, tuple)):
        return {step.outputs[0]: result} if any(step.outputs[:1]) else {}
    return {name: item for name, item in zip(step.outputs, result, strict=False) if name}


class _Tracer:
    """Adds steps to a segment's graph, and their results to what is `known`."""

    def __init__(self, segment: Segment, known: dict[str, Traced], most_padded: int) -> None:
        self._most_padded = most_padded
        self.known, self._padded = known, segment.padded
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
        self._record(step, results)

    def add_padded(self, step: Step) -> bool:
        """Add a step that reads a padded tensor, unless it has to wait for the exact one."""
        if step.apply_padded is None or not self.reads_padded(step):
            return False
        if any(self._is_too_padded(self.known[name]) for name in step.needs):
            return False
        try:
            result = self._apply(step, step.apply_padded)
        except ValueError:  # Only the exact shapes can tell whether they fit.
            return False
        results = named_results(step, result)
        if result is None or any(map(self._is_too_padded, results.values())):
            return False
        self._record(step, results)
        return True

    def _is_too_padded(self, item: Traced) -> bool:
        if isinstance(item, Sizes):
            return item.length.capacity > self._most_padded
        return isinstance(item, Padded) and item.value.size > self._most_padded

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
