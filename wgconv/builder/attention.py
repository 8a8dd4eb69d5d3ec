"""Attention and rotary embeddings, as the readers of every format add them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wgconv.builder.builder import Builder
from wgconv.builder.masks import positions
from wgconv.ir import BOOL, INT32, Value
from wgconv.ops.attention import Attention, Zeroed
from wgconv.ops.elementwise import Argument, Elementwise, Expression, Immediate, call
from wgconv.ops.matmul import MatMul

HEADS_FIRST = (0, 2, 1, 3)
"""Between (batch, length, heads, size) and (batch, heads, length, size), either way."""

_FAR = 1 << 29
"""More than any sequence's length."""


@dataclass(frozen=True)
class Band:
    """The keys that each query sees, by their positions. None is no limit.

    Its values are int32, and broadcast to (batch, heads, queries, 1).
    """

    places: Value
    """Of the queries, among the keys."""

    before: int | None = None
    after: int | None = None
    lengths: Value | None = None
    """How many of the keys are not padding."""


@dataclass(frozen=True)
class Scoring:
    """What happens between the product of queries and keys and the softmax, in this order."""

    scale: float | None = None
    """By default, 1 / sqrt(size)."""

    softcap: float = 0.0
    masks: Sequence[Value] = ()
    """A boolean mask hides the keys where it is false, and one of floats is added."""

    band: Band | None = None
    causal_offset: int | None = None


def attention(
    g: Builder, q: Value, k: Value, v: Value, scoring: Scoring, zeroed: Zeroed = Zeroed.NEVER
) -> Value:
    """Scaled dot-product attention. Inputs and result are (batch, heads, length, size)."""
    score, operands = _score(g, q, k, scoring)
    y = g.add(Attention(score, scoring.causal_offset, zeroed), q, k, v, *operands)
    return g.transpose(y, HEADS_FIRST)


def scores(g: Builder, q: Value, k: Value, scoring: Scoring) -> Value:
    """The matrix of scores, for a model that has it as an output."""
    batch, heads, queries, size = q.shape
    _, groups, keys, _ = k.shape
    grouped = g.reshape(q, (batch, groups, heads // groups * queries, size))
    products = g.reshape(g.add(MatMul(transpose_b=True), grouped, k), (*q.shape[:3], keys))
    score, operands = _score(g, q, k, scoring)
    result = g.add(Elementwise(score), products, *operands)
    if scoring.causal_offset is None:
        return result
    last = g.apply("add", positions(g, queries, 1), scoring.causal_offset)
    return g.apply("where", g.apply("less_equal", positions(g, keys), last), result, -np.inf)


def _score(g: Builder, q: Value, k: Value, scoring: Scoring) -> tuple[Expression, list[Value]]:
    """An expression of the product, and the further values that it reads."""
    scale = max(q.shape[-1], 1) ** -0.5 if scoring.scale is None else scoring.scale
    score = call("mul", Argument(0), Immediate.of(scale))
    if scoring.softcap > 0:
        cap = Immediate.of(scoring.softcap)
        score = call("mul", call("tanh", call("div", score, cap)), cap)
    hidden, operands = Immediate.of(-np.inf), list(scoring.masks)
    for index, mask in enumerate(operands, 1):
        if mask.dtype == BOOL:
            score = call("where", Argument(index, BOOL), score, hidden)
        else:
            score = call("add", score, Argument(index, mask.dtype))
    if band := scoring.band:
        keys = positions(g, k.shape[2])
        if band.lengths:  # Padding is put out of every query's reach.
            keys = g.apply("where", g.apply("less", keys, band.lengths), keys, 2 * _FAR)
        operands += [keys, band.places]
        ahead = call("sub", Argument(len(operands) - 1, INT32), Argument(len(operands), INT32))
        before, after = (_FAR if n is None else min(n, _FAR) for n in (band.before, band.after))
        inside = call(
            "and",
            call("greater_equal", ahead, Immediate.of(-before, INT32)),
            call("less_equal", ahead, Immediate.of(after, INT32)),
        )
        score = call("where", inside, score, hidden)
    return score, operands


def split_heads(g: Builder, x: Value, heads: int) -> Value:
    """(batch, length, heads * size) as (batch, heads, length, size)."""
    if len(x.shape) != 3 or heads < 1 or x.shape[2] % heads:
        raise ValueError(f"cannot divide a tensor of shape {x.shape} into {heads} heads")
    return g.transpose(g.reshape(x, (*x.shape[:2], heads, x.shape[2] // heads)), HEADS_FIRST)


def join_heads(g: Builder, x: Value) -> Value:
    """(batch, heads, length, size) as (batch, length, heads * size)."""
    batch, heads, length, size = x.shape
    return g.reshape(g.transpose(x, HEADS_FIRST), (batch, length, heads * size))


def rotate(g: Builder, x: Value, cos: Value, sin: Value, interleaved: bool) -> Value:
    """A rotary embedding: each pair of elements on the last axis turns by an angle of its own.

    `cos` and `sin` have an element for each pair on their last axis, and broadcast to x on the
    others. A pair is two neighbours if `interleaved`, and else one element from each half of
    those that turn. Elements past the pairs stay as they are.
    """
    *outer, size = x.shape
    last, pairs = len(outer), cos.shape[-1]
    if 2 * pairs > size or cos.shape != sin.shape:
        raise ValueError(f"cannot turn {x.shape} by tables of shapes {cos.shape} and {sin.shape}")
    axis, grouped = (-1, (pairs, 2)) if interleaved else (-2, (2, pairs))
    turning = g.reshape(g.cut(x, {last: range(2 * pairs)}), (*outer, *grouped))
    partners = g.cut(turning, {len(turning.shape) + axis: range(1, -1, -1)})
    signs = Value.literal([-1, 1] if interleaved else [[-1], [1]], np.float32)
    along = g.apply("mul", turning, g.unsqueeze(cos, [axis]))
    across = g.apply("mul", g.apply("mul", partners, signs), g.unsqueeze(sin, [axis]))
    turned = g.reshape(g.apply("add", along, across), (*outer, 2 * pairs))
    if 2 * pairs == size:
        return turned
    return g.concat([turned, g.cut(x, {last: range(2 * pairs, size)})], last)
