"""Whole models, quantised by onnxruntime's tools in each of their forms."""

from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.onnx.models import parse, save
from tests.ops import rig
from tests.ops.test_quantized import integers, small_byte_matrices
from tests.ops.test_two_halves import two_halves
from tools.benchmark.quantized import quantize_weights
from wgconv.execution import kernels
from wgconv.runtime import default_device, tensor_core_device

slow = pytest.mark.slow


def scaled(*shape, inputs):
    return noise(*shape) / np.float32(inputs**0.5)


CONVOLUTIONS = (
    """(float[n, 3, 12, 12] x) => (float[n, 10] y) {
        a = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(x, stem, bias)
        b = Relu(a)
        left, right = Split<axis = 1, num_outputs = 2>(b)
        joined = Concat<axis = 1>(right, left)
        pooled = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(joined)
        c = Conv<pads = [1, 1, 1, 1], group = 64>(pooled, depthwise)
        d = Conv<pads = [1, 1, 1, 1]>(c, dense, bias)
        e = Add(d, b)
        f = GlobalAveragePool(e)
        g = Flatten(f)
        y = Gemm<transB = 1>(g, head)
    }""",
    {
        "stem": scaled(64, 3, 3, 3, inputs=27),
        "bias": noise(64),
        "depthwise": scaled(64, 1, 3, 3, inputs=9),
        "dense": scaled(64, 64, 3, 3, inputs=576),
        "head": scaled(10, 64, inputs=64),
    },
    noise(2, 3, 12, 12),
)
VOLUMES = (
    """(float[n, 3, 5, 6, 6] x) => (float[n, 64, 3, 6, 6] y) {
        a = Conv<pads = [1, 1, 1, 1, 1, 1], strides = [2, 1, 1]>(x, first, bias)
        y = Conv<pads = [2, 1, 1, 0, 1, 1], group = 2>(a, second)
    }""",
    {
        "first": scaled(64, 3, 3, 3, 3, inputs=81),
        "bias": noise(64),
        "second": scaled(64, 32, 3, 3, 3, inputs=864),
    },
    noise(2, 3, 5, 6, 6) + 1,
)
PRODUCTS = (
    """(int64[n, 7] x) => (float[n, 7, 128] y) {
        a = Gather(table, x)
        n = LayerNormalization(a, gain)
        t = Transpose<perm = [1, 0, 2]>(n)
        u = Transpose<perm = [1, 0, 2]>(t)
        b = MatMul(u, up)
        c = Add(b, bias)
        d = Sigmoid(c)
        e = MatMul(d, down)
        y = Add(e, a)
    }""",
    {
        "table": noise(50, 128),
        "gain": noise(128),
        "up": scaled(128, 256, inputs=128),
        "bias": noise(256),
        "down": scaled(256, 128, inputs=256),
    },
    np.int64([[3, 49, 0, 7, 7, 21, 30], [1, 2, 3, 5, 8, 13, 21]]),
)


def static(form, activations=QuantType.QUInt8, weights=QuantType.QUInt8, **options):
    def quantize(source, target, x):
        class Samples(quantization.CalibrationDataReader):
            feeds = iter([{"x": x}])

            def get_next(self):
                return next(self.feeds, None)

        quantization.quantize_static(
            source,
            target,
            Samples(),
            form,
            activation_type=activations,
            weight_type=weights,
            **options,
        )

    return quantize


def dynamic(source, target, x):
    quantization.quantize_dynamic(source, target, weight_type=QuantType.QUInt8, per_channel=True)


def quantized(folder, network, quantize):
    text, weights, x = network
    path = folder / "quantized.onnx"
    quantize(save(folder, text, 21, **weights), path, x)
    return path, x


