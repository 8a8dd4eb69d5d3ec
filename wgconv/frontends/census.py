"""Counts a model's weights and arithmetic. This needs no device, nor a model that can be run."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from wgconv.execution.ports import Port
from wgconv.frontends.files import Problem
from wgconv.frontends.imported import ImportedModel
from wgconv.ir import Constant, Node, Shape

_PICTURE_SIDE = 224
_SEQUENCE_LENGTH = 128


@dataclass(frozen=True)
class Census:
    """What a model holds, and what it computes at one shape of its inputs."""

    outputs: Mapping[str, Shape]
    weights: Counter[str]
    """The number of elements of each type. Single numbers are left out."""

    multiply_adds: int
    is_complete: bool
    """False where some layers are refused, do not fit the shapes, or depend on data."""

    misfits: Sequence[Problem]


def usual_shapes(inputs: Sequence[Port]) -> dict[str, Shape]:
    """The declared shapes, with open sizes filled in for one picture or one sequence."""
    shapes = {}
    for port in inputs:
        if port.shape is not None and not port.on_host:
            rank = len(port.shape)
            usual = (1, 3, *[_PICTURE_SIDE] * rank) if rank > 3 else (1, *[_SEQUENCE_LENGTH] * rank)
            pairs = zip(port.shape, usual, strict=False)
            shapes[port.name] = tuple(size if isinstance(size, int) else n for size, n in pairs)
    return shapes


def take_census(model: ImportedModel, shapes: Mapping[str, Shape]) -> Census:
    nodes, trial = model.program.first_segment(shapes, {}).nodes, model.trial(shapes)
    # ONNX keeps its weights apart from its nodes. Other formats have them in their layers.
    stored = [value.constant for value in model.constants.values()]
    weights: Counter[str] = Counter()
    for constant in _sources(stored or (part for node in nodes for part in _parts(node))):
        if math.prod(constant.shape) > 1:
            weights[constant.array().dtype.name] += math.prod(constant.shape)
    return Census(
        trial.outputs,
        weights,
        sum(node.op.multiply_adds(node.shapes) for node in nodes),
        len(trial.outputs) == len(model.outputs),
        trial.misfits,
    )


def _parts(node: Node) -> list[object]:
    """An operator has its constants as inputs, or as fields."""
    return [*(value.constant for value in node.inputs), *vars(node.op).values()]


def _sources(items: Iterable[object]) -> set[Constant]:
    """The constants that those among the items are computed from."""
    pending = [item for item in items if isinstance(item, Constant)]
    seen, sources = set(), set()
    while pending:
        if (constant := pending.pop()) not in seen:
            seen.add(constant)
            earlier = [item for item in constant.arguments if isinstance(item, Constant)]
            pending += earlier
            if not earlier:
                sources.add(constant)
    return sources
