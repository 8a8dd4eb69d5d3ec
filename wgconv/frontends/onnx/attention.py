"""ONNX's Attention and RotaryEmbedding."""

from __future__ import annotations

from typing import Literal

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.attention import (
    Band,
    Scoring,
    attention,
    join_heads,
    rotate,
    scores,
    split_heads,
)
from wgconv.builder.masks import positions
from wgconv.frontends.onnx.table import operator
from wgconv.ir import BOOL, INT32, Value
from wgconv.ops.attention import Zeroed
from wgconv.ops.normalize import Softmax


@operator("Attention", outputs=4)
def onnx_attention(
    g: Builder,
    q: Value,
    k: Value,
    v: Value,
    attn_mask: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    nonpad_kv_seqlen: Value | None = None,
    *,
    outputs: int,
    is_causal: bool = False,
    q_num_heads: int = 0,
    kv_num_heads: int = 0,
    scale: float | None = None,
    softcap: float = 0.0,
    softmax_precision: int = 1,
    qk_matmul_output_mode: Literal[0, 1, 2, 3] = 0,
    left_window_size: int = -1,
    right_window_size: int = -1,
) -> list[Value]:
    """The softmax is in float32, whatever `softmax_precision` asks for."""
    heads_joined = len(q.shape) == 3
    if heads_joined:
        q = split_heads(g, q, q_num_heads)
        k, v = split_heads(g, k, kv_num_heads), split_heads(g, v, kv_num_heads)
    if not len(q.shape) == len(k.shape) == len(v.shape) == 4:
        raise ValueError(f"expected 3 or 4 axes, but got {q.shape}, {k.shape} and {v.shape}")
    new_keys = k.shape[2]
    k, v = after_past(g, past_key, k), after_past(g, past_value, v)
    queries, keys = q.shape[2], k.shape[2]

    offset = keys - new_keys
    before, after = (None if size < 0 else size for size in (left_window_size, right_window_size))
    after = 0 if is_causal else after
    band, causal_offset = None, None if after is None else offset + after
    if nonpad_kv_seqlen:
        lengths = g.reshape(g.cast(nonpad_kv_seqlen, INT32), (-1, 1, 1, 1))
        places = g.apply("add", g.apply("sub", lengths, queries), positions(g, queries, 1))
        band, causal_offset = Band(places, before, after, lengths), None
    elif before is not None:
        band = Band(g.apply("add", positions(g, queries, 1), offset), before)
    masks = [_for_all_keys(g, attn_mask, keys)] if attn_mask else []
    scoring = Scoring(scale, softcap, masks, band, causal_offset)

    y = attention(g, q, k, v, scoring, Zeroed.MASKED)
    results = [join_heads(g, y) if heads_joined else y, k, v]
    if outputs > 3:
        stages = [Scoring(scale), Scoring(scale, softcap), scoring, scoring]
        results.append(scores(g, q, k, stages[qk_matmul_output_mode]))
        if qk_matmul_output_mode == 3:
            hidden = g.apply("equal", g.reduce("max", results[3], [3]), -np.inf)
            results[3] = g.apply("where", hidden, 0, g.add(Softmax((3,)), results[3]))
    return results[:outputs]


def after_past(g: Builder, past: Value | None, new: Value) -> Value:
    """Keys or values by heads, after those of a cache."""
    return new if past is None else g.concat([past, new], 2)


def _for_all_keys(g: Builder, mask: Value, keys: int) -> Value:
    """The keys past the end of a mask are hidden."""
    if not mask.shape:
        return mask
    hiding = 0 if mask.dtype == BOOL else -np.inf
    return g.pad(mask, (0,), (max(keys - mask.shape[-1], 0),), value=hiding)


@operator("RotaryEmbedding")
def rotary_embedding(
    g: Builder,
    x: Value,
    cos_cache: Value,
    sin_cache: Value,
    position_ids: Value | None = None,
    *,
    interleaved: bool = False,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
) -> Value:
    heads_joined = len(x.shape) == 3
    pairs = (rotary_embedding_dim or x.shape[-1] // (max(num_heads, 1) if heads_joined else 1)) // 2
    tables = [cos_cache, sin_cache]
    if position_ids:
        tables = [g.gather(table, 0, position_ids) for table in tables]
    if len(tables[0].shape) != 3 or tables[0].shape[2] < pairs:
        raise ValueError(f"expected {pairs} angles for each token, but got {tables[0].shape}")
    cos, sin = (g.cut(table, {2: range(pairs)}) for table in tables)
    if not heads_joined:
        return rotate(g, x, g.unsqueeze(cos, [1]), g.unsqueeze(sin, [1]), interleaved)
    by_heads = g.reshape(x, (*x.shape[:2], num_heads, x.shape[2] // max(num_heads, 1)))
    turned = rotate(g, by_heads, g.unsqueeze(cos, [2]), g.unsqueeze(sin, [2]), interleaved)
    return g.reshape(turned, x.shape)
