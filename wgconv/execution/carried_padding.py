"""Padding that lasts into the next segment, which then needs no plan for each count.

A padded tensor passes as two plain ones, its value and its count, and a step joins them again.
On the way its capacity may be *fitted*: lowered to a bucket just above the count.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass

from wgconv.builder import Builder
from wgconv.builder.padded import Padded, PaddedLength, Sizes, bucket, sizes_of
from wgconv.execution.steps import Step, Traced
from wgconv.ir import Value


@dataclass(frozen=True)
class Join:
    """The `apply` of a step that gives a tensor that is padded along `axis`, or else Sizes."""

    axis: int | None
    fitted: bool

    def __call__(self, g: Builder, count: Value, full: Value, *sizes: Value) -> Padded | Sizes:
        if self.axis is not None:
            return Padded(full, self.axis, count)
        empty, capacity = sizes
        assert capacity.scalar
        return Sizes(empty, full, PaddedLength(count, int(capacity.scalar)))


class JoinStep(Step):
    """Like ones are equal, so that the plans of one segment lead to the same plans of the next."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, JoinStep) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> Hashable:
        return self.inputs, self.apply


def carry_padding(
    known: dict[str, Traced], live: Collection[str], sources: Mapping[str, Step], fit: bool
) -> list[Step]:
    """Take what is padded and `live` apart, and give the steps that join it.

    `sources` has the step that gave each padded item. If it is to `fit`, the parts that depend on
    the capacity stay padded, for the interpreter to cut.
    """
    counts: dict[Value, str] = {}
    steps: list[Step] = []
    for name in sorted(sources.keys() & live):
        item = known.pop(name)
        assert isinstance(item, Padded | Sizes)
        length = item.length
        parts: dict[str, Traced] = {counts.setdefault(length.count, f"{name}#count"): length.count}
        if isinstance(item, Padded):
            parts[f"{name}#full"] = item if fit else item.value
        else:
            itself = sizes_of(length)
            parts[f"{name}#full"] = item if fit else item.full
            parts[f"{name}#empty"] = item.empty
            parts[f"{name}#capacity"] = itself if fit else itself.full
        known.update(parts)
        source, join = sources[name], Join(item.axis if isinstance(item, Padded) else None, fit)
        steps.append(JoinStep(source.type, source.name, source.label, (*parts,), (name,), join))
    return steps


def fitted_capacities(
    lengths: Mapping[PaddedLength, int], together: Collection[PaddedLength]
) -> dict[PaddedLength, int]:
    """A capacity for each of the measured lengths.

    Those of `together` that had one capacity keep one. The boxes of a feature pyramid's levels
    would else need a plan for each combination of buckets.
    """
    capacities = {}
    for length, measured in lengths.items():
        if length in together:
            measured = max(lengths[x] for x in together if x.capacity == length.capacity)
        capacities[length] = min(bucket(measured), length.capacity)
    return capacities
