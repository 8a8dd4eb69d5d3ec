"""MNN's random operators. The host gives each a new key whenever it runs."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wgconv.builder import Builder
from wgconv.execution.steps import EagerStep, Step
from wgconv.frontends.mnn.reader import GraphReader, expansion
from wgconv.frontends.mnn.table import Apply, FileNode, Ints, TableRow, element_type
from wgconv.ir import Value
from wgconv.ops.random import Random


@expansion(RandomUniform=132, RandomNormal=144)
def random(reader: GraphReader, node: FileNode) -> list[Step]:
    seeds = [node.parameters.integer(field) % 2**32 for field in (0, 1)]
    generator = np.random.default_rng(seeds) if any(seeds) else reader.generator.spawn(1)[0]
    key = reader.fresh_name(node.name)
    return [
        node.step(
            [], [key], lambda _: generator.integers(1 << 32, size=2, dtype=np.uint32), EagerStep
        ),
        reader.bind(replace(node, inputs=(key, *node.inputs)), TableRow(node.type, _draw, [1])),
    ]


def _draw(node: FileNode) -> Apply:
    """The two numbers are the ends of the range, or the mean and the deviation."""
    p, normal = node.parameters, node.type == "RandomNormal"
    dtype, low, high = element_type(p.integer(2, 1)), p.number(3), p.number(4, 1)

    def apply(g: Builder, key: Value, shape: Ints) -> Value:
        numbers = g.add(Random(shape, normal=normal), key)
        return g.cast(g.linear(numbers, high if normal else high - low, low), dtype)

    return apply