def as_written(path, feeds):
    """Optimised, onnxruntime multiplies bytes with instructions that saturate on some CPUs."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"]).run(None, feeds)


def layer_counts(model, x):
    return {name: total.layers for name, total in model.profile(x).totals().items()}


QDQ = static(QuantFormat.QDQ, QuantType.QInt8, QuantType.QInt8, per_channel=True)
MODELS = [
    pytest.param(CONVOLUTIONS, QDQ, id="convolutions, QDQ"),
    pytest.param(PRODUCTS, dynamic, id="products, dynamic"),
    pytest.param(PRODUCTS, QDQ, id="products, QDQ", marks=slow),
    pytest.param(CONVOLUTIONS, dynamic, id="convolutions, dynamic", marks=slow),
    pytest.param(
        CONVOLUTIONS, static(QuantFormat.QOperator), id="convolutions, QOperator", marks=slow
    ),
    pytest.param(VOLUMES, QDQ, id="volumes, QDQ"),
    pytest.param(VOLUMES, static(QuantFormat.QOperator), id="volumes, QOperator", marks=slow),
    pytest.param(PRODUCTS, static(QuantFormat.QOperator), id="products, QOperator", marks=slow),
    pytest.param(
        CONVOLUTIONS,
        static(QuantFormat.QDQ, QuantType.QUInt16),
        id="16-bit activations",
        marks=slow,
    ),
    pytest.param(
        CONVOLUTIONS,
        static(QuantFormat.QDQ, weights=QuantType.QInt4),
        id="4-bit weights",
        marks=slow,
    ),
]


@pytest.mark.parametrize("precision", ["fp32", pytest.param("fp16", marks=slow)])
@pytest.mark.parametrize(("network", "quantize"), MODELS)
def test_a_quantised_model_agrees_with_onnxruntime(device, tmp_path, network, quantize, precision):
    path, x = quantized(tmp_path, network, quantize)
    model = wgconv.load(path, device=device, precision=precision)
    (wanted,) = as_written(path, {"x": x})
    one_step = np.ptp(wanted) / 255 / np.abs(wanted).max()
    stored_rounding = 2**-11 if precision == "fp16" else 0
    assert_close(model(x), wanted, 1.01 * one_step + stored_rounding)
    operators = model.profile(x).totals().keys()
    assert bool({"IntegerConv", "DynamicConv"} & operators) != ("NarrowConv" in operators)


@slow
@pytest.mark.parametrize(("network", "quantize"), MODELS)
def test_a_browser_gets_under_a_third_of_the_floats_bytes(tmp_path, network, quantize):
    path, x = quantized(tmp_path, network, quantize)
    wgconv.export(wgconv.load(path), tmp_path / "web", shapes={"x": x.shape})
    stored = sum(file.stat().st_size for file in (tmp_path / "web").glob("*.bin"))
    assert 0 < 3 * stored < sum(array.nbytes for array in network[1].values())


@slow
def test_measuring_a_range_stays_within_a_browsers_shared_memory(tmp_path):
    text = """(float[n, 8, 9, 9] x) => (float[n, 8, 1, 1] y) {
        a = Conv<group = 8>(x, tall)
        y = Conv(a, last)
    }"""
    weights = {"tall": noise(8, 1, 9, 9), "last": noise(8, 8, 1, 1)}
    path, x = quantized(tmp_path, (text, weights, noise(1, 8, 9, 9)), dynamic)
    wgconv.export(wgconv.load(path), tmp_path / "web", shapes={"x": x.shape})
    assert (tmp_path / "web" / "model.json").exists()


@slow
def test_convolutions_write_their_bytes_straight_into_a_concatenation(device, tmp_path):
    text = """(float[n, 3, 6, 5] x) => (float[n, 4, 6, 5] y) {
        a = Conv(x, narrow)
        b = Conv<pads = [1, 1, 1, 1]>(x, wide)
        c = Concat<axis = 1>(a, b)
        y = Conv(c, last)
    }"""
    weights = {"narrow": noise(4, 3, 1, 1), "wide": noise(8, 3, 3, 3), "last": noise(4, 12, 1, 1)}
    path, x = quantized(tmp_path, (text, weights, noise(2, 3, 6, 5)), QDQ)
    model, (wanted,) = wgconv.load(path, device=device), as_written(path, {"x": x})
    assert_close(model(x), wanted, 1e-6)
    assert "Concat" not in model.profile(x).totals()


def steps_off_by_layer(path, feeds, device):
    """For each quantised tensor, how far it is from onnxruntime's when both start from theirs."""
    model = onnx.load(path)
    graph = model.graph
    names = [node.output[0] for node in graph.node if node.op_type == "QuantizeLinear"]
    graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    theirs = dict(
        zip(names, as_written(model.SerializeToString(), feeds)[-len(names) :], strict=True)
    )
    given = {f"{name} given": array for name, array in theirs.items()}
    for name, array in given.items():
        kind = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        graph.input.append(onnx.helper.make_tensor_value_info(name, kind, array.shape))
    for node in graph.node:
        if node.input[0] in theirs:
            node.input[0] += " given"
    ours = wgconv.load(model, device=device)(feeds | given)
    return {name: np.abs(ours[name].astype(int) - theirs[name]) for name in names}


