"""Tensors with one axis whose length only data can tell.

Such an axis has a capacity, which is known when the graph is built, and a count on the device. The
graph computes all of the capacity, so it is the same graph for any count.

    x[x > 0] of [3, -1, 5, -2]   is   [3, 5, ?, ?] with a count of 2
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wgconv.builder.builder import Builder
from wgconv.builder.folding import constant_of
from wgconv.builder.masks import positions
from wgconv.ir import BOOL, INT32, Array, Value
from wgconv.ops.scan import Cumulative
from wgconv.ops.search import SearchSorted
from wgconv.rounding import power_of_two


@dataclass(frozen=True)
class PaddedLength:
    """The lesser of a count, which is one int32, and a capacity. Equal ones are equally long."""

    count: Value
    capacity: int

    def on_device(self, g: Builder) -> Value:
        return g.apply("min", self.count, self.capacity)


@dataclass(frozen=True)
class Padded:
    """A tensor that is the start of `value` along `axis`. What lies past that may be anything."""

    value: Value
    axis: int
    count: Value

    @property
    def length(self) -> PaddedLength:
        return PaddedLength(self.count, self.value.shape[self.axis])

    @property
    def axes_after(self) -> int:
        return len(self.value.shape) - 1 - self.axis

    def valid(self, g: Builder) -> Value:
        """Whether an element is no padding, in a shape that broadcasts to the value's."""
        return g.apply("less", positions(g, self.length.capacity, self.axes_after), self.count)

    def filled(self, g: Builder, padding: Value | float) -> Value:
        """The value, with this in place of its padding."""
        if not isinstance(padding, Value):
            padding = Value.literal(padding, self.value.dtype)
        return g.apply("where", self.valid(g), self.value, padding)


@dataclass(frozen=True)
class Sizes:
    """Integers that are linear in a length, as the shape of a padded tensor is.

    They are known by two constants: what they are when the length is 0, and at its capacity.
    """

    empty: Value
    full: Value
    length: PaddedLength

    @property
    def is_length(self) -> bool:
        """Whether it is one number, the length itself."""
        return (self.empty.scalar, self.full.scalar) == (0, self.length.capacity)

    @property
    def slopes(self) -> Array:
        rise = constant_of(self.full).array() - constant_of(self.empty).array()
        return np.asarray(rise // self.length.capacity)

    def at(self, length: int) -> Value:
        return Value.literal(constant_of(self.empty).array() + self.slopes * length)

    def on_device(self, g: Builder) -> Value:
        length = g.cast(self.length.on_device(g), self.full.dtype)
        return g.apply("add", self.empty, g.apply("mul", Value.literal(self.slopes), length))


def bucket(count: int) -> int:
    """The first of 4, 6, 8, 12, 16, 24... that is no less: a capacity that many counts share."""
    power = power_of_two(count)
    between = power * 3 // 4
    return max(between if count <= between else power, 4)


def sizes_of(length: PaddedLength) -> Sizes:
    """The length itself."""
    return Sizes(Value.literal(0, INT32), Value.literal(length.capacity, INT32), length)


def sizes_between(empty: Value, full: Value, length: PaddedLength) -> Value | Sizes:
    """Sizes, or a constant if they do not depend on the length after all."""
    return full if empty.constant == full.constant else Sizes(empty, full, length)


def padded(g: Builder, value: Value, axis: int, count: Value) -> Value | Padded:
    """A padded tensor, or a plain one if its length is known after all."""
    if count.scalar is not None:
        return g.cut(value, {axis: range(value.shape[axis])[: int(count.scalar)]})
    return Padded(value, axis, count) if value.shape[axis] else value


def at_capacity(x: Value | Padded) -> Value:
    return x.value if isinstance(x, Padded) else x


def running_count(g: Builder, mask: Value, axis: int = 0) -> Value:
    """How many are true up to each element of a mask, itself included."""
    return g.add(Cumulative("sum", axis), g.cast(g.cast(mask, BOOL), INT32))


def count_true(g: Builder, mask: Value) -> tuple[Value, Value | Sizes]:
    """The running count of a flattened mask, and its total. This begins stream compaction."""
    counts = running_count(g, g.reshape(mask, [mask.size]))
    total = g.pick(counts, mask.size - 1) if mask.size else Value.literal(0, INT32)
    return counts, total if total.constant else sizes_of(PaddedLength(total, mask.size))


def true_positions(g: Builder, counts: Value, total: Value | Sizes) -> Value | Padded:
    """NumPy's `flatnonzero` as int32, from what `count_true` gives."""
    if isinstance(total, Value):
        return g.add(SearchSorted(range(constant_of(total).array().item())), counts)
    return Padded(g.add(SearchSorted(range(total.length.capacity)), counts), 0, total.length.count)


def concat(g: Builder, parts: Sequence[Value | Padded], axis: int) -> Value | Padded:
    """Along an axis on which parts are padded. The result has all their padding at its end."""
    if len(parts) == 1:
        return parts[0]
    lengths = tuple(x.length if isinstance(x, Padded) else x.shape[axis] for x in parts)
    sources, count = g.once(_without_gaps, lengths)
    joined = g.concat([at_capacity(x) for x in parts], axis)
    return padded(g, g.gather(joined, axis, sources), axis, count)


def _without_gaps(g: Builder, lengths: Sequence[PaddedLength | int]) -> tuple[Value, Value]:
    """The positions of what is no padding in parts that lie end to end, and their count."""
    capacities = [x.capacity if isinstance(x, PaddedLength) else x for x in lengths]
    counts = (
        x.on_device(g) if isinstance(x, PaddedLength) else Value.literal(x, INT32) for x in lengths
    )
    used = g.concat([g.reshape(count, [1]) for count in counts], 0)
    gaps = g.apply("sub", Value.literal(capacities, INT32), used)
    ends, total = g.add(Cumulative("sum", 0), used), sum(capacities)
    parts = g.apply("min", g.add(SearchSorted(range(total)), ends), len(lengths) - 1)
    skipped = g.gather(g.add(Cumulative("sum", 0, exclusive=True), gaps), 0, parts)
    sources = g.apply("min", g.apply("add", positions(g, total), skipped), total - 1)
    return sources, g.pick(ends, len(lengths) - 1)


def gather(g: Builder, data: Value | Padded, axis: int, indices: Value | Padded) -> Value | Padded:
    """`Builder.gather`, where the data may be padded along `axis`."""
    result = g.gather(at_capacity(data), axis, checked_indices(g, data, indices))
    if isinstance(indices, Padded):
        return Padded(result, axis + indices.axis, indices.count)
    return result


def checked_indices(g: Builder, data: Value | Padded, indices: Value | Padded) -> Value:
    """Indices with 0 as their padding, and checked against the length of data that is padded."""
    places = indices.filled(g, 0) if isinstance(indices, Padded) else indices
    if not isinstance(data, Padded):
        return places
    size = g.cast(data.length.on_device(g), places.dtype)
    if isinstance(indices, Padded):
        size = g.apply("where", indices.valid(g), size, 1)
    return g.wrap_index(places, size)
