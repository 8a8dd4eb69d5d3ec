import math

import numpy as np
import pytest

from tests.compare import assert_close
from tests.nn import reference
from tests.nn.reference import noise, normalized, per_channel
from wgconv import nn


def softplus(x):
    return np.logaddexp(0, x)


def sigmoid(x):
    return np.exp(-softplus(-x))


SLOPES = np.linspace(-0.5, 1.5, 5)
ACTIVATIONS = [
    (nn.ReLU(), lambda x: x.clip(0)),
    (nn.ReLU6(), lambda x: x.clip(0, 6)),
    (nn.LeakyReLU(0.1), lambda x: np.where(x < 0, 0.1 * x, x)),
    (nn.Clip(-2, 0.5), lambda x: x.clip(-2, 0.5)),
    (nn.Clip(None, 1), lambda x: x.clip(None, 1)),
    (nn.Hardtanh(), lambda x: x.clip(-1, 1)),
    (nn.PReLU(0.25), lambda x: np.where(x < 0, 0.25 * x, x)),
    (nn.PReLU(SLOPES), lambda x: np.where(x < 0, per_channel(SLOPES) * x, x)),
    (nn.Sigmoid(), sigmoid),
    (nn.Hardsigmoid(), lambda x: (x + 3).clip(0, 6) / 6),
    (nn.Hardswish(), lambda x: x * (x + 3).clip(0, 6) / 6),
    (nn.SiLU(), lambda x: x * sigmoid(x)),
    (nn.Mish(), lambda x: x * np.tanh(softplus(x))),
    (nn.Tanh(), np.tanh),
    (nn.Softsign(), lambda x: x / (1 + abs(x))),
    (nn.Softplus(), softplus),
    (nn.Softplus(2), lambda x: softplus(2 * x) / 2),
    (nn.ELU(0.5), lambda x: x.clip(0) + 0.5 * np.expm1(x.clip(None, 0))),
    (nn.SELU(), lambda x: 1.050701 * x.clip(0) + 1.758099 * np.expm1(x.clip(None, 0))),
    (nn.GELU(), lambda x: x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2),
    (nn.GELU("tanh"), lambda x: x * (1 + np.tanh(0.79788456 * (x + 0.044715 * x**3))) / 2),
]


@pytest.mark.parametrize(("layer", "function"), ACTIVATIONS, ids=[repr(a) for a, _ in ACTIVATIONS])
def test_activations_are_finite_and_right_up_to_ten_thousand(device, layer, function):
    sizes = np.array([0, 0.01, 0.5, 1, 2.5, 7, 20, 90, 10_000], np.float32)
    x = np.tile(np.stack([sizes, -sizes]), (1, 5, 1, 1))
    got = nn.Sequential(layer, device=device)(x)
    np.testing.assert_allclose(got, function(x.astype(float)), rtol=1e-5, atol=2e-6)


def pooled(reduce, kernel, stride, padding, **more):
    return lambda x: reduce(list(reference.taps(x, kernel, stride, padding, **more)), axis=0)


def padded(mode):
    return lambda x: np.pad(x, [(0, 0), (0, 0), (3, 0), (1, 2)], mode)


