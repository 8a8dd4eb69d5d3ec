"""Integers and booleans through whole networks, and nodes with several results."""

from dataclasses import dataclass

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.execution.networks import constant, count_tiles, small_device
from wgconv.builder.builder import Builder
from wgconv.execution.network import Network, Port
from wgconv.ir import FLOAT, INT64, Graph, Op, TensorType, TileRule, Value
from wgconv.ops.elementwise import Elementwise

TABLE = noise(300, 24)


def network(function, dtype=INT64, outputs="y", **options):
    def build(shapes, values):
        graph = Graph({"x": Value(shapes["x"], dtype)})
        results = function(Builder(graph), graph.inputs["x"])
        graph.outputs = results if isinstance(results, dict) else {"y": results}
        return graph

    ports = [Port(name) for name in outputs.split()]
    return Network([Port("x", dtype=dtype)], ports, [], build, **options)


def embedding(g, x):
    g.name = "embedding"
    return g.gather(constant(TABLE), 0, x)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("on_device", [False, True])
def test_integers_are_exact_and_come_in_their_own_types(device, precision, on_device):
    def function(g, x):
        y = g.apply("add", g.transpose(x, (1, 0)), 1)
        return {"y": y, "odd": g.apply("equal", g.apply("remainder", y, 2), 1)}

    x = np.int64([[30521, 123456789, 2**40 + 1], [-(2**62), 0, 7]])
    net = network(function, outputs="y odd", precision=precision, device=device)
    got = net(wgconv.tensor(x, device, narrow=False) if on_device else x)
    assert_close(got["y"], x.T + 1)
    assert_close(got["odd"], x.T % 2 == 0)


def test_an_input_is_converted_only_where_that_loses_nothing(device):
    net = network(lambda g, x: g.apply("add", x, 0), np.dtype("uint16"), device=device)
    for given in ([1, 65535], np.float32([1, 65535]), wgconv.tensor(np.int32([1, 65535]), device)):
        assert_close(net(given), np.uint16([1, 65535]))
    for given, bad in (
        ([1, 65536], "65536"),
        (np.int16([-1]), "-1"),
        ([0.5], "0.5"),
        ([np.nan], "nan"),
    ):
        with pytest.raises(ValueError, match=f"uint16 holds for input 'x', got {bad}"):
            net(given)


def test_out_must_hold_the_result(device):
    net = network(lambda g, x: g.apply("neg", x), device=device)
    assert_close(net([2**40], out=np.zeros(1, np.int64)), np.int64([-(2**40)]))
    with pytest.raises(TypeError, match="holds int64 for out, got int32"):
        net([1], out=np.zeros(1, np.int32))


@pytest.mark.parametrize("way", ["arrays", "tensors", "tiles"])
def test_an_index_out_of_range_raises_and_the_next_call_is_right(device, way):
    device = small_device(1 << 14) if way == "tiles" else device
    net = network(embedding, device=device)

    def call(*indices):
        return net(wgconv.tensor(np.int32(indices), device) if way == "tensors" else indices)

    for _ in range(2):
        with pytest.raises(ValueError, match="layer 'embedding': an index is out of range"):
            call(1, 300)
        assert_close(call(299, -300), TABLE[[299, 0]])


@dataclass(frozen=True)
class NanAndSize(Op):
    """Whether each element is NaN, and its magnitude."""

    def infer(self, x):
        return TensorType(x.shape, np.dtype(bool)), x

    def lower(self, emitter, inputs, outputs):
        for function, output in zip(("isnan", "abs"), outputs, strict=True):
            Elementwise.of(function, FLOAT).emit(emitter, inputs, output)

    def tile(self, shapes, region):
        return TileRule(self, (region,))


@pytest.mark.parametrize("tiled", [False, True])
def test_a_node_may_have_several_results(device, tiled):
    def function(g, x):
        missing, size = g.add_all(NanAndSize(), g.apply("neg", x))
        return {"missing": missing, "filled": g.apply("where", missing, 9, size)}

    x = noise(90, 100)
    x[::7, ::3] = np.nan
    net = network(
        function, FLOAT, "missing filled", device=small_device(1 << 14) if tiled else device
    )
    got, tiles = count_tiles(net, x)
    assert (tiles > 1) == tiled
    assert_close(got["missing"], np.isnan(x))
    assert_close(got["filled"], np.nan_to_num(np.abs(x), nan=9), 0)
