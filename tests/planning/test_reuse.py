"""What a new shape need not do again: like blocks, like launches, and bind groups."""

import gc
import weakref
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from onnxruntime.quantization import QuantType, quantize_dynamic

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.onnx.models import assert_agrees, parse, save
from tests.planning.test_lengths import GPU
from wgconv.execution import kernels, program
from wgconv.frontends.onnx.model import read_onnx
from wgconv.ir import Graph, SingleResultOp
from wgconv.passes import optimize
from wgconv.planning.compiled import compile_graph
from wgconv.planning.config import LoweringConfig
from wgconv.runtime.kernels.pipeline import Pipeline

WIDTH = 16

LAYER = """
    normal# = LayerNormalization (x#, gain#)
    q# = MatMul (normal#, wq#)
    k# = MatMul (normal#, wk#)
    present# = Concat <axis = 1> (past#, k#)
    keys# = Transpose <perm = [0, 2, 1]> (present#)
    scores# = MatMul (q#, keys#)
    shares# = Softmax (scores#)
    mixed# = MatMul (shares#, present#)
    projected# = MatMul (mixed#, wo#)
    biased# = Add (projected#, bias#)
    active# = Relu (biased#)
    x@ = Add (active#, x#)
"""


def decoder(layers, layer=LAYER, **own):
    """The text and the weights of a model with a cache. `own` has a list with each layer's."""
    caches = [f", float[1, n, {WIDTH}] past{i}" for i in range(layers)]
    results = [f", float[1, m, {WIDTH}] present{i}" for i in range(layers)]
    body = [layer.replace("#", str(i)).replace("@", str(i + 1)) for i in range(layers)]
    text = (
        f"(float[1, 1, {WIDTH}] x0{''.join(caches)}) "
        f"=> (float[1, 1, {WIDTH}] x{layers}{''.join(results)}) {{{''.join(body)}}}"
    )
    shapes = dict.fromkeys(("wq", "wk", "wo"), (WIDTH, WIDTH)) | {
        "gain": (WIDTH,),
        "bias": (WIDTH,),
    }
    weights = {
        f"{name}{i}": noise(*shape, seed=10 * i + seed) / 2
        for i in range(layers)
        for seed, (name, shape) in enumerate(shapes.items())
    }
    return text, weights | {f"{name}{i}": x for name in own for i, x in enumerate(own[name])}


def inputs(layers, length):
    return [noise(1, 1, WIDTH), *(noise(1, length, WIDTH, seed=i) for i in range(layers))]


def saved(folder, layers, quantized=None, layer=LAYER, **own):
    text, weights = decoder(layers, layer, **own)
    path = save(folder, text, **weights)
    if quantized:
        quantize_dynamic(path, path, weight_type=quantized)
    return path


@pytest.fixture
def work(monkeypatch):
    """Counts of the nodes that are built, the operators that are lowered, and the bind groups."""
    counts = Counter()

    def count(owner, method, name):
        real = getattr(owner, method)
        monkeypatch.setattr(owner, method, lambda *a, **k: counts.update([name]) or real(*a, **k))

    count(Graph, "add_node", "built")
    count(SingleResultOp, "lower", "lowered")
    count(Pipeline, "dispatch", "bound")
    return counts


def traced(path, layers, length=5):
    model = read_onnx(path)
    shapes = {p.name: x.shape for p, x in zip(model.inputs, inputs(layers, length), strict=True)}
    return lambda: model.program(shapes, {})


@pytest.mark.parametrize("quantized", [None, QuantType.QInt8, QuantType.QUInt8])
def test_further_like_layers_build_no_further_nodes(tmp_path, work, quantized):
    built = []
    for layers in (4, 8):
        trace = traced(saved(tmp_path, layers, quantized), layers)
        work.clear()
        trace()
        built.append(work["built"])
    assert 0 < built[0] == built[1]


