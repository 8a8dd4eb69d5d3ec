"""ONNX Range. One of run-time values is padded to a bucket, so its lengths share a few plans."""

from __future__ import annotations

import math
from copy import copy
from typing import Any

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.folding import check_size
from wgconv.builder.masks import positions
from wgconv.builder.padded import Padded, Sizes, bucket, padded
from wgconv.execution.steps import Step
from wgconv.frontends.onnx.nodes import ScopedNode
from wgconv.frontends.onnx.padded_calls import PaddedCall, on_padded
from wgconv.frontends.onnx.reader import NodeReader, expansion
from wgconv.frontends.onnx.table import Operator
from wgconv.ir import INT32, Array, Value


@expansion("Range")
def range_(reader: NodeReader, node: ScopedNode) -> list[Step]:
    parts = copy(node)
    parts.outputs = reader.fresh_name(node.name), reader.fresh_name(node.name)
    return [*reader.bind(parts, _ON_HOST), node.step(parts.outputs, node.outputs, _joined)]


def _numbers_and_count(
    start: Array, limit: Array, delta: Array, *, stash_type: int = 1
) -> list[Array]:
    first, last, step = start.item(), limit.item(), delta.item()
    if step == 0 or not math.isfinite((last - first) / step):
        raise ValueError(f"there is no range from {first} to {last} in steps of {step}")
    whole = start.dtype.kind != "f"
    count = max(0, -((first - last) // step) if whole else math.ceil((last - first) / step))
    check_size((count,))
    numbers = np.zeros(bucket(count), start.dtype)
    numbers[:count] = first + np.arange(count) * step
    return [numbers, np.asarray(count, INT32)]


_ON_HOST = Operator(_numbers_and_count, outputs=2, on_host=True)


@on_padded("Range")
def _up_to_length(
    call: PaddedCall, start: Array, limit: Sizes, delta: Array, **_: Any
) -> list[Value] | None:
    """The positions in a padded tensor have its padding."""
    if start.item() != 0 or delta.item() != 1 or not limit.is_length:
        return None
    return [positions(call.g, limit.length.capacity, dtype=limit.full.dtype), limit.length.count]


def _joined(g: Builder, numbers: Value, count: Value) -> Value | Padded:
    return padded(g, numbers, 0, count)