@slow
@pytest.mark.parametrize("network", [CONVOLUTIONS, PRODUCTS], ids=["convolutions", "products"])
def test_each_layer_is_within_one_step_and_nearly_always_equal(device, tmp_path, network):
    path, x = quantized(tmp_path, network, QDQ)
    layers = steps_off_by_layer(path, {"x": x}, device)
    assert len(layers) > 5
    for name, steps in layers.items():
        assert steps.max() <= 1 and steps.mean() < 0.002, name


@pytest.fixture
def as_gpu(monkeypatch):
    """Plans are made as for a GPU, whatever the adapter."""
    target = kernels.target
    monkeypatch.setattr(kernels, "target", lambda *a, **k: replace(target(*a, **k), **rig.AS_GPU))


@slow
def test_a_dynamic_layer_measures_the_input_of_the_next(device, tmp_path, as_gpu):
    path, x = quantized(tmp_path, CONVOLUTIONS, dynamic)
    model = wgconv.load(path, device=device)
    for each in (x, x / 3):  # The second's ranges are the smaller, so the first's must be cleared.
        (wanted,) = as_written(path, {"x": each})
        assert_close(model(each), wanted, 1 / 255)
    counts = layer_counts(model, x)
    assert (counts["DynamicConv"], counts["ValueRange"], counts["Clear"]) == (4, 1, 1)


SIBLINGS = (
    """(float[n, 5, 64] x) => (float[n, 5, 64] y) {
        a = MatMul(x, first)
        b = MatMul(x, second)
        c = Add(a, bias)
        keys = Transpose<perm = [0, 2, 1]>(b)
        scores = MatMul(c, keys)
        shares = Softmax(scores)
        y = MatMul(shares, x)
    }""",
    {"first": scaled(64, 32, inputs=64), "second": noise(32, 64).T / 20, "bias": noise(32)},
    noise(2, 5, 64),
)


def attention(tokens):
    """Its 18 channels put the borders between Q, K and V inside vectors."""
    text = """(float[n, t, 20] x) => (float[n, t, 20] y)
    <int64[4] heads = {0, 0, 3, 6}, int64[3] joined = {0, 0, 18}> {
        q = MatMul(x, wq)  q0 = Add(q, bq)  q1 = Reshape(q0, heads)
        k = MatMul(x, wk)  k0 = Add(k, bk)  k1 = Reshape(k0, heads)
        v = MatMul(x, wv)  v0 = Add(v, bv)  v1 = Reshape(v0, heads)
        q2 = Transpose<perm = [0, 2, 1, 3]>(q1)
        k2 = Transpose<perm = [0, 2, 3, 1]>(k1)
        v2 = Transpose<perm = [0, 2, 1, 3]>(v1)
        scores = MatMul(q2, k2)  shares = Softmax(scores)  m = MatMul(shares, v2)
        m1 = Transpose<perm = [0, 2, 1, 3]>(m)  m2 = Reshape(m1, joined)
        y = MatMul(m2, wo)
    }"""
    weights = dict(zip(("wq", "wk", "wv"), scaled(3, 20, 18, inputs=40), strict=True))
    weights["wo"] = scaled(18, 20, inputs=40)
    biases = dict(zip(("bq", "bk", "bv"), noise(3, 18) / 4, strict=True))
    return text, weights | biases, noise(2, tokens, 20)


def assert_nearly_all_equal(actual, wanted):
    """Of results that were quantised. Shares that were not rounded would move most by a step."""
    steps = np.abs(actual - wanted) / (np.ptp(wanted) / 255)
    assert steps.max() < 1.5 and steps.mean() < 0.02


@pytest.mark.parametrize(
    ("form", "tokens"),
    [
        (QuantFormat.QDQ, 7),
        pytest.param(QuantFormat.QDQ, 64, marks=slow),
        pytest.param(QuantFormat.QOperator, 1, marks=slow),
        pytest.param(QuantFormat.QOperator, 33, marks=slow),
    ],
)
def test_quantised_attention_on_few_keys_takes_the_float_ones_layers(
    device, tmp_path, form, tokens
):
    path, x = quantized(tmp_path, attention(tokens), static(form))
    model = wgconv.load(path, device=device)
    assert_nearly_all_equal(model(x), *as_written(path, {"x": x}))
    counts = layer_counts(model, x)
    assert (counts["IntegerConv"], counts["Attention"]) == (2, 1)


