import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.onnx.models import parse
from tests.runtime.shaders import SCALE, kernel
from wgconv import nn
from wgconv.ir import Constant

SCALED = """(float[n] x) => (float[n] y) {
    a = Relu (x)
    b = mine.Scale <factor = 3.0> (a)
    y = Add (a, b)
}"""


def scale(x, factor=2.0):
    y = wgconv.zeros(x.shape, device=x.device)
    kernel(SCALE, x.device)(x, y, push={"n": x.size, "factor": factor}, threads=(x.size,))
    return y


def scale_in_place(x, factor):
    x.write(scale(x, factor))
    return x


@pytest.mark.parametrize("function", [scale, scale_in_place])
@pytest.mark.parametrize("name", ["Scale", "mine.Scale"])
def test_a_kernel_stands_in_for_an_operator(device, function, name):
    model, x = wgconv.load(parse(SCALED), device=device, operators={name: function}), noise(70)
    assert_close(model(x), 4 * np.maximum(x, 0))


def test_a_standard_operator_is_replaced_by_its_full_name_too(device):
    model = parse("(float[n] x) => (float[n] y) { y = Relu (x) }")
    replaced = wgconv.load(model, device=device, operators={"ai.onnx.Relu": scale})
    assert_close(replaced(noise(7)), 2 * noise(7))


def test_nothing_is_read_back_around_a_kernel(device, monkeypatch):
    model, x = wgconv.load(parse(SCALED), operators={"Scale": scale}), noise(70)
    given = wgconv.tensor(x, device)
    with monkeypatch.context() as patch:
        patch.delattr(wgconv.Tensor, "numpy")
        y = model(given)
    assert_close(y, 4 * np.maximum(x, 0))


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-6), ("fp16", 2e-3)])
def test_a_kernel_is_a_layer_among_others(device, precision, tolerance):
    inner = nn.Sequential(nn.Custom(scale), nn.Tanh())
    net = nn.Sequential(nn.ReLU(), inner, nn.Custom(scale), precision=precision, device=device)
    x = noise(3, 5)
    assert_close(net(x), 2 * np.tanh(2 * np.maximum(x, 0)), tolerance)
    assert_close(nn.Custom(scale, device=device)(x), 2 * x)


def test_a_function_that_gives_no_tensor_is_named(device):
    with pytest.raises(TypeError, match=r"layer 1, Custom\(function=asarray\), got \['ndarray'\]"):
        nn.Sequential(nn.ReLU(), nn.Custom(np.asarray), device=device)(noise(3))


def test_a_result_on_another_device_is_named(device):
    layer = nn.Custom(lambda x: wgconv.zeros(x.shape, device=wgconv.Device()), device=device)
    with pytest.raises(TypeError, match="a tensor of another Device"):
        layer(noise(3))


def test_a_kernels_weights_are_uploaded_once_and_stay_its_own_to_change(device, monkeypatch):
    text = "(float[5] x) => (float[5] y) { w3 = mine.Scale <factor = 3.0> (w) y = Add (x, w3) }"
    model = wgconv.load(parse(text, w=noise(5)), operators={"Scale": scale_in_place})
    x = wgconv.zeros(5, device=device)
    model(x)
    with monkeypatch.context() as patch:
        patch.delattr(Constant, "array")
        y = model(x)
    assert_close(y, 3 * noise(5))