@pytest.mark.parametrize("quantized", [None, QuantType.QInt8])
def test_blocks_give_the_launches_and_weights_of_their_steps(
    device, tmp_path, monkeypatch, quantized
):
    trace = traced(saved(tmp_path, 4, quantized), 4)

    def launches():
        config = LoweringConfig(replace(kernels.target(device), **GPU), False)
        (schedule,) = compile_graph(trace(), config).schedules
        return [
            (
                (each.shader, each.groups, each.push, each.constants, each.defines),
                [x.constant and x.constant.constant.array().tobytes() for x in each.allocations],
            )
            for each in schedule.launches
        ]

    outlined = launches()
    monkeypatch.setattr(program, "outline", lambda steps, *_: steps)
    assert outlined == launches()


def test_blocks_share_work_on_a_mask_with_a_layer_that_is_no_block(tmp_path):
    layer = LAYER.replace("Relu (biased#)", "Add (biased#, shift#)")
    layer = "peak# = ReduceMax (x0)  shift# = Mul (peak#, two)" + layer
    text, weights = decoder(5, layer)
    graph = traced(save(tmp_path, text, **weights, two=np.float32(2)), 5)()
    assert sum("shift" in node.name for node in optimize(graph).nodes) == 1


def test_a_token_lowers_and_binds_only_what_sees_the_cache(device, tmp_path, work):
    counts = []
    for layers in (4, 8):
        model = wgconv.load(path := saved(tmp_path, layers), device=device)
        for length in (40, 41, 42, 43):
            work.clear()
            before = device.stats.dispatches
            assert_agrees(model, path, *inputs(layers, length))
        assert 0 < work["bound"] <= (device.stats.dispatches - before) / 2
        counts.append(work["lowered"])
    assert 0 < counts[0] == counts[1]


def test_earlier_lengths_stay_right_after_later_ones_took_over_their_calls(device, tmp_path):
    model = wgconv.load(path := saved(tmp_path, 4), device=device)
    for length in (0, 8, 9, 10, 8, 30, 9, 0):
        assert_agrees(model, path, *inputs(4, length))


@pytest.mark.parametrize(
    ("step", "values"),
    [
        ("active# = Pow (biased#, own#)", np.float32([2, 3, 1, 2])),  # A pass reads it.
        ("active# = CumSum (biased#, own#)", np.int64([2, 1, 2, 0])),  # Tracing does.
        ("active# = Mul (biased#, own#)", np.float32([[0] * WIDTH] * 3 + [[0] * 15 + [1]])),
    ],
)
def test_each_block_goes_by_its_own_constants(device, tmp_path, step, values):
    layer = LAYER.replace("active# = Relu (biased#)", step)
    path = saved(tmp_path, 4, layer=layer, own=list(values))
    assert_agrees(wgconv.load(path, device=device), path, *inputs(4, 3))


def test_a_block_that_reads_its_weights_leaves_no_cycle(device, tmp_path):
    layer = LAYER.replace("Relu (biased#)", "CumSum (biased#, own#)")
    model = wgconv.load(saved(tmp_path, 4, layer=layer, own=np.int64([2, 1, 2, 0])), device=device)
    gc.disable()
    try:
        model(*inputs(4, 3))
        watch = weakref.ref(model)
        del model
        assert watch() is None
    finally:
        gc.enable()


def test_a_misfit_inside_a_block_names_its_own_node(device, tmp_path):
    text, weights = decoder(4)
    model = wgconv.load(parse(text.replace(f"[1, n, {WIDTH}]", "[1, n, w]"), **weights))
    given = inputs(4, 3)
    given[3] = noise(1, 3, WIDTH + 1)
    with pytest.raises(ValueError, match="Concat node giving 'present2'"):
        model(*given)


def test_like_operators_report_their_own_failures(device):
    text = """(float[4] x, int64[2] i, int64[2] j) => (float[2] a, float[2] b) {
        a = Gather (x, i)
        b = Gather (x, j)
    }"""
    model, x, valid = wgconv.load(parse(text), device=device), noise(4), np.int64([3, 1])
    assert_close(model(x, valid, valid)["b"], x[valid])
    with pytest.raises(ValueError, match="layer 'b'"):
        model(x, valid, valid + 9)
