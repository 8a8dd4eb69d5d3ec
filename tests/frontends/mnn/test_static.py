"""Models saved with --saveStaticModel, beside the same models saved as usual."""

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.mnn.models import from_onnx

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


@pytest.mark.slow
def test_the_empty_file_that_open_sizes_leave_is_named(tmp_path):
    text = STATIC.replace("6, 6] x", "h, w] x")
    with pytest.raises(wgconv.ModelError, match="is empty: MNN's converter cannot save"):
        wgconv.load(from_onnx(tmp_path, text, "--saveStaticModel", **STATIC_WEIGHTS))
