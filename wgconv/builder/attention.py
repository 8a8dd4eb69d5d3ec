"""Attention and rotary embeddings, as the readers of every format add them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wgconv.builder.builder import Builder
from wgconv.ir import BOOL, Value
from wgconv.ops.attention import Attention
from wgconv.ops.elementwise import Argument, Expression, Immediate, call

HEADS_FIRST = (0, 2, 1, 3)
"""Between (batch, length, heads, size) and (batch, heads, length, size), either way."""


def attention(
    g: Builder,
    q: Value,
    k: Value,
    v: Value,
    *,
    scale: float | None = None,
    masks: Sequence[Value] = (),
    softcap: float = 0.0,
    causal_offset: int | None = None,
    zero_if_masked: bool = False,
) -> Value:
    """Scaled dot-product attention. Inputs and result are (batch, heads, length, size).

    `scale` defaults to 1 / sqrt(size). A boolean mask hides the keys where it is false, and one
    of floats is added to the scores.
    """
    score = score_expression(q.shape[-1] ** -0.5 if scale is None else scale, softcap, masks)
    y = g.add(Attention(score, causal_offset, zero_if_masked), q, k, v, *masks)
    return g.transpose(y, HEADS_FIRST)


def score_expression(scale: float, softcap: float, masks: Sequence[Value]) -> Expression:
    """What goes into the softmax, from the product as argument 0 and then the masks."""
    score = call("mul", Argument(0), Immediate.of(scale))
    if softcap:
        cap = Immediate.of(softcap)
        score = call("mul", call("tanh", call("div", score, cap)), cap)
    for index, mask in enumerate(masks, 1):
        if mask.dtype == BOOL:
            score = call("where", Argument(index, BOOL), score, Immediate.of(-np.inf))
        else:
            score = call("add", score, Argument(index, mask.dtype))
    return score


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
