import re

import numpy as np
import pytest

from wgconv import nn

W = np.ones((6, 4, 3, 3), np.float32)

WRONG_LAYERS = [
    (
        lambda: nn.Conv2d(W[0]),
        ValueError,
        "weight of shape (out, in / groups, height, width), got (4,",
    ),
    (
        lambda: nn.Conv2d(3, 8, 3),
        ValueError,
        "weight of shape (out, in / groups, height, width), got ()",
    ),
    (lambda: nn.Conv2d("w"), TypeError, "real numbers for weight, got str"),
    (lambda: nn.Conv2d(W, np.ones(4)), ValueError, "bias of shape (6,), got (4,)"),
    (lambda: nn.Conv2d([[1], [1, 2]]), ValueError, "weight is not an array of numbers"),
    (lambda: nn.PReLU([[1], [1, 2]]), ValueError, "slopes is not an array of numbers"),
    (lambda: nn.Conv2d(W, padding=[1, [2]]), TypeError, "an int for padding, got [2]"),
    (lambda: nn.Conv2d(W, stride=2**32), ValueError, "stride to fit 32 bits"),
    (lambda: nn.Clip(-1e300, 0), ValueError, "lo to fit float32, got -1e+300"),
    (lambda: nn.Softplus(0), ValueError, "a beta other than 0"),
    (lambda: nn.ReLU()(W, progress=3), TypeError, "(done, total) for progress, got 3"),
    (lambda: nn.ReLU().output_shapes((1, -3)), ValueError, "shape must not be negative"),
    (lambda: nn.Conv2d(W, stride=0), ValueError, "stride to be at least 1, got 0"),
    (lambda: nn.Conv2d(W, stride=1.5), TypeError, "an int for stride, got 1.5"),
    (lambda: nn.Conv2d(W, dilation=(1, 1, 1)), ValueError, "or 2 for dilation, got (1, 1, 1)"),
    (lambda: nn.Conv2d(W, padding=-1), ValueError, "padding to be at least 0, got -1"),
    (lambda: nn.Conv2d(W, padding=(1, 2, 3)), ValueError, "right) for padding, got (1, 2, 3)"),
    (lambda: nn.Conv2d(W, padding="full"), ValueError, "['same', 'valid'] for padding, got 'full'"),
    (
        lambda: nn.Conv2d(W, groups=4),
        ValueError,
        "groups to divide the weight's first axis, 6, got 4",
    ),
    (
        lambda: nn.Conv2d(W, strides=2),
        TypeError,
        "Conv2d() got an unexpected keyword argument 'str",
    ),
    (lambda: nn.ConvTranspose2d(W, None, 2, 0, 2), ValueError, "output_padding below the stride"),
    (lambda: nn.Clip(1, 0), ValueError, "hi to be a number of at least 1.0, got 0"),
    (lambda: nn.LeakyReLU("0.1"), TypeError, "a number for negative_slope, got '0.1'"),
    (lambda: nn.LeakyReLU(True), TypeError, "a number for negative_slope, got True"),
    (lambda: nn.LeakyReLU(np.ones(2)), TypeError, "a number for negative_slope, got array("),
    (lambda: nn.MaxPool2d(2, 2, 0, True), TypeError, "an int for dilation, got True"),
    (lambda: nn.Sequential(autotune="no"), TypeError, "True or False for autotune, got 'no'"),
    (lambda: nn.PReLU(np.ones((2, 2))), ValueError, "slopes of shape (channels,), got (2, 2)"),
    (lambda: nn.MaxPool2d(2, padding=2), ValueError, "at most half the kernel_size (2, 2)"),
    (lambda: nn.BatchNorm2d(None, None, [0], [-1]), ValueError, "running_var + eps to be positive"),
    (lambda: nn.Upsample(), ValueError, "either a size or a scale_factor"),
    (lambda: nn.Sequential(nn.ReLU), TypeError, "layer at position 0, got <class"),
    (lambda: nn.Sequential(precision="fp8"), ValueError, "('fp32', 'fp16'), got 'fp8'"),
    (lambda: nn.Sequential(device=1.5), TypeError, "or an index for device, got 1.5"),
    (lambda: nn.Sequential(memory_budget=0), ValueError, "positive memory_budget, got 0"),
    (lambda: nn.Sequential(memory_budget=2.5), TypeError, "for memory_budget, got 2.5"),
]


@pytest.mark.parametrize(("make", "error", "message"), WRONG_LAYERS)
def test_a_wrong_argument_is_named_with_what_was_expected_and_what_came(make, error, message):
    with pytest.raises(error, match=re.escape(message)):
        make()


def test_numbers_may_be_arrays_of_no_axes_as_npz_files_hold_them():
    assert str(nn.Clip(np.array(0.0), np.array(6, np.float32))) == "Clip(lo=0.0, hi=6.0)"
    assert "stride=(2, 2)" in str(nn.Conv2d(W, stride=np.array(2)))


WRONG_SHAPES = [
    (nn.Conv2d(W), (1, 5, 8, 8), "(N, 4, H, W), got (1, 5, 8, 8)"),
    (nn.Conv2d(W), (4, 8, 8), "(N, 4, H, W), got (4, 8, 8)"),
    (nn.Conv2d(W), (1, 8, 8, 4), "channels-last"),
    (nn.Conv2d(W, dilation=2), (1, 4, 4, 8), "kernel that spans 5x5"),
    (nn.PReLU([1, 2, 3]), (1, 4, 2, 2), "3 channels"),
    (nn.MaxPool2d(2), (8, 8), "(N, C, H, W), got (8, 8)"),
    (nn.Linear(W[0, 0]), (2, 4), "(..., 3), got (2, 4)"),
    (nn.Softmax(2), (2, 4), "dim=2, got shape (2, 4)"),
    (nn.Sequential(nn.Conv2d(W), nn.ReLU(), nn.Conv2d(W)), (1, 4, 8, 8), "layer 2, Conv2d("),
]


@pytest.mark.parametrize(("layer", "shape", "message"), WRONG_SHAPES)
def test_a_wrong_shape_is_told_with_the_shape_expected(layer, shape, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        layer.output_shapes(shape)


def test_sequential_prints_its_layers_with_nested_ones_flattened():
    net = nn.Sequential(nn.Conv2d(W, padding=1), nn.Sequential(nn.ReLU(), nn.MaxPool2d(2)))
    assert str(net).splitlines()[-3:] == [
        "    0: Conv2d(in_channels=4, out_channels=6, kernel_size=(3, 3), padding=1)",
        "    1: ReLU()",
        "    2: MaxPool2d(kernel_size=(2, 2), stride=(2, 2), padding=(0, 0))",
    ]
    assert net.output_shapes((2, 4, 8, 6)) == {"output": (2, 6, 4, 3)}


def test_a_slice_of_a_sequential_is_one_with_the_same_options():
    layers = [nn.ReLU(), nn.Mish(), nn.Tanh()]
    head = nn.Sequential(*layers, precision="fp16")[:2]
    assert (type(head), list(head), head.precision) == (nn.Sequential, layers[:2], "fp16")


@pytest.mark.parametrize("kind", [nn.ReLU, nn.SiLU, nn.SELU, nn.ELU, nn.Hardtanh, nn.Dropout])
def test_inplace_is_taken_and_leaves_the_input_alone(kind, device):
    x = np.float32([-2, 3])
    assert (kind(inplace=True, device=device)(x) == kind(device=device)(x)).all()
    assert x.tolist() == [-2, 3]
