"""A text encoder's kernels, which must not depend on the length of the text."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import quantize_dynamic

from tests.compare import noise
from tests.frontends.onnx.models import parse
from tools.benchmark.quantized import quantize_weights
from wgconv.execution import kernels
from wgconv.execution.program import Program
from wgconv.frontends.onnx.model import read_onnx
from wgconv.planning.compiled import compile_graph
from wgconv.planning.config import LoweringConfig

LAYER = """(float[1, n, 384] x, float[1, 1, 1, n] mask) => (float[1, n, 384] y) {
    q = MatMul (x, wq)
    k = MatMul (x, wk)
    v = MatMul (x, wv)
    q4 = Reshape (q, heads)
    k4 = Reshape (k, heads)
    v4 = Reshape (v, heads)
    queries = Transpose <perm = [0, 2, 1, 3]> (q4)
    keys = Transpose <perm = [0, 2, 3, 1]> (k4)
    values = Transpose <perm = [0, 2, 1, 3]> (v4)
    scores = MatMul (queries, keys)
    masked = Add (scores, mask)
    weights = Softmax (masked)
    mixed = MatMul (weights, values)
    by_token = Transpose <perm = [0, 2, 1, 3]> (mixed)
    joined = Reshape (by_token, tokens)
    projected = MatMul (joined, wo)
    residual = Add (projected, x)
    normal = LayerNormalization (residual, scale)
    wide = MatMul (normal, up)
    active = Relu (wide)
    y = MatMul (active, down)
}"""

GPU = {"cpu": False, "compute_units": 132, "max_loop_iterations": None, "subgroup_size": 32}


@pytest.fixture(scope="module", params=["fp32", "dynamic", "weights only"])
def layer(request, tmp_path_factory):
    weights = {name: noise(384, 384) for name in ("wq", "wk", "wv", "wo")}
    weights |= {"up": noise(384, 1536), "down": noise(1536, 384), "scale": noise(384)}
    sizes = {"heads": np.int64([1, -1, 12, 32]), "tokens": np.int64([1, -1, 384])}
    proto = parse(LAYER, **weights, **sizes)
    if request.param == "dynamic":
        quantize_dynamic(proto, path := tmp_path_factory.mktemp("dynamic") / "layer.onnx")
        proto = onnx.load(path)
    elif request.param == "weights only":
        quantize_weights(proto)
    model = read_onnx(proto.SerializeToString())
    return Program("layer", model.inputs, model.outputs, model.steps, model.constants)


@pytest.mark.parametrize(
    ("half", "adapter"),
    [
        (False, {}),
        (False, GPU),
        (True, {**GPU, "matrix_shape": None}),
        (True, {**GPU, "matrix_shape": (16, 16, 16)}),
    ],
)
def test_every_length_up_to_512_takes_the_same_kernels(device, layer, half, adapter):
    config = LoweringConfig(replace(kernels.target(device, half), open_sizes=True, **adapter), half)
    assert_same_kernels(lambda n: layer({"x": (1, n, 384), "mask": (1, 1, 1, n)}, {}), config)


def test_a_quantised_embedding_takes_the_same_kernels_at_every_length(device):
    text = """(int64[1, n] ids) => (float[1, n, 384] y) {
        codes = Gather (table, ids)
        y = DequantizeLinear (codes, scale)
    }"""
    proto = parse(text, table=np.ones((9, 384), np.uint8), scale=np.float32(0.1))
    embedding = read_onnx(proto.SerializeToString()).program
    config = LoweringConfig(replace(kernels.target(device), open_sizes=True, **GPU), False)
    assert_same_kernels(lambda n: embedding({"ids": (1, n)}, {}), config)


def assert_same_kernels(graph_at, config):
    def variants(length):
        (schedule,) = compile_graph(graph_at(length), config).schedules
        return {str((each.shader, each.defines, each.constants)) for each in schedule.launches}

    first = variants(8)
    for length in (1, 2, 3, 9, 33, 64, 127, 200, 256, 300, 511, 512):
        assert variants(length) == first, length
