"""Padding that lasts into the next segment, so that a branch costs no plan for each count."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

from wgconv.builder import Builder
from wgconv.builder.padded import Padded, Sizes
from wgconv.execution.steps import Step, Traced
from wgconv.ir import Value


def carry_padding(
    known: dict[str, Traced], live: Collection[str], sources: Mapping[str, Step]
) -> list[Step]:
    """Take what is padded and `live` apart into plain values, and give the steps that join them.

    `sources` has the step that gave each padded item.
    """
    counts: dict[Value, str] = {}
    steps = []
    for name in sorted(sources.keys() & live):
        item = known.pop(name)
        assert isinstance(item, Padded | Sizes)
        parts = {counts.setdefault(item.length.count, f"{name}#count"): item.length.count}
        if isinstance(item, Padded):
            parts[f"{name}#padded"] = item.value
        known.update(parts)
        source, join = sources[name], partial(_joined, item)
        steps.append(Step(source.type, source.name, source.label, (*parts,), (name,), join))
    return steps


def _joined(like: Padded | Sizes, g: Builder, count: Value, *value: Value) -> Padded | Sizes:
    if isinstance(like, Padded):
        return Padded(value[0], like.axis, count)
    return replace(like, length=replace(like.length, count=count))
