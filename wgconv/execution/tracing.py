"""Build as much of a program into one graph as can be built without seeing any data.

Most models are one such segment. A step waits for a later segment if it runs outside graphs, if
one of its deciders is computed on the device, or if it reads the result of a step that waits.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.folding import constant_of
from wgconv.execution.steps import Branch, EagerStep, HostStep, Item, Step
from wgconv.ir import Array, Graph, Value


@dataclass
class Segment(Graph):
    """A graph, and what is left of the program after it."""

    items: dict[str, Item] = field(default_factory=dict)
    """By name, all that is known of the program's outputs and of what the waiting steps read."""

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


def trace(
    steps: Sequence[Step],
    inputs: Mapping[str, Value],
    items: Mapping[str, Item],
    outputs: Collection[str],
    constants: Mapping[str, Value],
) -> Segment:
    """The first segment of `steps`. `inputs` are the tensors among `items` that are no constants.

    It goes on past a step that fails, so that a model's faults can all be named at once.
    """
    segment = Segment(dict(inputs))
    builder, known = Builder(segment), {**constants, **items}
    pending, rest = deque(steps), []
    folded: dict[Hashable, Any] = {}
    while pending:
        step = pending.popleft()
        if step.problems or not known.keys() >= step.needs:
            rest.append(step)
        elif step.deciders and (unknown := [x for x in step.deciders if _is_data(known[x])]):
            segment.deciders.update(unknown)
            rest.append(step)
        elif _needs_data(step, known):
            segment.ready.append(step)
        else:
            try:
                pending.extendleft(reversed(_add(step, builder, known, folded)))
            except Exception as error:
                segment.failures.append((step, error))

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
        return {name: result for name in step.outputs[:1] if name}
    return {name: item for name, item in zip(step.outputs, result, strict=False) if name}


def _add(
    step: Step, builder: Builder, known: dict[str, Item], folded: dict[Hashable, Any]
) -> Sequence[Step]:
    """Add a step's results to `known`, or give the steps that stand in for it."""
    if isinstance(step, Branch):
        taken: Sequence[Step] = step.apply(bool(_array(known[step.deciders[0]]).item()))
        return taken
    if isinstance(step, HostStep):
        arrays = step.apply(*(_array(known[name]) if name else None for name in step.inputs))
        known.update((name, Value.literal(a)) for name, a in named_results(step, arrays).items())
    else:
        builder.name = step.name
        inputs = [known[name] if name else None for name in step.inputs]
        known.update(named_results(step, _apply(step, builder, inputs, folded)))
    for name in step.outputs:
        if name and name not in known:
            raise ValueError(f"it gives no value for its output {name!r}")
    return ()


def _apply(
    step: Step, builder: Builder, inputs: Sequence[Item | None], folded: dict[Hashable, Any]
) -> Any:
    """A step's result. Each layer of a transformer repeats the same arithmetic on shapes."""
    constants = [item.constant if isinstance(item, Value) else None for item in inputs]
    if not inputs or not all(constants):
        return step.apply(builder, *inputs)
    key = step.apply, *constants
    if (result := folded.get(key)) is None:
        result = folded[key] = step.apply(builder, *inputs)
    return result


def _needs_data(step: Step, known: Mapping[str, Item]) -> bool:
    if isinstance(step, HostStep):
        return any(_is_data(known[name]) for name in step.inputs if name)
    return isinstance(step, EagerStep)


def _is_data(item: Item) -> bool:
    return isinstance(item, Value) and item.constant is None


def _array(item: Item) -> Array:
    if not isinstance(item, Value):
        raise ValueError("it needs a tensor where it is given a sequence")
    array = constant_of(item).array()
    return np.asarray(array, np.result_type(array, item.dtype))  # A double stays one.


def _read_by(steps: Iterable[Step]) -> set[str]:
    return {name for step in steps for name in step.inputs}
