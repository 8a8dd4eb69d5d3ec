"""Models saved with --saveStaticModel, beside the same models saved as usual."""

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.mnn.models import from_onnx
from tests.frontends.onnx import models as onnx_models

STATIC = """(float[1, 4, 6, 6] x) => (float[2, 3, 7, 7] y) {
    a = Conv <pads = [1, 1, 1, 1]> (x, w)
    b = Resize <mode = "linear"> (a, , scales)
    c = Pad(b, pads)
    d = Concat <axis = 1> (c, c)
    e = Reshape(d, heads)
    f = Gather <axis = 2> (e, picks)
    g = Mul(f, gains)
    h = Transpose <perm = [0, 1, 3, 2]> (g)
    y = MatMul(g, h) }"""
STATIC_WEIGHTS = {
    "w": noise(3, 4, 3, 3),
    "scales": np.float32([1, 1, 1.5, 2]),
    "pads": np.int64([0, 0, 1, 0, 0, 0, 0, 1]),
    "heads": np.int64([2, 3, 10, 13]),
    "picks": np.int64([3, 9, 0, 0, 7, 1, 2]),
    "gains": noise(3, 1, 13),
}


def test_a_static_model_gives_what_the_usual_one_does(tmp_path, device):
    x = noise(1, 4, 6, 6)
    usual = wgconv.load(from_onnx(tmp_path, STATIC, **STATIC_WEIGHTS), device=device)
    path = from_onnx(tmp_path, STATIC, "--saveStaticModel", **STATIC_WEIGHTS)
    static = wgconv.load(path, device=device)
    assert static.inputs[0].shape == x.shape
    assert_close(static(x), usual(x))


OVER_CHANNELS = """
    mean = ReduceMean <axes = [1]> (x)
    centred = Sub(x, mean)
    squares = Pow(centred, two)
    variance = ReduceMean <axes = [1]> (squares)
    kept = Add(variance, small)
    deviation = Sqrt(kept)
    y = Div(centred, deviation)"""
HALVING = "kernel_shape = [2, 2, 2], strides = [2, 2, 2], pads = [0, 0, 0, 0, 0, 0]"


@pytest.mark.parametrize(
    "nodes",
    [OVER_CHANNELS, f"y = MaxPool <{HALVING}> (x)"],
    ids=["a norm over channels", "pooling of odd volumes"],
)
def test_what_the_converter_has_rearranged_agrees_with_onnxruntime(nodes, tmp_path, device):
    text = f"(float[1, 4, 5, 3, 7] x) => (float[] y) {{ {nodes} }}"
    sizes = tmp_path / "sizes.txt"
    sizes.write_text("input_size = 1\ninput_names = x\ninput_dims = 1x4x5x3x7\n")
    options = ("--saveStaticModel", "--inputConfigFile", sizes)
    path = from_onnx(tmp_path, text, *options, two=np.float32(2), small=np.float32(0.01))
    model = wgconv.load(path, device=device)
    onnx_models.assert_agrees(model, tmp_path / "model.onnx", noise(1, 4, 5, 3, 7))


@pytest.mark.slow
def test_the_empty_file_that_open_sizes_leave_is_named(tmp_path):
    text = STATIC.replace("6, 6] x", "h, w] x")
    with pytest.raises(wgconv.ModelError, match="is empty: MNN's converter cannot save"):
        wgconv.load(from_onnx(tmp_path, text, "--saveStaticModel", **STATIC_WEIGHTS))