@slow
@pytest.mark.parametrize("tokens", [65, 3], ids=["tiles", "dot products"])
@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator])
def test_quantised_attention_on_many_keys_copies_no_head(
    device, tmp_path, monkeypatch, form, tokens
):
    if tokens == 3:
        monkeypatch.setattr("wgconv.passes.attention_fusion.BLOCK_KEYS", 2)
    path, x = quantized(tmp_path, attention(tokens), static(form))
    model = wgconv.load(path, device=device)
    assert_nearly_all_equal(model(x), *as_written(path, {"x": x}))
    counts = layer_counts(model, x)
    counts.pop("Convert", 0)  # It pads the last product's 18 inputs.
    assert counts == {"Elementwise": 2, "IntegerConv": 2, "MatMul": 2, "Softmax": 1}


@slow
def test_quantised_attention_reads_slices_of_one_product_where_they_start(device, tmp_path):
    text = """(float[n, t, 24] x) => (float[n, 4, t, 6] y) <int64[4] heads = {0, 0, 12, 6}> {
        a = MatMul(x, w)  b = Reshape(a, heads)  c = Transpose<perm = [0, 2, 1, 3]>(b)
        q, k, v = Split<axis = 1, num_outputs = 3>(c)
        keys = Transpose<perm = [0, 1, 3, 2]>(k)
        scores = MatMul(q, keys)  shares = Softmax(scores)  y = MatMul(shares, v)
    }"""
    path, x = quantized(tmp_path, (text, {"w": scaled(24, 72, inputs=48)}, noise(2, 70, 24)), QDQ)
    assert_nearly_all_equal(wgconv.load(path, device=device)(x), *as_written(path, {"x": x}))


@slow
@pytest.mark.parametrize(("count", "layers"), [(2, 1), (3, 1), (4, 4)])
def test_up_to_three_products_with_their_own_scales_are_one_layer(device, tmp_path, count, layers):
    names = "abcd"[:count]
    products = " ".join(f"{name} = MatMul(x, w{name})" for name in names)
    joining = f"y = Concat<axis = 1>({', '.join(names)})"
    text = f"(float[n, 16] x) => (float[n, m] y) {{ {products} {joining} }}"
    weights = {f"w{name}": each for name, each in zip(names, noise(count, 16, 32), strict=True)}
    only_products = static(QuantFormat.QDQ, op_types_to_quantize=["MatMul"])
    path, x = quantized(tmp_path, (text, weights, noise(600, 16)), only_products)
    model, (wanted,) = wgconv.load(path, device=device), as_written(path, {"x": x})
    assert_nearly_all_equal(model(x), wanted)
    assert layer_counts(model, x)["IntegerConv"] == layers
    assert_nearly_all_equal(wgconv.load(path, device=device, memory_budget=150_000)(x), wanted)


def weights_only(source, target, x):
    model = onnx.load(source)
    quantize_weights(model)
    onnx.save(model, target)


@pytest.mark.parametrize("quantize", [weights_only, pytest.param(dynamic, marks=slow)])
def test_quantised_products_of_one_value_are_one_layer(device, tmp_path, quantize):
    path, x = quantized(tmp_path, SIBLINGS, quantize)
    model = wgconv.load(path, device=device)
    assert_close(model(x), *as_written(path, {"x": x}), 1e-5)
    assert sum("Conv" in row.operator for row in model.profile(x)) == 1


def test_a_convolution_of_three_axes_multiplies_bytes(device, tmp_path):
    path, x = quantized(tmp_path, VOLUMES, QDQ)
    assert layer_counts(wgconv.load(path, device=device), x)["IntegerConv"] == 2


@slow
@pytest.mark.parametrize("quantize", [QDQ, dynamic], ids=["QDQ", "dynamic"])
def test_a_large_first_call_takes_a_quantised_model_to_tensor_cores(
    tmp_path, monkeypatch, quantize
):
    dawn, target = tensor_core_device(), kernels.target
    if dawn is None or dawn is default_device():
        pytest.skip("needs Dawn as a second engine, with matrices")
    path, x = quantized(tmp_path, CONVOLUTIONS, quantize)
    wanted = wgconv.load(path)(x)
    small = [small_byte_matrices(dawn)]
    monkeypatch.setattr("wgconv.ops.quantized.integer._ranked_products", lambda *_: small)
    monkeypatch.setattr(
        kernels, "target", lambda *a: replace(target(*a), cpu=False, compute_units=1)
    )
    monkeypatch.setattr("wgconv.execution.engine_choice._LEAST_OF_BYTES", 2_000_000)

    model, before = wgconv.load(path), dawn.stats.dispatches
    with pytest.raises(ValueError, match="shape"):
        model(x[0])
    assert_close(model(x), wanted, 1e-6)
    assert (after := dawn.stats.dispatches) > before
    model(x[:1])
    assert dawn.stats.dispatches > after


