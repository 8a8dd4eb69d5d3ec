"""The operators of com.microsoft, each against onnxruntime."""

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import helper

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.onnx.models import run_onnxruntime
from tests.ops.test_quantized import integers

slow = pytest.mark.slow
f32, u8, i8 = np.float32, np.uint8, np.int8


def one_node(name, *inputs, fed=1, outputs=("y",), domain="com.microsoft", **attributes):
    """A model whose first `fed` inputs are given in a call, and those inputs. None is left out."""
    names = ["" if x is None else f"x{index}" for index, x in enumerate(inputs)]
    present = [(n, np.asarray(x)) for n, x in zip(names, inputs, strict=True) if n]
    ports = [
        helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for n, x in present[:fed]
    ]
    graph = helper.make_graph(
        [helper.make_node(name, names, outputs, domain=domain, **attributes)],
        name,
        ports,
        [helper.make_empty_tensor_value_info(n) for n in outputs if n],
        [onnx.numpy_helper.from_array(x, n) for n, x in present[fed:]],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    return model.SerializeToString(), [x for _, x in present[:fed]]


def case(name, *inputs, quick=False, **attributes):
    return pytest.param(name, inputs, attributes, id=name, marks=() if quick else slow)


def results(model, inputs, device):
    result = wgconv.load(model, device=device)(*inputs)
    return list(result.values()) if isinstance(result, dict) else [result]


def steps(*shape):
    return np.abs(noise(*shape, seed=9)) / 50 + f32(0.005)


def nibbles(shape, signed, seed=0):
    kind = onnx.TensorProto.INT4 if signed else onnx.TensorProto.UINT4
    values = integers(shape, i8 if signed else u8, 4, seed)
    return values.astype(helper.tensor_dtype_to_np_dtype(kind))


X, SKIP = noise(2, 3, 8), noise(2, 3, 8, seed=1)
A, B, C = (noise(8, seed=seed) for seed in range(3))
PICTURE, FILTERS = noise(1, 4, 5, 6), noise(8, 4, 3, 3)
IDS, SEGMENTS = np.int32([[3, 0, 9], [1, 1, 4]]), np.int32([[0, 0, 1], [0, 1, 1]])
MASK = np.int32([[1, 1, 1], [1, 1, 0]])
TABLES = (noise(10, 8), noise(5, 8), noise(2, 8))
WITH_SUM = ("y", "", "", "sum")

FUSED = [
    case("Gelu", X),
    case("BiasGelu", X, A, quick=True),
    case("FastGelu", X, A),
    case("QuickGelu", X),
    case("FusedConv", PICTURE, FILTERS, A, noise(1, 8, 3, 4), activation="Relu", quick=True),
    case("FusedConv", PICTURE, FILTERS, activation="Clip", activation_params=[-1.0, 2.0]),
    case("FusedConv", PICTURE, FILTERS, activation="HardSigmoid", activation_params=[0.1, 0.4]),
    case("FusedGemm", X[0], noise(5, 8), transB=1, activation="LeakyRelu", activation_alpha=0.3),
    case("FusedGemm", X[0], noise(8, 8), A, activation="Tanh", alpha=0.5),
    case("FusedMatMul", X, SKIP, fed=2, transB=1, alpha=0.5),
    case(
        "FusedMatMul",
        noise(4, 2, 3),
        noise(5, 2, 4),
        transA=1,
        transB=1,
        transBatchA=1,
        transBatchB=1,
    ),
    case("CausalConvWithState", X, noise(3, 1, 4), A[:3], activation="silu", outputs=("y", "s")),
    case(
        "CausalConvWithState",
        X[..., :1],
        noise(3, 1, 3),
        None,
        noise(2, 3, 4),
        dilation=2,
        outputs=("y", "state"),
        quick=True,
    ),
    case("GridSample", PICTURE, noise(1, 3, 3, 2) / 2, fed=2, mode="bilinear"),
    case("Trilu", X, np.int64(1), upper=0),
    case("SimplifiedLayerNormalization", X, A, domain="", epsilon=0.1),
    case("SkipLayerNormalization", X, SKIP, A, B, C, fed=2, outputs=WITH_SUM, quick=True),
    case("SkipLayerNormalization", X, SKIP[0], A, epsilon=0.1),
    case("SkipSimplifiedLayerNormalization", X, SKIP, A, B, fed=2, outputs=WITH_SUM),
    case(
        "EmbedLayerNormalization",
        IDS,
        SEGMENTS,
        *TABLES,
        A,
        B,
        MASK,
        fed=2,
        outputs=("y", "lengths", "sum"),
    ),
    case(
        "EmbedLayerNormalization",
        IDS,
        None,
        *TABLES[:2],
        None,
        A,
        B,
        None,
        IDS % 5,
        outputs=("y", "lengths"),
    ),
]
FLOAT_RESULTS = [
    *(
        case("MatMulBnb4", X, integers(20, u8), steps(3), K=8, N=5, block_size=16, quant_type=kind)
        for kind in (0, 1)
    ),
    case(
        "QAttention",
        integers((2, 3, 8), u8),
        integers((8, 24), u8),
        noise(24),
        f32(0.01),
        steps(24) / 2,
        MASK,
        u8(120),
        u8([130] * 24),
        num_heads=2,
    ),
    case(
        "MatMulNBits",
        noise(1, 2, 40),
        integers((6, 3, 8), u8),
        steps(18),
        integers((6, 2), u8, seed=1),
        None,
        noise(6),
        K=40,
        N=6,
        block_size=16,
        quick=True,
    ),
    case(
        "MatMulNBits", noise(9, 64), integers((8, 2, 16), u8), steps(8, 2), K=64, N=8, block_size=32
    ),
    case(
        "MatMulNBits",
        noise(9, 64),
        integers((8, 2, 16), u8),
        steps(8, 2),
        8 + noise(8, 2),
        K=64,
        N=8,
        block_size=32,
    ),
    case(
        "MatMulNBits",
        noise(1, 64),
        integers((8, 2, 32), u8),
        steps(8, 2),
        K=64,
        N=8,
        block_size=32,
        bits=8,
    ),
    case(
        "MatMulNBits",
        noise(1, 64),
        integers((8, 2, 8), u8),
        steps(8, 2),
        K=64,
        N=8,
        block_size=32,
        bits=2,
    ),
    case(
        "DynamicQuantizeMatMul",
        X,
        integers((8, 8), i8, 7),
        steps(8),
        np.zeros(8, i8),
        A,
        quick=True,
    ),
    case("DynamicQuantizeMatMul", noise(70, 67), integers((67, 5), u8), f32(0.1), u8(99)),
    case(
        "MatMulIntegerToFloat",
        integers((3, 8), u8),
        integers((8, 8), u8),
        f32(0.1),
        steps(8),
        u8(3),
        integers(8, u8),
        A,
    ),
    case(
        "QGemm",
        integers((8, 3), u8),
        f32(0.1),
        u8(3),
        integers((5, 8), u8),
        steps(5),
        integers(5, u8),
        np.int32([9, -900, 0, 1, 77]),
        transA=1,
        transB=1,
        alpha=0.5,
    ),
    case(
        "QEmbedLayerNormalization",
        IDS,
        SEGMENTS,
        *(integers(t.shape, u8) for t in (*TABLES, A, B)),
        MASK,
        *steps(5),
        *integers(5, u8),
        fed=2,
        outputs=("y", "lengths"),
    ),
]
Q, OTHER = integers((2, 4, 5, 6), u8), integers((2, 4, 5, 6), u8, seed=1)
IN, OUT = (f32(0.031), u8(120)), (f32(0.023), u8(100))
BYTE_RESULTS = [
    case("QLinearAdd", Q, *IN, OTHER[0, 0], *IN, *OUT, quick=True),
    case("NhwcMaxPool", Q, kernel_shape=[3, 2], strides=[2, 1], pads=[1, 0, 1, 1]),
    case("QLinearMul", Q, *IN, OTHER, *IN, f32(0.2), u8(128)),
    case("QLinearSigmoid", Q, *IN, f32(1 / 256), None),
    case("QLinearLeakyRelu", Q, *IN, *OUT, alpha=0.2),
    case("QLinearSoftmax", Q, *IN, f32(1 / 256), u8(0), axis=2, opset=13),
    case("QLinearSoftmax", Q, *IN, f32(1 / 256), u8(0), axis=2, opset=12),
    case("QLinearWhere", Q > OTHER, Q, *IN, OTHER, *OUT, *OUT),
    case("QLinearConcat", *OUT, Q, *IN, OTHER, *OUT, axis=1, fed=3),
    case("QLinearGlobalAveragePool", Q, *IN, *OUT, channels_last=1),
    case("QLinearAveragePool", Q, *IN, *OUT, kernel_shape=[3, 2], pads=[1, 0, 1, 1]),
    case(
        "QLinearConv",
        Q,
        *IN,
        integers((3, 6, 2, 2), u8),
        f32(0.003),
        u8(130),
        *OUT,
        channels_last=1,
    ),
    case(
        "QLinearConv",
        Q[0],
        *IN,
        integers((3, 5, 2), u8),
        steps(3) / 9,
        u8([9] * 3),
        f32(0.1),
        u8(128),
        np.int32([5, -999, 300]),
        domain="",
    ),
    case("QGemm", Q[0, 0], *IN, integers((6, 4), u8), f32(0.003), u8(130), None, *OUT),
]


@pytest.mark.parametrize(("name", "inputs", "attributes"), FUSED + FLOAT_RESULTS)
def test_floats_agree_with_onnxruntime(device, name, inputs, attributes):
    model, fed = one_node(name, *inputs, **attributes)
    for ours, theirs in zip(results(model, fed, device), run_onnxruntime(model, *fed), strict=True):
        assert_close(ours, theirs, 1e-5)


@pytest.mark.parametrize(("name", "inputs", "attributes"), BYTE_RESULTS)
def test_bytes_are_within_a_step_of_onnxruntime(device, name, inputs, attributes):
    model, fed = one_node(name, *inputs, **attributes)
    (ours,), (theirs,) = results(model, fed, device), run_onnxruntime(model, *fed)
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    assert len(np.unique(theirs)) > 5
    assert np.abs(ours.astype(int) - theirs).max() <= 1


@pytest.mark.parametrize(
    "scales",
    [(steps(4), f32(0.1)), (f32(0.1), steps(4, 1)), (steps(1, 4), steps(4, 1))],
    ids=["columns", "rows", "both"],
)
def test_the_scales_of_a_product_may_come_in_either_order(device, scales):
    a, b = integers((4, 8), u8), integers((8, 4), u8)
    model, fed = one_node("MatMulIntegerToFloat", a, b, *scales, u8(3), u8(100))
    wanted = (a - 3.0) @ (b - 100.0) * scales[0] * scales[1]
    assert_close(*run_onnxruntime(model, *fed), wanted, 1e-5)
    assert_close(*results(model, fed, device), wanted, 1e-5)


def test_a_product_of_no_rows_may_have_a_scale_for_each(device):
    a, b = integers((2, 0, 4), u8), integers((4, 3), u8)
    model, fed = one_node("MatMulIntegerToFloat", a, b, np.ones((2, 0, 1), f32), f32(0.1))
    (y,) = results(model, fed, device)
    assert y.shape == (2, 0, 3)


@pytest.mark.parametrize("zero", [u8(0), u8(7)])
def test_a_quantised_sum_rounds_its_ties_as_onnxruntime_does(device, zero):
    """GELU's erf + 1, whose 1 is 127.5 steps of the result."""
    step = f32(2 / 255)
    model, fed = one_node("QLinearAdd", Q, step, u8(128), u8(255), step / 2, u8(0), step, zero)
    np.testing.assert_array_equal(*results(model, fed, device), *run_onnxruntime(model, *fed))


@pytest.mark.parametrize(
    ("table", "scales", "zero", "attributes"),
    [
        (nibbles((10, 32), signed=True), steps(10, 2), nibbles((10, 2), True, 1), {}),
        pytest.param(nibbles((10, 32), signed=False), steps(10, 2), None, {}, marks=slow),
        pytest.param(nibbles((32, 10), True), steps(2, 10), None, {"quantize_axis": 0}, marks=slow),
        pytest.param(integers((10, 24), u8), steps(10, 3), integers((10, 2), u8), {}, marks=slow),
        pytest.param(integers((10, 32), u8), steps(10, 2), None, {"bits": 8}, marks=slow),
    ],
)
def test_rows_of_a_quantised_table_agree_with_onnxruntime(device, table, scales, zero, attributes):
    model, _ = one_node(
        "GatherBlockQuantized", table, IDS, scales, zero, fed=0, block_size=16, **attributes
    )
    proto = onnx.load_from_string(model)
    del proto.graph.initializer[1]
    proto.graph.input.append(helper.make_tensor_value_info("x1", onnx.TensorProto.INT32, (2, 3)))
    model = proto.SerializeToString()
    assert_close(*results(model, [IDS], device), *run_onnxruntime(model, IDS), 1e-6)


@slow
@pytest.mark.parametrize(
    "functions",
    [
        {},
        {
            "activations": ["HardSigmoid", "tanh", "tanh"] * 2,
            "activation_alpha": [0.1, 0.3],
            "activation_beta": [0.4, 0.6],
        },
    ],
)
def test_an_lstm_with_quantised_weights_is_within_a_step_of_onnxruntime(device, functions):
    weights = integers((2, 8, 12), u8), integers((2, 3, 12), u8), noise(2, 24), *[None] * 4
    scales = steps(2, 12) / 8, np.full((2, 12), 128, u8), f32([0.004, 0.002]), u8([128, 100])
    options = {"outputs": ("y", "h", "c"), "direction": "bidirectional", "hidden_size": 3}
    model, fed = one_node("DynamicQuantizeLSTM", X, *weights, *scales, **options, **functions)
    for ours, theirs in zip(results(model, fed, device), run_onnxruntime(model, *fed), strict=True):
        assert_close(ours, theirs, 2 / 255)


def gelu(x):
    return run_onnxruntime(one_node("Gelu", x)[0], x)[0]


def group_norm(x, groups):
    """With swish, on channels that come last."""
    grouped = x.reshape(len(x), -1, groups, x.shape[-1] // groups)
    centered = grouped - grouped.mean((1, 3), keepdims=True)
    y = (centered / np.sqrt(grouped.var((1, 3), keepdims=True) + 1e-5)).reshape(x.shape) * A + B
    return y / (1 + np.exp(-y))


def nhwc_conv(x, filters):
    model, fed = one_node("Conv", x.transpose(0, 3, 1, 2), filters.transpose(0, 3, 1, 2), domain="")
    return run_onnxruntime(model, *fed)[0].transpose(0, 2, 3, 1)


PIXELS, KERNELS = noise(2, 3, 4, 8), noise(5, 2, 2, 8)
# Of keys from 5 before a query to 5 after it, with two exact distances each way.
BUCKETS = np.array([3, 3, 2, 2, 1, 0, 5, 6, 6, 7, 7])[np.arange(6) - np.arange(6)[:, None] + 5]


@pytest.mark.parametrize(
    ("name", "inputs", "attributes", "wanted"),
    [
        ("BiasAdd", (X, A, SKIP), {}, lambda: X + A + SKIP),
        ("BiasSplitGelu", (X, A), {}, lambda: (X + A)[..., :4] * gelu((X + A)[..., 4:])),
        (
            "RelativePositionBias",
            (X[0].reshape(8, 3), np.int64(6), np.int64(6)),
            {"max_distance": 8, "is_bidirectional": 1},
            lambda: X[:1, :, BUCKETS],
        ),
        ("NhwcConv", (PIXELS, KERNELS), {}, lambda: nhwc_conv(PIXELS, KERNELS)),
        (
            "GroupNorm",
            (PIXELS, A, B),
            {"groups": 2, "activation": 1},
            lambda: group_norm(PIXELS, 2),
        ),
        (
            "SkipGroupNorm",
            (PIXELS, A, B, X[:, 0], C),
            {"groups": 4, "activation": 1},
            lambda: group_norm(PIXELS + X[:, :1, None] + C, 4),
        ),
    ],
)
@slow
def test_what_onnxruntime_has_only_for_gpus_follows_its_definition(
    device, name, inputs, attributes, wanted
):
    assert_close(*results(*one_node(name, *inputs, **attributes), device), wanted(), 1e-5)


@pytest.mark.parametrize(
    ("packed", "scales", "message"),
    [((6, 2, 8), 18, "does not hold integers of 4 bits"), ((6, 3, 8), 17, "scales")],
)
def test_packed_weights_of_the_wrong_size_are_refused(device, packed, scales, message):
    inputs = noise(1, 40), integers(packed, u8), steps(scales)
    with pytest.raises(wgconv.ModelError, match=message):
        results(*one_node("MatMulNBits", *inputs, K=40, N=6, block_size=16), device)


def test_a_mask_of_four_axes_is_refused_at_load_though_the_sizes_are_open():
    proto = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
    g (float[n, s, 8] x, int32[n, 1, s, s] mask) => (float[n, s, 8] y) {
        y = com.microsoft.MultiHeadAttention<num_heads = 2>(x, x, x, , mask)
    }""")
    with pytest.raises(wgconv.ModelError, match="a mask of 4 axes"):
        wgconv.load(proto)
