"""ncnn's layers for transformers. A cache that holds nothing yet is any empty array."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from wgconv.builder import Builder
from wgconv.builder.attention import Scoring, attention, join_heads, rotate, split_heads
from wgconv.frontends.ncnn.param import ParamLayer
from wgconv.frontends.ncnn.quantized import BlockFormat, has_int8_weights, scaled
from wgconv.frontends.ncnn.table import Apply, layer, same_batch, with_channels
from wgconv.frontends.ncnn.weights import Weights, columns_of
from wgconv.ir import BOOL, FLOAT, INT32, Constant, Shape, UnsupportedError, Value


@layer("Embed")
def embed(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    size, words, int8 = p.size(0), p.size(1), has_int8_weights(layer, 18)
    table = weights.tagged(columns_of(p.size(3), size), size, integers=int8)
    bias = Value.of(weights.plain(size)) if p.integer(2) else None
    rows = Value.of(scaled(table, weights.plain(1)) if int8 else table)

    def apply(g: Builder, x: Value) -> Value:
        if x.constant and x.dtype == FLOAT:  # MemoryData holds the bits of integers.
            x = g.apply("float_to_bits", x)
        numbers = g.cast(g.reshape(x, (x.shape[0], x.shape[-1])), INT32)
        y = g.gather(rows, 0, g.apply("clip", numbers, 0, words - 1))
        return g.apply("add", y, bias) if bias else y

    return apply


@layer("RotaryEmbed")
def rotary_embed(layer: ParamLayer, weights: Weights) -> Apply:
    interleaved = bool(layer.settings.integer(0))

    def apply(g: Builder, x: Value, cos: Value, sin: Value) -> Value:
        heads = with_channels(g, x)
        _, _, length, size = heads.shape
        for_each_element = cos.shape[-1] == size and not interleaved
        # The tables may have more channels, positions and angles than are used.
        used = {1: range(1), 2: range(length), 3: range(size if for_each_element else size // 2)}
        cos, sin = (g.cut(with_channels(g, table), used) for table in (cos, sin))
        if not for_each_element:
            return g.reshape(rotate(g, heads, cos, sin, interleaved), x.shape)
        first, second = g.split(heads, 3, [size // 2] * 2)
        across = g.apply("mul", g.concat([g.apply("neg", second), first], 3), sin)
        return g.reshape(g.apply("add", g.apply("mul", heads, cos), across), x.shape)

    return apply


def _counts(layer: ParamLayer, least: int) -> tuple[int, int]:
    """How many of its inputs are queries, keys and values, and how many are masks."""
    masks, caches = bool(layer.settings.integer(5)), 2 * bool(layer.settings.integer(7))
    sources = len(layer.inputs) - masks - caches
    if not least <= sources <= 3 or len(layer.outputs) > 1 + caches:
        raise ValueError(
            f"it cannot take {len(layer.inputs)} inputs and give {len(layer.outputs)} outputs"
        )
    return sources, masks


@layer("SDPA", outputs=3)
def scaled_dot_product_attention(layer: ParamLayer, weights: Weights) -> Apply:
    p, (_, masks) = layer.settings, _counts(layer, least=3)
    scale = p.number(6) or None
    p.ignore(18)  # It lets ncnn round the inputs to bytes as it runs.

    def apply(g: Builder, *blobs: Value) -> list[Value]:
        query, key, value = same_batch(g, [with_channels(g, x) for x in blobs[:3]])
        past = [with_channels(g, cache) for cache in blobs[3 + masks :] if cache.size]
        if past:
            key, value = (g.concat(pair, 2) for pair in zip(past, (key, value), strict=True))
        scoring = Scoring(scale, masks=[with_channels(g, x) for x in blobs[3 : 3 + masks]])
        return [attention(g, query, key, value, scoring), key, value]

    return apply


class _Projection(NamedTuple):
    matrix: Constant
    bias: Value
    factors: Value | None
    """For its input."""

    def of(self, g: Builder, x: Value) -> Value:
        return g.dense(
            g.apply("mul", x, self.factors) if self.factors else x, self.matrix, self.bias
        )


def _projections(layer: ParamLayer, weights: Weights, shapes: Sequence[Shape]) -> list[_Projection]:
    """The matrices alternate with their biases, and any scales follow."""
    blocks = BlockFormat.of(layer)
    int8 = not blocks and has_int8_weights(layer, 18)
    matrices, biases = [], []
    for shape in shapes:
        matrices.append(
            blocks.read_integers(weights, *shape)
            if blocks
            else weights.tagged(*shape, integers=int8)
        )
        biases.append(Value.of(weights.plain(shape[0])))
    if int8:
        counts = [rows for rows, _ in shapes[:-1]] + [1]
        matrices = [scaled(x, weights.plain(n)) for x, n in zip(matrices, counts, strict=True)]
    if blocks:
        matrices = [blocks.read_scales(weights, matrix) for matrix in matrices]
    factors = [blocks.read_factors(weights, matrix) if blocks else None for matrix in matrices]
    return list(map(_Projection, matrices, biases, factors))


@layer("MultiHeadAttention", outputs=3)
def multi_head_attention(layer: ParamLayer, weights: Weights) -> Apply:
    p, (sources, masks) = layer.settings, _counts(layer, least=1)
    size, heads = p.size(0), p.size(1, 1)
    features, scale = columns_of(p.size(2), size), p.number(6, columns_of(size, heads) ** -0.5)
    shapes = [(size, features), (size, p.size(3, size)), (size, p.size(4, size)), (features, size)]
    *projections, last = _projections(layer, weights, shapes)

    def apply(g: Builder, *blobs: Value) -> list[Value]:
        query, *pair = (
            projection.of(g, blobs[min(index, sources - 1)])
            for index, projection in enumerate(projections)
        )
        # A cache is (size, length). That of attention to another sequence never grows.
        if past := [g.transpose(x, (0, 2, 1)) for x in blobs[sources + masks :] if x.size]:
            joined = (g.concat(both, 1) for both in zip(past, pair, strict=True))
            pair = past if sources > 1 else list(joined)
        by_head = same_batch(g, [split_heads(g, x, heads) for x in (query, *pair)])
        added = [with_channels(g, mask) for mask in blobs[sources : sources + masks]]
        if any(mask.dtype == BOOL for mask in added):
            raise UnsupportedError("the file does not tell whether its mask is true where it hides")
        mixed = attention(g, by_head[0], by_head[1], by_head[2], Scoring(scale, masks=added))
        return [last.of(g, join_heads(g, mixed)), *(g.transpose(x, (0, 2, 1)) for x in pair)]

    return apply