@slow
@pytest.mark.parametrize("network", [CONVOLUTIONS, PRODUCTS], ids=["convolutions", "products"])
@pytest.mark.parametrize(("least", "moves"), [(500_000, True), (5_000_000, False)])
def test_only_a_large_call_takes_narrow_weights_to_tensor_cores(
    tmp_path, monkeypatch, network, least, moves
):
    dawn, target = tensor_core_device(), kernels.target
    if dawn is None or dawn is default_device():
        pytest.skip("needs Dawn as a second engine, with matrices")
    text, weights, x = network
    quantize_weights(proto := onnx.load(save(tmp_path, text, 21, **weights)))
    wanted = wgconv.load(proto)(x)
    as_gpu = {"cpu": False, "compute_units": 1, "subnormal_halves": True}
    monkeypatch.setattr(kernels, "target", lambda *a: replace(target(*a), **as_gpu))
    monkeypatch.setattr("wgconv.execution.engine_choice._LEAST_OF_FLOATS", least)
    if moves:  # Layers this small would not take tensor cores by the rule.
        monkeypatch.setattr("wgconv.ops.quantized.narrow._ranked", lambda *_: [two_halves(dawn)])
    before = dawn.stats.dispatches
    assert_close(wgconv.load(proto)(x), wanted, 2**-15)
    assert (dawn.stats.dispatches > before) == moves


@pytest.mark.parametrize("case", ["small", "floats", "a tensor", "a device"])
def test_other_calls_stay_on_the_default_engine(tmp_path, monkeypatch, case):
    target = kernels.target
    monkeypatch.setattr(
        kernels, "target", lambda *a: replace(target(*a), cpu=False, compute_units=1)
    )
    monkeypatch.setattr("wgconv.execution.engine_choice._LEAST_OF_BYTES", 8)
    monkeypatch.setattr("wgconv.execution.engine_choice._LEAST_OF_FLOATS", 8)
    monkeypatch.setattr("wgconv.execution.engine_choice.tensor_core_device", pytest.fail)
    rounding = "Identity(x)" if case == "floats" else "DequantizeLinear(q, step)"
    text = f"""(float[n, 2] x) => (float[n, 2] y) {{
        q = QuantizeLinear(x, step)  r = {rounding}  y = MatMul(r, w)
    }}"""
    path = save(tmp_path, text, 21, step=np.float32(1), w=np.eye(2, dtype="f4"))
    x = np.ones((1 if case == "small" else 2, 2), "f4")
    model = wgconv.load(path, device=default_device() if case == "a device" else None)
    assert_close(np.asarray(model(wgconv.tensor(x) if case == "a tensor" else x)), x, 0)


@slow
@pytest.mark.parametrize("quantize", [QDQ, dynamic], ids=["QDQ", "dynamic"])
def test_a_quantised_model_gives_the_same_in_tiles(device, tmp_path, quantize):
    path, x = quantized(tmp_path, CONVOLUTIONS, quantize)
    x, tiles = np.concatenate([x] * 20), []
    small = wgconv.load(path, device=device, memory_budget=150_000)
    y = small(x, progress=lambda done, total: tiles.append(total))
    assert tiles[-1] > 1
    assert_close(y, wgconv.load(path, device=device)(x), 0)


@pytest.mark.parametrize(
    "x",
    [
        noise(3, 5, 31, 21),
        pytest.param(np.abs(noise(7)) + 1, marks=slow),
        pytest.param(np.zeros((2, 2), np.float32), marks=slow),
    ],
    ids=["many workgroups", "positive", "zeros"],
)
def test_dynamic_quantisation_is_onnxruntimes_to_the_bit(device, x):
    shape = list(x.shape)
    model = parse(
        f"(float{shape} x) => (uint8{shape} y, float scale, uint8 zero)"
        "{ y, scale, zero = DynamicQuantizeLinear(x) }"
    ).SerializeToString()
    got = wgconv.load(model, device=device)(x)
    for ours, theirs in zip(got.values(), as_written(model, {"x": x}), strict=True):
        assert_close(ours, theirs, 0)


