"""What the seed shaders compute, in float64."""

import numpy as np


def convolve(x, weight, bias, stride=(1, 1), padding=(0, 0), dilation=(1, 1), depthwise=False):
    """NCHW data, and weights of (out, in, h, w), where `in` is 1 if depthwise."""
    x = np.pad(x.astype("float64"), [(0, 0), (0, 0), (padding[0],) * 2, (padding[1],) * 2])
    reach = [(taps - 1) * gap + 1 for taps, gap in zip(weight.shape[2:], dilation, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(x, reach, axis=(2, 3))
    windows = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    formula = "nchwyx,ciyx->nchw" if depthwise else "nchwyx,ocyx->nohw"
    return np.einsum(formula, windows, weight.astype("float64")) + bias[:, None, None]


def tolerance(half_storage=False, half_arithmetic=False):
    """Half storage rounds once, and half arithmetic at each of a few dozen steps."""
    return 8e-3 if half_arithmetic else 1e-3 if half_storage else 1e-5
