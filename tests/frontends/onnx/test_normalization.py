import numpy as np

import wgconv
from tests.compare import noise
from tests.frontends.onnx.models import assert_agrees, save


def test_weights_that_a_batch_norm_standardises_are_folded(tmp_path, device):
    text = """(float[1, 3, 5, 5] x) => (float[1, 4, 3, 3] y) {
        rows, mean, variance = BatchNormalization<training_mode = 1>(w, gain, zero, zero, gain)
        filters = Reshape(rows, shape)
        y = Conv(x, filters)
    }"""
    vectors = {"gain": abs(noise(4)), "zero": np.zeros(4, "f4")}
    path = save(tmp_path, text, w=noise(1, 4, 27) + 1, shape=[4, 3, 3, 3], **vectors)
    model, x = wgconv.load(path, device=device), noise(1, 3, 5, 5)
    assert_agrees(model, path, x)
    assert {row.operator for row in model.profile(x)} <= {"Conv", "Convert"}
