"""The distinct elements of a tensor, or its distinct slices along an axis, by sorting."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wgconv.builder.builder import Builder
from wgconv.builder.padded import Padded, padded, running_count
from wgconv.ir import BOOL, FLOAT, INT32, INT64, Value
from wgconv.ops.search import SearchSorted
from wgconv.ops.sort import TopK

_MAGNITUDE, _LEAST_NAN = 0x7FFFFFFF, 0x7F800001


class Distinct(NamedTuple):
    """The results of NumPy's `unique`."""

    values: Value | Padded
    firsts: Value | Padded
    inverse: Value
    counts: Value | Padded


def unique(g: Builder, x: Value, axis: int, ascending: bool) -> Distinct:
    """The distinct slices along `axis`, ascending or else in the order in which they occur."""
    size = x.shape[axis]
    if not size:
        none = Value.literal([], INT64)
        return Distinct(x, none, none, none)
    # Floats go by their bits, which fp16 does not round and no device flushes to zero.
    is_float = x.dtype == FLOAT
    x = g.cast(g.apply("float_to_bits", x), INT32) if is_float else x
    order, numbers = _numbered(g, _keys(g, _in_float_order(g, x) if is_float else x, axis))
    starts, ends = (g.add(SearchSorted(range(at, at + size)), numbers) for at in (0, 1))
    firsts = g.gather(order, 0, g.apply("min", starts, size - 1))
    inverse = g.gather(g.apply("sub", numbers, 1), 0, _argsort(g, order))
    counts = g.apply("sub", ends, starts)
    if not ascending:
        by_first = _argsort(g, g.apply("where", g.apply("greater", counts, 0), firsts, size))
        firsts, counts = g.gather(firsts, 0, by_first), g.gather(counts, 0, by_first)
        inverse = g.gather(_argsort(g, by_first), 0, inverse)
    count = g.pick(numbers, size - 1)
    values = g.gather(x, axis, firsts)
    return Distinct(
        padded(g, g.apply("bits_to_float", values) if is_float else values, axis, count),
        padded(g, firsts, 0, count),
        g.cast(inverse, INT64),
        padded(g, g.cast(counts, INT64), 0, count),
    )


def _in_float_order(g: Builder, bits: Value) -> Value:
    """Integers that are ordered as these floats are. Both zeros give one, and all NaN the last."""
    size = g.apply("min", g.apply("bit_and", bits, _MAGNITUDE), _LEAST_NAN)
    negative = g.apply("and", g.apply("less", bits, 0), g.apply("less", size, _LEAST_NAN))
    return g.apply("where", negative, g.apply("neg", size), size)


def _keys(g: Builder, x: Value, axis: int) -> Value:
    """A vector that is ordered as the slices are, element by element.

    Each round makes one key of two neighbouring ones, from their ranks.
    """
    size, others = x.shape[axis], [each for each in range(len(x.shape)) if each != axis]
    if not x.size:
        return g.expand(Value.literal(0), [size])
    x = g.cast(x, np.dtype("uint8")) if x.dtype == BOOL else x
    keys = g.reshape(g.transpose(x, [axis, *others]), (size, -1))
    while (width := keys.shape[1]) > 1:
        order, numbers = _numbered(g, keys)
        ranks = g.cast(g.gather_elements(numbers, 0, _argsort(g, order)), INT64)
        pairs = g.reshape(g.pad(ranks, (0,), (width % 2,)), (size, -1, 2))
        major, minor = g.split(pairs, 2, [1, 1])
        keys = g.reshape(g.apply("add", g.apply("mul", major, size), minor), (size, -1))
    return g.reshape(keys, [size])


def _numbered(g: Builder, keys: Value) -> tuple[Value, Value]:
    """Along axis 0: the order that sorts the keys, and in that order the number of each, from 1.

    Equal keys have one number.
    """
    size, *rest = keys.shape
    ascending, order = g.add_all(TopK(0, size, largest=False), keys)
    before, after = (g.cut(ascending, {0: range(at, at + size - 1)}) for at in (0, 1))
    same = g.apply("equal", before, after)
    first = g.expand(Value.literal(True), (1, *rest))
    return order, running_count(g, g.concat([first, g.apply("not", same)], 0))


def _argsort(g: Builder, x: Value) -> Value:
    """Along axis 0. Of a permutation, this is its inverse."""
    return g.add_all(TopK(0, x.shape[0], largest=False), x)[1]
