from dataclasses import replace

import numpy as np
import pytest

from tests.compare import assert_close
from tests.ops.rig import AS_GPU, values
from wgconv.builder import Builder
from wgconv.builder.recurrent import RecurrentWeights, recur
from wgconv.execution import kernels
from wgconv.execution.network import Network, Port
from wgconv.ir import Constant, Graph, QuantizedConstant, Value
from wgconv.ops.recurrent import GATES, Cell
from wgconv.passes import optimize
from wgconv.planning.lowering import lower


def quantized(shape, grid, dtype):
    rng, limits = np.random.default_rng(shape), np.iinfo(dtype)
    integers = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    zero = (rng.integers(-9, 9, grid) + (limits.min + limits.max) // 2).astype(dtype)
    scale = rng.uniform(0.001, 0.003, grid).astype("float32")
    return QuantizedConstant.from_integers(*map(Constant.of, (integers, scale, zero)))


def as_floats(weight):
    return Constant.of(weight.array())


def layer(kind, inward, onward):
    """Builds the graph of a layer that runs in both directions."""

    def build(shapes, on_host=None):
        x = Value(shapes["x"])
        graph = Graph({"x": x})
        bias = Value.literal(values(inward.shape[:2]), "float32")
        weights = RecurrentWeights(GATES[kind][::-1], Value.of(inward), Value.of(onward), bias)
        graph.outputs["y"] = recur(Builder(graph), x, Cell(kind), weights, [False, True])[0]
        return graph

    return build


def scheduled(build, shape, device, **target):
    return lower(optimize(build({"x": shape})), replace(kernels.target(device), **target), False)


@pytest.mark.parametrize(
    ("kind", "units", "dtype", "by_row", "precision"),
    [("lstm", 6, "uint8", True, "fp32"), ("gru", 9, "int8", False, "fp16")],
)
def test_quantized_weights_give_what_their_floats_do(kind, units, dtype, by_row, precision, device):
    width = Cell(kind).gates * units
    grid = (2, width if by_row else 1, 1)
    weights = [quantized((2, width, columns), grid, dtype) for columns in (5, units)]
    narrow, wide = (
        Network([Port("x")], [Port("y")], [], layer(kind, *each), precision=how, device=device)
        for each, how in ((weights, precision), (map(as_floats, weights), "fp32"))
    )
    x = values((4, 3, 5))
    assert_close(narrow(x), wide(x), 1e-5 if precision == "fp32" else 2e-3)


def test_quantized_weights_take_under_a_third_of_the_memory(device):
    weights = [quantized((2, 512, 128), (2, 512, 1), "int8")] * 2
    narrow, wide = (
        scheduled(layer("lstm", *each), (4, 1, 128), device).weight_bytes
        for each in (weights, map(as_floats, weights))
    )
    assert 3 * narrow < wide


@pytest.mark.parametrize("units", [64, 512])
def test_a_longer_sequence_has_no_more_launches(units, device):
    weights = (Constant.of(np.zeros((2, 4 * units, columns), "float32")) for columns in (8, units))
    build = layer("lstm", *weights)
    short, long = (scheduled(build, (n, 1, 8), device, **AS_GPU) for n in (20_000, 50_000))
    assert len(long.launches) == len(short.launches)
