"""What the converter makes of whole models, with each way to store their weights."""

import pickle

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.mnn.models import assert_agrees, from_onnx, small_network
from tests.frontends.onnx import models as onnx_models

X = noise(2, 3, 10, 12)


@pytest.mark.parametrize(
    "options",
    [
        "--fp16",
        "--weightQuantBits 4 --weightQuantBlock 32 --weightQuantAsymmetric --saveExternalData",
        *(
            pytest.param(options, marks=pytest.mark.slow)
            for options in (
                "",
                "--saveExternalData",
                "--weightQuantBits 8",
                "--fp16 --saveExternalData",
                "--weightQuantBits 2",
                "--weightQuantBits 5 --weightQuantAsymmetric",
                "--weightQuantBits 4 --hqq --weightQuantBlock 32 --weightQuantScaleBit 16",
                "--optimizeLevel 2 --convertMatmulToConv 0",
            )
        ),
    ],
)
def test_a_converted_network_agrees_with_mnn(options, tmp_path, device):
    assert_agrees(small_network(tmp_path, *options.split()), device, X)


@pytest.mark.parametrize(
    "options",
    ["--weightQuantBits 8", "--weightQuantBits 8 --weightQuantAsymmetric", "--detectSparseSpeedUp"],
)
@pytest.mark.slow
def test_pruned_weights_agree_with_mnn(options, tmp_path, device):
    weight = noise(16, 32, 3, 3) * (noise(4, 1, 32, 3, 3) > 1.7).repeat(4, 1).reshape(16, 32, 3, 3)
    text = "(float[1, 32, 5, 5] x) => (float[1, 16, 3, 3] y) { y = Conv(x, w) }"
    assert_agrees(from_onnx(tmp_path, text, *options.split(), w=weight), device, noise(1, 32, 5, 5))


@pytest.mark.slow
def test_a_quantised_transposed_convolution_agrees_with_mnn(tmp_path, device):
    text = "(float[1, 6, 5, 5] x) => (float[1, 4, 7, 7] y) { y = ConvTranspose(x, w) }"
    path = from_onnx(tmp_path, text, "--weightQuantBits", "8", w=noise(6, 4, 3, 3))
    assert_agrees(path, device, noise(1, 6, 5, 5))


UPWARD = "kernel_shape = [3, 3, 3], strides = [2, 2, 2], output_padding = [0, 1, 0]"


@pytest.mark.parametrize(
    ("node", "shape", "weights"),
    [
        ("Trilu(x)", (2, 3, 4), {}),
        ("MatMul(x, x)", (3,), {}),
        ("Slice(x, far, far, back, back)", (2, 3), {"far": np.int64([-5]), "back": np.int64([-1])}),
        ("Resize(x, , , sizes)", (2,), {"sizes": np.int64([2])}),
        (f"ConvTranspose <{UPWARD}> (x, w)", (1, 2, 2, 3, 4), {"w": noise(2, 3, 3, 3, 3)}),
    ],
)
@pytest.mark.slow
def test_a_converted_operator_agrees_with_onnxruntime(node, shape, weights, tmp_path, device):
    text = f"(float{list(shape)} x) => (float[] y) {{ y = {node} }}"
    model = wgconv.load(from_onnx(tmp_path, text, **weights), device=device)
    onnx_models.assert_agrees(model, tmp_path / "model.onnx", noise(*shape))


def test_the_division_that_the_converter_writes_for_a_mean_of_two_is_refused(tmp_path):
    path = from_onnx(tmp_path, "(float[3] a, float[3] b) => (float[3] y) { y = Mean(a, b) }")
    with pytest.raises(wgconv.ModelError, match="the operation 3 is not supported"):
        wgconv.load(path)


def test_ports_outputs_and_pickles(tmp_path, device):
    path = small_network(tmp_path, "--saveExternalData")
    model = wgconv.load(path, device=device)
    assert [(port.name, port.shape) for port in model.inputs] == [("x", (None, 3, None, None))]
    assert [port.name for port in model.outputs] == ["y"]
    assert wgconv.load(path, device=device, outputs=["pooled"])(X).shape == (2, 32, 5, 6)
    stored = pickle.dumps(model)
    for file in tmp_path.glob("*.mnn*"):
        file.unlink()
    assert_close(pickle.loads(stored)(X), model(X))


@pytest.mark.parametrize(
    ("node", "dims"),
    [
        ("Relu(x)", (None, 2, None, None)),
        ("GlobalAveragePool(x)", (None, 2, 4, 4)),
        ("Reshape(x, flat)", (1, 2, 4, 4)),
        ("Flatten <axis = 3> (x)", (None, 2, None, None)),
    ],
)
def test_an_inputs_sizes_are_open_if_the_outputs_grow_with_them(node, dims, tmp_path):
    text = f"(float[1, 2, 4, 4] x) => (float[a, b, c, d] y) {{ y = {node} }}"
    path = from_onnx(tmp_path, text, flat=np.int64([1, 1, 1, 32]))
    assert wgconv.load(path).inputs[0].shape == dims


def test_a_batch_is_open_where_only_some_lengths_fit(tmp_path, device):
    text = "(float[n, t] x) => (float[] y) { y = Add(x, places) }"
    x, places = noise(2, 5), noise(5, seed=1)
    assert_close(
        wgconv.load(from_onnx(tmp_path, text, places=places), device=device)(x), x + places
    )


@pytest.mark.slow
def test_random_numbers_have_their_distribution_and_follow_the_seed(tmp_path, device):
    text = """(float[4000] x) => (float[4000] a, float[4000] b) {
        uniform = RandomUniformLike <low = 2.0, high = 4.0> (x)
        normal = RandomNormalLike <mean = 2.0, scale = 4.0> (x)
        a = Add(x, uniform)
        b = Add(x, normal) }"""
    path, x = from_onnx(tmp_path, text), np.zeros(4000)
    first, again = (wgconv.load(path, device=device, seed=1)(x) for _ in range(2))
    assert_close(again["b"], first["b"], 0)
    moments = [first["a"].min(), first["a"].max(), first["b"].mean(), first["b"].std()]
    assert_close(np.float32(moments), np.float32([2, 4, 2, 4]), 0.05)
