"""ONNX operators that draw random numbers.

The host gives each node a new key whenever it runs, and the device makes the numbers from that.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from copy import copy
from functools import partial

import numpy as np
from onnx import TensorProto

from wgconv.builder import Builder
from wgconv.execution.interpreter import Interpreter
from wgconv.execution.steps import EagerStep, Step
from wgconv.frontends.onnx.logic import cast
from wgconv.frontends.onnx.nodes import ScopedNode
from wgconv.frontends.onnx.reader import NodeReader, expansion
from wgconv.frontends.onnx.table import Ints, Operator
from wgconv.ir import INT32, Array, Value
from wgconv.ops.normalize import Softmax
from wgconv.ops.random import Random
from wgconv.ops.scan import Cumulative

Draw = Callable[..., Value]


def random_operator(name: str) -> Callable[[Draw], Draw]:
    """Like `operator`, for a function that takes a key before the node's inputs."""

    def enter(function: Draw) -> Draw:
        expansion(name)(partial(_with_key, Operator(function)))
        return function

    return enter


def _with_key(row: Operator, reader: NodeReader, node: ScopedNode) -> list[Step]:
    key, keyed = reader.fresh_name(node.name), copy(node)
    keyed.inputs, keyed.attributes = (key, *node.inputs), dict(node.attributes)
    if seed := keyed.attributes.pop("seed", None):
        generator = np.random.default_rng(list(struct.pack("<f", seed.f)))
    else:
        (generator,) = reader.generator.spawn(1)
    return [
        node.step([], [key], partial(_next_key, generator), EagerStep),
        *reader.bind(keyed, row),
    ]


def _next_key(generator: np.random.Generator, interpreter: Interpreter) -> Array:
    return generator.integers(1 << 32, size=2, dtype=np.uint32)


@random_operator("RandomUniform")
def uniform(
    g: Builder, key: Value, *, shape: Ints, dtype: int = 0, low: float = 0.0, high: float = 1.0
) -> Value:
    return g.linear(g.add(Random(shape), key), high - low, low)


@random_operator("RandomNormal")
def normal(
    g: Builder, key: Value, *, shape: Ints, dtype: int = 0, mean: float = 0.0, scale: float = 1.0
) -> Value:
    return g.linear(g.add(Random(shape, normal=True), key), scale, mean)


@random_operator("RandomUniformLike")
def uniform_like(
    g: Builder, key: Value, x: Value, *, dtype: int = 0, low: float = 0.0, high: float = 1.0
) -> Value:
    return uniform(g, key, shape=x.shape, low=low, high=high)


@random_operator("RandomNormalLike")
def normal_like(
    g: Builder, key: Value, x: Value, *, dtype: int = 0, mean: float = 0.0, scale: float = 1.0
) -> Value:
    return normal(g, key, shape=x.shape, mean=mean, scale=scale)


@random_operator("Bernoulli")
def bernoulli(g: Builder, key: Value, x: Value, *, dtype: int = TensorProto.FLOAT) -> Value:
    return cast(g, g.apply("less", g.add(Random(x.shape), key), x), to=dtype)


@random_operator("Multinomial")
def multinomial(
    g: Builder, key: Value, logits: Value, *, dtype: int = TensorProto.INT32, sample_size: int = 1
) -> Value:
    """Each sample is the number of classes whose cumulative probability a uniform draw reaches."""
    if len(logits.shape) != 2:
        raise ValueError(f"expected logits of shape (batch, classes), but got {logits.shape}")
    batch, classes = logits.shape
    sums = g.add(Cumulative("sum", 1), g.add(Softmax((1,), False), logits))
    # A division by the last sum, which may fall short of 1, leaves no draw past the last class.
    bounds = g.apply("div", sums, g.cut(sums, {1: range(classes - 1, classes)}))
    draws = g.add(Random((batch, sample_size, 1)), key)
    reached = g.cast(g.apply("less_equal", g.unsqueeze(bounds, [1]), draws), INT32)
    return cast(g, g.reduce("sum", reached, [2], keep=False), to=dtype)
