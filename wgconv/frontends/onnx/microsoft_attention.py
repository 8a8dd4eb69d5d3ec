"""The attention operators of the domain com.microsoft, which onnxruntime's optimiser writes."""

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
    split_heads,
)
from wgconv.builder.folding import check_size, fold
from wgconv.builder.masks import positions
from wgconv.frontends.onnx.attention import after_past, rotary_embedding
from wgconv.frontends.onnx.layers import rms_norm
from wgconv.frontends.onnx.table import Ints, operator
from wgconv.ir import INT32, Array, UnsupportedError, Value
from wgconv.ops.attention import Zeroed

DOMAIN = "com.microsoft"


@operator("Attention", domain=DOMAIN, outputs=2)
def packed_attention(
    g: Builder,
    x: Value,
    weights: Value,
    bias: Value | None = None,
    mask_index: Value | None = None,
    past: Value | None = None,
    attention_bias: Value | None = None,
    *,
    outputs: int,
    num_heads: int,
    unidirectional: bool = False,
    qkv_hidden_sizes: Ints | None = None,
    mask_filter_value: float = -10000.0,
    scale: float = 0.0,
    do_rotary: Literal[0] = 0,
    past_present_share_buffer: Literal[0] = 0,
) -> list[Value]:
    """With its own projection. `past` and the second output stack keys and values."""
    projected = g.matmul(x, weights)
    projected = g.apply("add", projected, bias) if bias else projected
    q, k, v = g.split(projected, 2, qkv_hidden_sizes or [weights.shape[-1] // 3] * 3)
    past_key, past_value = (g.pick(past, 0), g.pick(past, 1)) if past else (None, None)
    y, *present = multi_head_attention(
        g,
        q,
        k,
        v,
        key_padding_mask=mask_index,
        attention_bias=attention_bias,
        past_key=past_key,
        past_value=past_value,
        outputs=3,
        num_heads=num_heads,
        unidirectional=unidirectional,
        mask_filter_value=mask_filter_value,
        scale=scale,
    )
    return [y] if outputs == 1 else [y, g.concat([g.unsqueeze(each, [0]) for each in present], 0)]


@operator("MultiHeadAttention", domain=DOMAIN, outputs=3)
def multi_head_attention(
    g: Builder,
    query: Value,
    key: Value | None = None,
    value: Value | None = None,
    bias: Value | None = None,
    key_padding_mask: Value | None = None,
    attention_bias: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    *,
    outputs: int,
    num_heads: int,
    unidirectional: bool = False,
    mask_filter_value: float = -10000.0,
    scale: float = 0.0,
) -> list[Value]:
    given = [part for x in (query, key, value) if x for part in _unpacked(g, x)]
    if len(given) != 3:
        raise ValueError("expected queries, keys and values")
    # Keys and values that come by heads are a cache, to which the bias was added already.
    sizes = [x.shape[-1] * (num_heads if len(x.shape) == 4 else 1) for x in given]
    if bias:
        pairs = zip(given, g.split(bias, 0, sizes), strict=True)
        given = [x if len(x.shape) == 4 else g.apply("add", x, part) for x, part in pairs]
    q, new_k, new_v = (x if len(x.shape) == 4 else split_heads(g, x, num_heads) for x in given)
    k, v = after_past(g, past_key, new_k), after_past(g, past_value, new_v)

    masks = [attention_bias] if attention_bias else []
    if key_padding_mask:
        kept = _kept_keys(g, key_padding_mask, q.shape[0], k.shape[2])
        masks.append(g.apply("where", kept, Value.literal(0, "float32"), mask_filter_value))
    causal = unidirectional and q.shape[2] > 1  # A single query is the latest token.
    offset = k.shape[2] - new_k.shape[2] if causal else None
    y = attention(g, q, k, v, Scoring(scale or None, masks=masks, causal_offset=offset))
    return [join_heads(g, y), k, v][:outputs]


def _unpacked(g: Builder, x: Value) -> list[Value]:
    """The tensors that lie side by side in one of (batch, length, heads, count, size)."""
    if len(x.shape) != 5:
        return [x]
    return [g.reshape(part, (*x.shape[:2], -1)) for part in g.split(x, 3, [1] * x.shape[3])]


def _kept_keys(g: Builder, mask: Value, batch: int, keys: int) -> Value:
    """From ones and zeros, from each sequence's end, or from the ends and then the starts."""
    if len(mask.shape) in (2, 3):
        return g.apply("greater", g.reshape(mask, (mask.shape[0], 1, -1, mask.shape[-1])), 0)
    if len(mask.shape) != 1:
        raise UnsupportedError(f"a mask of {len(mask.shape)} axes is not supported")
    if mask.size not in (batch, 2 * batch):
        raise UnsupportedError("a mask of one axis must hold the ends, or the ends and the starts")
    bounds, places = g.reshape(g.cast(mask, INT32), (-1, batch, 1, 1, 1)), positions(g, keys)
    kept = g.apply("less", places, g.pick(bounds, 0))
    if bounds.shape[0] == 1:
        return kept
    return g.apply("and", kept, g.apply("greater_equal", places, g.pick(bounds, 1)))


@operator("GroupQueryAttention", domain=DOMAIN, outputs=3)
def group_query_attention(
    g: Builder,
    query: Value,
    key: Value | None = None,
    value: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    seqlens_k: Value | None = None,
    total_sequence_length: int = 0,
    cos_cache: Value | None = None,
    sin_cache: Value | None = None,
    position_ids: Value | None = None,
    attention_bias: Value | None = None,
    head_sink: None = None,
    k_scale: None = None,
    v_scale: None = None,
    q_norm_weight: Value | None = None,
    k_norm_weight: Value | None = None,
    *,
    outputs: int,
    num_heads: int,
    kv_num_heads: int,
    causal: bool = True,
    scale: float = 0.0,
    softcap: float = 0.0,
    local_window_size: int = -1,
    do_rotary: bool = False,
    rotary_interleaved: bool = False,
    qk_norm_epsilon: float = 1e-6,
    q_norm_epsilon: float = 0.0,
    k_norm_epsilon: float = 0.0,
    smooth_softmax: Literal[0, -1] = 0,
    sliding_window_cache: Literal[0] = 0,
    qk_output: Literal[0] = 0,
) -> list[Value]:
    """On a cache that each sequence of the batch fills to a length of its own.

    A layer that reads another's cache has keys and values of length 0.
    """
    if seqlens_k is None or (do_rotary and not (cos_cache and sin_cache)):
        raise ValueError("it lacks seqlens_k, or the tables of its rotary embedding")
    if key and value:
        q = split_heads(g, query, num_heads)
        k, v = split_heads(g, key, kv_num_heads), split_heads(g, value, kv_num_heads)
    else:
        heads = [num_heads, kv_num_heads, kv_num_heads]
        q, k, v = g.split(split_heads(g, query, sum(heads)), 1, heads)
    if q_norm_weight:
        q = rms_norm(g, q, q_norm_weight, epsilon=q_norm_epsilon or qk_norm_epsilon)
    if k_norm_weight:
        k = rms_norm(g, k, k_norm_weight, epsilon=k_norm_epsilon or qk_norm_epsilon)
    queries = q.shape[2]
    ends = g.apply("add", g.reshape(g.cast(seqlens_k, INT32), (-1, 1, 1, 1)), 1)
    places = g.apply("add", _starts(g, ends, queries), positions(g, queries, 1))
    if position_ids and queries == total_sequence_length:  # A prompt counts on from the first.
        first = g.pick(g.reshape(position_ids, (-1,)), 0)
        position_ids = g.apply("add", g.cast(first, INT32), places)
    if do_rotary and cos_cache and sin_cache:
        ids = g.reshape(position_ids or places, (-1, 1, queries))
        cos, sin = g.gather(cos_cache, 0, ids), g.gather(sin_cache, 0, ids)
        q, k = (rotate(g, x, cos, sin, rotary_interleaved) if x.size else x for x in (q, k))
    starts = _starts(g, ends, k.shape[2])
    k = _written_at(g, past_key, k, starts, total_sequence_length)
    v = _written_at(g, past_value, v, starts, total_sequence_length)

    before = local_window_size - 1 if local_window_size > 0 else None
    band = Band(places, before, 0 if causal else None, ends)
    masks = [attention_bias] if attention_bias else []
    used_k, used_v = (g.cut(x, {2: range(total_sequence_length)}) for x in (k, v))
    scoring = Scoring(scale or None, softcap, masks, band)
    y = attention(g, q, used_k, used_v, scoring, Zeroed.MASKED)  # Padding may see no key.
    return [join_heads(g, y), k, v][:outputs]


def _starts(g: Builder, ends: Value, count: int) -> Value:
    """Where the last `count` tokens begin. A prompt does at 0, however much of it is padding."""
    return g.apply("max", g.apply("sub", ends, count), 0)


def _written_at(g: Builder, past: Value | None, new: Value, starts: Value, least: int) -> Value:
    """A cache of at least `least` entries: the past up to `starts`, the new ones, then zeros."""
    batch, heads, count, size = new.shape
    held = past.shape[2] if past else 0
    places = positions(g, max(held, least), 1)
    among_new = g.apply("add", g.apply("min", g.apply("sub", places, starts), count), held)
    sources = g.apply("where", g.apply("less", places, starts), places, among_new)
    entries = g.pad(after_past(g, past, new), (0, 0), (1, 0))
    return g.gather_elements(entries, 2, g.expand(sources, (batch, heads, 1, size)))


@operator("RotaryEmbedding", domain=DOMAIN)
def microsoft_rotary_embedding(
    g: Builder,
    x: Value,
    position_ids: Value,
    cos_cache: Value,
    sin_cache: Value,
    *,
    interleaved: bool = False,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    scale: float = 1.0,
    is_packed_batching: Literal[0] = 0,
) -> Value:
    if scale != 1:
        raise UnsupportedError(f"the attribute scale={scale} is not supported")
    if len(position_ids.shape) < 2:  # The position of the first token.
        steps = positions(g, x.shape[-2], dtype=position_ids.dtype)
        position_ids = g.reshape(g.apply("add", position_ids, steps), (1, -1))
    return rotary_embedding(
        g,
        x,
        cos_cache,
        sin_cache,
        position_ids,
        interleaved=interleaved,
        num_heads=num_heads or x.shape[-1] // max(2 * cos_cache.shape[-1], 1),
        rotary_embedding_dim=rotary_embedding_dim,
    )


@operator("RelativePositionBias", domain=DOMAIN)
def relative_position_bias(
    g: Builder,
    table: Value,
    query_length: int,
    key_length: int,
    *,
    max_distance: int,
    is_bidirectional: bool = False,
) -> Value:
    """T5's. The table's shape is (buckets, heads), but its elements lie head by head."""
    if len(table.shape) != 2 or not 4 <= table.shape[0] < 2 * max_distance:
        raise ValueError(f"a table of shape {table.shape} does not suit {max_distance=}")
    count, heads = table.shape
    check_size((heads, query_length, key_length))
    buckets = fold(_buckets, query_length, key_length, count, max_distance, is_bidirectional)
    return g.gather(g.reshape(table, (1, heads, count)), 2, buckets)


def _buckets(queries: int, keys: int, count: int, farthest: int, both_ways: bool) -> Array:
    """Half of a direction's buckets hold one distance each, and the others ever more."""
    ahead = np.arange(keys) - np.arange(queries)[:, None]
    distance, count = (abs(ahead), count // 2) if both_ways else (np.maximum(-ahead, 0), count)
    exact = count // 2
    share = np.log2(np.maximum(distance / exact, 1)) / np.log2(farthest / exact)
    far = np.minimum(exact + (share * (count - exact)).astype(int), count - 1)
    buckets = np.where(distance < exact, distance, far) + count * (both_ways & (ahead > 0))
    return np.asarray(buckets, INT32)