@pytest.mark.parametrize(
    ("floats", "zero"), [("wider", "own"), ("x", "other")], ids=["tensor", "zero point"]
)
def test_a_dynamic_scale_may_go_with_another_tensor_or_zero_point(device, floats, zero):
    model = parse(
        f"""(float[1, 4, 3, 5] x) => (float[1, 4, 3, 5] y) {{
            wider = Sub(x, shift)
            a, scale, own = DynamicQuantizeLinear(x)
            b, unused, other = DynamicQuantizeLinear(wider)
            q = QuantizeLinear({floats}, scale, {zero})
            sums = ConvInteger<group = 4>(q, w, {zero})
            real = Cast<to = 1>(sums)
            y = Mul(real, scale)
        }}""",
        w=integers((4, 1, 1, 1), "uint8"),
        shift=np.float32(1),
    ).SerializeToString()
    x = noise(1, 4, 3, 5)
    assert_close(wgconv.load(model, device=device)(x), *as_written(model, {"x": x}), 1e-6)


@slow
@pytest.mark.parametrize("nan", [np.nan, -np.nan])
def test_a_nan_passes_through_dynamic_layers(device, tmp_path, nan):
    path, x = quantized(tmp_path, CONVOLUTIONS, dynamic)
    x = x.copy()
    x[0, 0, 0, 0] = nan
    assert np.isnan(wgconv.load(path, device=device)(x)).all()


@slow
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_a_nan_is_not_lost_in_dynamic_quantisation(device, precision):
    model = parse(
        "(float[3] x) => (float[3] y) {"
        "q, scale, zero = DynamicQuantizeLinear(x) y = DequantizeLinear(q, scale, zero) }"
    )
    assert np.isnan(wgconv.load(model, device=device, precision=precision)([1, np.nan, -2])).all()


@slow
@pytest.mark.parametrize("scales", [(4, 1), (1,), (5,)], ids=["by channel", "one", "by position"])
def test_integer_sums_along_one_axis_take_any_factor(device, scales):
    x, w = integers((2, 6, 5), "uint8"), integers((4, 3, 3), "uint8", seed=1)
    model = parse(
        """(uint8[2, 6, 5] x) => (float[2, 4, 5] y) {
            sums = ConvInteger<group = 2, pads = [1, 1]>(x, w, zero, zero)
            real = Cast<to = 1>(sums)
            y = Mul(real, scales)
        }""",
        w=w,
        zero=np.uint8(77),
        scales=noise(*scales),
    ).SerializeToString()
    assert_close(wgconv.load(model, device=device)(x), *as_written(model, {"x": x}), 1e-6)


@pytest.mark.parametrize("zero", ["", "zero"])
def test_integer_sums_over_three_axes_are_padded_with_the_zero_point(device, zero):
    x, w = integers((2, 4, 5, 3, 4), "uint8"), integers((6, 2, 3, 2, 2), "uint8", seed=1)
    model = parse(
        f"""(uint8[2, 4, 5, 3, 4] x, uint8 zero) => (int32[2, 6, 3, 2, 4] y) {{
            y = ConvInteger<
                group = 2, pads = [3, 0, 1, 1, 0, 0], strides = [2, 1, 1], dilations = [2, 1, 1]
            >(x, w, "{zero}", weight_zero)
        }}""",
        w=w,
        weight_zero=np.uint8(130),
    ).SerializeToString()
    feeds = {"x": x, "zero": np.array(77, np.uint8)}
    assert_close(wgconv.load(model, device=device)(feeds), *as_written(model, feeds))


@pytest.mark.filterwarnings("error")
def test_a_mask_with_an_infinite_scale_is_dequantised_in_silence(device):
    model = parse(
        "(float[2] x) => (float[2] y) { real = DequantizeLinear(mask, scale) y = Add(x, real) }",
        mask=np.int8([-1, 0]),
        scale=np.float32(np.inf),
    )
    np.testing.assert_equal(wgconv.load(model, device=device)([1, 2]), [-np.inf, np.nan])


@slow
def test_integer_sums_are_exact_where_floats_are_not(device):
    a, b = integers((2, 3001), "uint8") | 192, integers((3001, 3), "uint8", seed=1) | 192
    model = parse("(uint8[2, 3001] a) => (int32[2, 3] y) { y = MatMulInteger(a, b) }", b=b)
    got = wgconv.load(model.SerializeToString(), device=device)(a)
    assert_close(got, a.astype(np.int32) @ b)
