"""Find the residual blocks that a model repeats, so that one of each kind is traced for all.

A transformer's layers differ only in their weights. Where the blocks are cut decides only how much
work is saved: those of one kind have the same steps, wired in the same way.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from wgconv.execution.inlining import BlockFunction
from wgconv.execution.steps import Block, Step
from wgconv.ir import Constant, Value
from wgconv.ir.placeholders import Placeholder, binder

_FEWEST_REPEATS = 3

_LONG_LIFE = 1 / 3
"""A value that is needed over this share of a program serves many layers, as a mask does."""

_JOINS = {"Add", "SkipLayerNormalization", "SkipSimplifiedLayerNormalization"}
"""The types of step that end a residual connection."""


@dataclass(frozen=True)
class _Run:
    """Consecutive steps, and the names that they share with the rest of the program."""

    steps: Sequence[Step]
    inputs: tuple[str, ...]
    constants: tuple[str, ...]
    outputs: tuple[str, ...]


def outline(
    steps: Sequence[Step], constants: Mapping[str, Value], outputs: Collection[str]
) -> list[Step]:
    """The steps, with a Block in place of each run that is repeated."""
    folded = set(constants)  # Weights may be dequantised, for example, ahead of their blocks.
    for step in steps:
        if step.needs <= folded:
            folded.update(step.outputs)
    kinds: defaultdict[Hashable, list[_Run]] = defaultdict(list)
    for run in _runs(steps, constants, outputs):
        if all(type(step) is Step and not step.problems for step in run.steps):
            shared = frozenset(folded.intersection(run.inputs))
            kinds[_structure(run, constants), shared].append(run)

    repeated = [runs for runs in kinds.values() if len(runs) >= _FEWEST_REPEATS]
    block_of = {step: b for runs in repeated for b in _blocks(runs, constants) for step in b.inner}
    return list(dict.fromkeys(block_of.get(step, step) for step in steps))


def _runs(
    steps: Sequence[Step], constants: Mapping[str, Value], outputs: Collection[str]
) -> Iterator[_Run]:
    last_read = {name: at for at, step in enumerate(steps) for name in step.needs}
    for span in _residual_spans(steps, constants, last_read):
        inner = steps[span.start : span.stop]
        given = [name for step in inner for name in step.outputs if name]
        local = {"", *given}
        read = dict.fromkeys(name for step in inner for name in step.inputs if name not in local)
        yield _Run(
            inner,
            tuple(name for name in read if name not in constants),
            tuple(name for name in read if name in constants),
            tuple(name for name in given if name in outputs or last_read.get(name, 0) >= span.stop),
        )


def _residual_spans(
    steps: Sequence[Step], constants: Mapping[str, Value], last_read: Mapping[str, int]
) -> Iterator[range]:
    """Each ends at a join of computed values, which no other short-lived value outlasts."""
    start = needed_until = 0
    for at, step in enumerate(steps):
        joins = step.type in _JOINS and constants.keys().isdisjoint(step.inputs[:2])
        if joins and needed_until <= at:
            yield range(start, at + 1)
            start = at + 1
        for name in step.outputs:
            end = last_read.get(name, at)
            if end - at < _LONG_LIFE * len(steps):
                needed_until = max(needed_until, end)


def _structure(run: _Run, constants: Mapping[str, Value]) -> Hashable:
    """All that a run computes by, but for names and the values of constants."""
    given = (name for step in run.steps for name in step.outputs if name)
    number = {name: at for at, name in enumerate((*run.inputs, *run.constants, *given))}.get
    wiring = [(s.apply, (*map(number, s.inputs),), (*map(number, s.outputs),)) for s in run.steps]
    types = [(c.shape, c.dtype) for c in _constants_of(run, constants)]
    return (*wiring,), (*types,), (*map(number, run.outputs),)


def _blocks(runs: Sequence[_Run], constants: Mapping[str, Value]) -> Iterator[Block]:
    """Calls of one function, whose placeholders are the constants that differ between the runs."""
    first, weights = runs[0], [_constants_of(run, constants) for run in runs]
    own = {name: constants[name] for name in first.constants}
    for index, (name, value) in enumerate(own.items()):
        if not _are_equal([each[index] for each in weights]):
            placeholder = Placeholder.at(index, value.shape, weights[0][index].dtype)
            own[name] = replace(value, constant=placeholder)
    function = BlockFunction(first.steps, first.inputs, first.outputs, own)
    for run, its_weights in zip(runs, weights, strict=True):
        apply = partial(function.inline, binder(its_weights), [step.name for step in run.steps])
        name, label = run.steps[0].name, run.steps[0].label
        yield Block("Block", name, label, run.inputs, run.outputs, apply, inner=(*run.steps,))


def _constants_of(run: _Run, constants: Mapping[str, Value]) -> list[Constant]:
    return [constant for name in run.constants if (constant := constants[name].constant)]


def _are_equal(constants: Sequence[Constant]) -> bool:
    """Vectors, such as zero points, are compared by their content. Matrices would take long."""
    if len(constants[0].shape) > 1:
        return len(set(constants)) == 1
    return len({constant.array().tobytes() for constant in constants}) == 1
