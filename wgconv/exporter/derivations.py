"""Weights that the player computes from others at load, so that they need not be downloaded."""

from __future__ import annotations

import math
from collections.abc import Callable, Container
from typing import NamedTuple, cast

import numpy as np

from wgconv.ir import FLOAT, HALF, Constant, DType, Graph, Layout, Operand, Target, Value
from wgconv.ops.conv.weights import pair_scales, scaled_pairs
from wgconv.ops.matmul import MatMul
from wgconv.ops.movement import Reshape
from wgconv.planning.lowering import lower
from wgconv.planning.schedule import Allocation, Launch, Schedule, StoredConstant
from wgconv.rounding import ceil_div

_PAIRING_THREADS = 64


class Derivation(NamedTuple):
    source: StoredConstant
    schedule: Schedule
    """From the source to the wanted weights."""


def find_derivation(
    wanted: StoredConstant, downloaded: Container[StoredConstant], floats: DType, target: Target
) -> Derivation | None:
    """`floats` is the type in which the export holds weights."""
    constant = wanted.constant
    if constant.make is scaled_pairs:
        return _paired(cast(Constant, constant.arguments[0]))
    if wanted.dtype != FLOAT or wanted in downloaded:
        return None
    if constant.make is np.matmul:  # Such are Winograd's.
        left, right = cast(tuple[Constant, Constant], constant.arguments)
        factor = StoredConstant(right, floats)
        return _lowered(factor, target, lambda g, x: g.add(MatMul(), Value.of(left), x))
    if (halves := StoredConstant(constant, HALF)) in downloaded:
        return _lowered(halves, target, lambda g, x: g.add(Reshape((x.size,)), x))
    return None


def _lowered(
    source: StoredConstant, target: Target, function: Callable[[Graph, Value], Value]
) -> Derivation:
    graph = Graph({"source": Value(source.constant.shape)})
    graph.outputs["result"] = function(graph, graph.inputs["source"])
    return Derivation(source, lower(graph, target, half=False, stored=[source.dtype]))


def _paired(matrices: Constant) -> Derivation:
    rows, columns = matrices.shape[0], math.prod(matrices.shape[1:])
    source, result = (Allocation(rows * columns * HALF.itemsize) for _ in range(2))
    scales = Allocation(columns * FLOAT.itemsize, StoredConstant(pair_scales(matrices), FLOAT))
    launch = Launch(
        layer="",
        operator="",
        shader="pair_weights",
        allocations=(result, source, scales),
        groups=(ceil_div(columns // 4, _PAIRING_THREADS), rows // 2, 1),
        push={"quads": columns // 4},
        constants={},
        defines={},
        flops=0,
        repeats=1,
    )
    read, written = (
        Operand(one, matrices.shape, Layout.ROW_MAJOR, HALF) for one in (source, result)
    )
    return Derivation(StoredConstant(matrices, HALF), Schedule([launch], [read], [written]))