def local_response(size):
    def function(x):
        squares = np.pad(x**2, [(0, 0), (size // 2, (size - 1) // 2), (0, 0), (0, 0)])
        mean = np.mean([squares[:, i : i + x.shape[1]] for i in range(size)], axis=0)
        return x / (2 + 0.5 * mean) ** 0.75

    return function


def interpolated(positions):
    """Linear interpolation at `positions(size)` along height and width."""

    def along(row):
        return np.interp(positions(len(row)), np.arange(len(row)), row)

    return lambda x: np.apply_along_axis(along, 3, np.apply_along_axis(along, 2, x))


def scaled(y):
    return y * per_channel(GAIN) + per_channel(OFFSET)


GAIN, OFFSET, MEAN, VARIANCE = noise(8), noise(8, seed=1), noise(8, seed=2), noise(8, seed=3) ** 2
LAYERS = [
    (nn.MaxPool2d(2), pooled(np.max, (2, 2), (2, 2), (0, 0, 0, 0))),
    (nn.MaxPool2d(3, 2, 1, 2), pooled(np.max, (3, 3), (2, 2), (1,) * 4, dilation=(2, 2), fill=-99)),
    (nn.MaxPool2d(3, 2, ceil_mode=True), pooled(np.max, (3, 3), (2, 2), (0, 0, 1, 1), fill=-99)),
    (nn.AvgPool2d(3, (1, 2), 1), pooled(np.mean, (3, 3), (1, 2), (1,) * 4)),
    (
        nn.AvgPool2d(3, 2, 1, count_include_pad=False),
        pooled(np.nanmean, (3, 3), (2, 2), (1,) * 4, fill=np.nan),
    ),
    (nn.AdaptiveAvgPool2d(1), lambda x: x.mean((2, 3), keepdims=True)),
    (nn.AdaptiveMaxPool2d(1), lambda x: x.max((2, 3), keepdims=True)),
    (nn.AdaptiveAvgPool2d((None, 5)), pooled(np.mean, (1, 2), (1, 2), (0,) * 4)),
    (
        nn.BatchNorm2d(GAIN, OFFSET, MEAN, VARIANCE),
        lambda x: scaled((x - per_channel(MEAN)) / np.sqrt(per_channel(VARIANCE) + 1e-5)),
    ),
    (nn.InstanceNorm2d(), lambda x: normalized(x, (2, 3))),
    (nn.InstanceNorm2d(GAIN, OFFSET), lambda x: scaled(normalized(x, (2, 3)))),
    (
        nn.GroupNorm(2, GAIN, OFFSET),
        lambda x: scaled(normalized(x.reshape(2, 2, -1), 2).reshape(x.shape)),
    ),
    (nn.LayerNorm((6, 10), noise(6, 10)), lambda x: normalized(x, (2, 3)) * noise(6, 10)),
    (nn.LocalResponseNorm(3, 0.5, k=2), local_response(3)),
    (nn.LocalResponseNorm(2, 0.5, k=2), local_response(2)),
    (nn.Softmax(1), lambda x: np.exp(x) / np.exp(x).sum(1, keepdims=True)),
    (nn.LogSoftmax(-1), lambda x: x - np.log(np.exp(x).sum(3, keepdims=True))),
    (nn.Upsample(scale_factor=(2, 3)), lambda x: x.repeat(2, 2).repeat(3, 3)),
    (nn.Upsample((3, 5), mode="nearest-exact"), lambda x: x[..., 1::2, 1::2]),
    (
        nn.Upsample(scale_factor=1.75, mode="bilinear"),
        interpolated(lambda n: (np.arange(int(n * 1.75)) + 0.5) / 1.75 - 0.5),
    ),
    (
        nn.Upsample(13, mode="bilinear", align_corners=True),
        interpolated(lambda n: np.linspace(0, n - 1, 13)),
    ),
    (
        nn.PixelShuffle(2),
        lambda x: x.reshape(2, 2, 2, 2, 6, 10).transpose(0, 1, 4, 2, 5, 3).reshape(2, 2, 12, 20),
    ),
    (
        nn.PixelUnshuffle(2),
        lambda x: x.reshape(2, 8, 3, 2, 5, 2).transpose(0, 1, 3, 5, 2, 4).reshape(2, 32, 3, 5),
    ),
    (nn.ZeroPad2d((1, 2, 3, 0)), padded("constant")),
    (nn.ReflectionPad2d((1, 2, 3, 0)), padded("reflect")),
    (nn.ReplicationPad2d((1, 2, 3, 0)), padded("edge")),
    (nn.ReflectionPad2d((2, -8, 0, 0)), lambda x: x[..., [2, 1, 0, 1]]),
    (nn.Upsample(scale_factor=(1.1, 1)), lambda x: x),
    (nn.Flatten(), lambda x: x.reshape(2, -1)),
    (nn.Flatten(0, 1), lambda x: x.reshape(16, 6, 10)),
    (nn.Identity(), lambda x: x),
    (nn.Dropout(0.9), lambda x: x),
]


@pytest.mark.parametrize(("layer", "function"), LAYERS, ids=[repr(layer) for layer, _ in LAYERS])
def test_layers_compute_what_pytorch_defines(device, layer, function):
    x = noise(2, 8, 6, 10)
    assert_close(nn.Sequential(layer, device=device)(x), function(x.astype(float)), 1e-5)


@pytest.mark.parametrize(
    ("width", "how", "at", "source"),
    [
        (480, {"size": (1, 224)}, 119, 254),
        (52, {"size": (1, 44)}, 11, 12),
        (100, {"scale_factor": (1, 2.3)}, 69, 29),
        (3, {"scale_factor": (1, 2.2)}, 2, 1),
        (40, {"scale_factor": (1, 1.01)}, 39, 39),
        (150, {"scale_factor": (1, 1.005)}, 149, 148),
    ],
)
def test_nearest_upsampling_picks_the_pixel_that_pytorch_picks(device, width, how, at, source):
    row = np.arange(width).reshape(1, 1, 1, -1)
    assert nn.Upsample(**how, device=device)(row).ravel()[at] == source
