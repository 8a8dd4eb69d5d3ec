"""What the layers compute, in float64 NumPy, written from PyTorch's definitions."""

import itertools

import numpy as np


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def filters(*shape, seed=0):
    """Weights that keep a layer's output about as large as its input."""
    return noise(*shape, seed=seed) / np.float32(np.sqrt(np.prod(shape[1:])))


def per_channel(vector):
    return 0 if vector is None else np.asarray(vector, np.float64)[:, None, None]


def taps(x, kernel, stride, padding, dilation=(1, 1), fill=0):
    """For each place in the window, the input element that every output sees there."""
    top, left, bottom, right = padding
    x = np.pad(
        x.astype(float), [(0, 0), (0, 0), (top, bottom), (left, right)], constant_values=fill
    )
    h, w = (n - (k - 1) * d for n, k, d in zip(x.shape[2:], kernel, dilation, strict=True))
    for i, j in np.ndindex(*kernel):
        yield x[..., i * dilation[0] :, j * dilation[1] :][..., : h : stride[0], : w : stride[1]]


def conv(x, weight, bias=None, stride=(1, 1), padding=(0,) * 4, dilation=(1, 1), groups=1):
    seen = np.stack(list(taps(x, weight.shape[2:], stride, padding, dilation)), axis=2)
    n, _, _, h, w = seen.shape
    y = weight.reshape(groups, len(weight) // groups, -1) @ seen.reshape(n, groups, -1, h * w)
    return y.reshape(n, -1, h, w) + per_channel(bias)


def conv_transpose(x, weight, bias, stride, padding, output_padding, dilation, groups):
    n, _, h, w = x.shape
    axes = zip((h, w), stride, weight.shape[2:], dilation, output_padding, strict=True)
    height, width = ((size - 1) * s + (k - 1) * d + 1 + extra for size, s, k, d, extra in axes)
    y = np.zeros((n, groups * weight.shape[1], height, width))
    by_group = weight.reshape(groups, -1, *weight.shape[1:]).astype(float)
    for i, j in itertools.product(*map(range, weight.shape[2:])):
        term = np.einsum("ngchw,gcd->ngdhw", x.reshape(n, groups, -1, h, w), by_group[..., i, j])
        reached = y[..., i * dilation[0] :: stride[0], j * dilation[1] :: stride[1]]
        reached[..., :h, :w] += term.reshape(n, -1, h, w)
    y = y[..., padding[0] : height - padding[0], padding[1] : width - padding[1]]
    return y + per_channel(bias)


def normalized(x, axes, eps=1e-5):
    x = x.astype(float)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)
