"""ONNX operators that make features for classical models."""

from typing import Literal

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.movement import check_indices
from wgconv.frontends.onnx.table import Floats, Ints, operator
from wgconv.ir import FLOAT, INT32, INT64, Array, UnsupportedError, Value

_ML = "ai.onnx.ml"


@operator("Binarizer", domain=_ML)
def binarizer(g: Builder, x: Value, *, threshold: float = 0.0) -> Value:
    return g.cast(g.apply("greater", g.cast(x, FLOAT), threshold), x.dtype)


@operator("ArrayFeatureExtractor", domain=_ML)
def array_feature_extractor(g: Builder, x: Value, indices: Value) -> Value:
    """A vector gives a matrix of one row."""
    rows = g.reshape(x, (1, x.size)) if len(x.shape) < 2 else x
    return g.gather(rows, len(rows.shape) - 1, g.reshape(indices, (indices.size,)))


@operator("TfIdfVectorizer")
def tf_idf_vectorizer(
    g: Builder,
    x: Value,
    *,
    max_gram_length: int,
    max_skip_count: int,
    min_gram_length: int,
    mode: Literal["TF", "IDF", "TFIDF"],
    ngram_counts: Ints,
    ngram_indexes: Ints,
    pool_int64s: Ints,
    weights: Floats = (),
) -> Value:
    """The pool has all its 1-grams, then all its 2-grams, and so on, from `ngram_counts` on."""
    if len(x.shape) not in (1, 2) or x.dtype.kind != "i":
        raise ValueError(f"expected a vector or a matrix of integers, got {x.type}")
    tokens = g.cast(x if len(x.shape) == 2 else g.unsqueeze(x, [0]), INT64)
    pools = np.split(np.array(pool_int64s, INT64), ngram_counts[1:])
    counts = []
    for length, pool in enumerate(pools, 1):
        wanted = min_gram_length <= length <= max_gram_length
        steps = range(1, (max_skip_count if length > 1 else 0) + 2) if wanted else range(0)
        counts.append(_occurrences(g, tokens, pool.reshape(-1, length), steps))
    found = g.concat(counts, 1)
    if found.shape[1] != len(ngram_indexes) or min(ngram_indexes, default=-1) < 0:
        raise ValueError("expected an index of 0 or more for each n-gram of the pool")
    if len(set(ngram_indexes)) < len(ngram_indexes):
        raise UnsupportedError("n-grams that share an index are not supported")

    check_indices(max(ngram_indexes))
    sources = np.zeros(max(ngram_indexes) + 1, INT64)  # Column 0 of the padded counts is zero.
    sources[list(ngram_indexes)] = np.arange(len(ngram_indexes)) + 1
    y = g.cast(g.apply("min", found, 1) if mode == "IDF" else found, FLOAT)
    y = g.apply("mul", y, Value.literal(weights, FLOAT)) if weights and mode != "TF" else y
    y = g.index_select(g.pad(y, (1,), (0,)), 1, sources)
    return g.reshape(y, (*x.shape[:-1], len(sources)))


def _occurrences(g: Builder, tokens: Value, grams: Array, steps: range) -> Value:
    """How often each row of `tokens` has each row of `grams`, with its items some step apart."""
    (rows, size), (count, length) = tokens.shape, grams.shape
    total = g.expand(Value.literal(0, INT32), (rows, count))
    for step in steps[:size]:
        if (starts := size - step * (length - 1)) <= 0 or not count:
            break
        items = (g.cut(tokens, {1: range(k * step, k * step + starts)}) for k in range(length))
        equal = [
            g.apply("equal", g.unsqueeze(item, [1]), Value.literal(column[:, None]))
            for item, column in zip(items, grams.T, strict=True)
        ]
        matches = g.cast(g.combine("and", equal), INT32)
        total = g.apply("add", total, g.reduce("sum", matches, [2], keep=False))
    return total
