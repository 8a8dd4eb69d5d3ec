"""Tensors with one axis whose length only data can tell.

Such an axis has a capacity, which is known when the graph is built, and a count on the device. The
graph computes all of the capacity, so it is the same graph for any count.

    x[x > 0] of [3, -1, 5, -2]   is   [3, 5, ?, ?] with a count of 2
"""

from __future__ import annotations

from dataclasses import dataclass

from wgconv.builder.builder import Builder
from wgconv.builder.folding import constant_of
from wgconv.builder.masks import positions
from wgconv.ir import BOOL, INT32, Value
from wgconv.ops.scan import Cumulative
from wgconv.ops.search import SearchSorted


@dataclass(frozen=True)
class Length:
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
    def length(self) -> Length:
        return Length(self.count, self.value.shape[self.axis])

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
    length: Length

    def at(self, length: int) -> Value:
        empty, full = constant_of(self.empty).array(), constant_of(self.full).array()
        return Value.literal(empty + (full - empty) // self.length.capacity * length)


def sizes_between(empty: Value, full: Value, length: Length) -> Value | Sizes:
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


def true_positions(g: Builder, mask: Value) -> Value | Padded:
    """NumPy's `flatnonzero`, as int32. This is stream compaction."""
    if not mask.size:
        return Value.literal([], INT32)
    counts = running_count(g, g.reshape(mask, [-1]))
    found = g.add(SearchSorted(range(mask.size)), counts)
    return padded(g, found, 0, g.pick(counts, mask.size - 1))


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
