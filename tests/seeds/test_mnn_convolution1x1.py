import numpy as np
import pytest

import wgconv
from tests.compare import assert_close
from tests.seeds.reference import convolve, tolerance

pytestmark = pytest.mark.filterwarnings("ignore:.*has loops:RuntimeWarning")


def quads(array, axis):
    """Split an axis in two, of which the second has length 4, filling up with zeros."""
    widths = [(0, -n % 4 if at == axis else 0) for at, n in enumerate(array.shape)]
    return np.pad(array, widths).reshape(*array.shape[:axis], -1, 4, *array.shape[axis + 1 :])


def to_texels(x):
    """NCHW as rows of (n, h) and columns of (c / 4, w)."""
    return quads(x, 1).transpose(0, 3, 1, 4, 2).reshape(x.shape[0] * x.shape[2], -1, 4)


@pytest.mark.parametrize(
    "macro", [None, "FP16", "RELU_FP32", "RELU_FP16", "RELU6_FP32", "RELU6_FP16"]
)
def test_every_variant_is_right_at_ragged_widths_and_channel_counts(shared, device, macro):
    path = shared / "seeds/mnn_convolution1x1.comp"
    shader = wgconv.translate_file(path, defines={macro: ""} if macro else {})
    conv = wgconv.Kernel(shader, device=device)
    half = "FP16" in str(macro)
    dtype = "float16" if half else "float32"
    rng = np.random.default_rng(0)

    for batch, inputs, outputs, height, width in [
        (1, 8, 16, 4, 8),
        (2, 5, 11, 3, 7),
        (1, 13, 3, 2, 1),
    ]:
        x = (2 * rng.standard_normal((batch, inputs, height, width))).astype(dtype)
        weight = rng.standard_normal((outputs, inputs)).astype(dtype)
        bias = rng.standard_normal(outputs).astype(dtype)
        expected = convolve(x, weight[:, :, None, None], bias)
        if "RELU" in str(macro):
            expected = np.clip(expected, 0, 6 if "RELU6" in macro else None)

        in_quads, out_quads = -(-inputs // 4), -(-outputs // 4)
        columns = quads(np.pad(weight, [(0, 0), (0, -inputs % 4)]), 0).transpose(0, 2, 1)
        arrays = (
            np.full_like(to_texels(expected), 99, dtype),
            to_texels(x),
            columns,
            quads(bias, 0)[None],
        )
        y, *images = (wgconv.image(array, device=device) for array in arrays)
        sizes = {
            "inputSize": (width, height, in_quads, batch),
            "outputSize": (width, height, out_quads, batch),
        }
        conv(y, *images, sizes, threads=(-(-width // 4) * height * batch, -(-out_quads // 2)))
        assert_close(y.numpy().astype("float32"), to_texels(expected), tolerance(half, half))
