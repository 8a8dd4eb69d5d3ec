import numpy as np
import pytest
from hypothesis import given, settings

from tests.compare import assert_close
from tests.nn import reference
from tests.nn.geometry import convolutions, pairs, transposed_convolutions
from tests.nn.reference import filters, noise
from wgconv import nn


@given(case=convolutions(pairs(1, 12)))
def test_conv2d_agrees_with_numpy_for_any_geometry(device, case):
    layer, x, wanted = case
    assert_close(nn.Sequential(layer, device=device)(x), wanted)


@settings(max_examples=8)
@given(case=convolutions(pairs(1, 12)))
def test_conv2d_in_fp16_agrees_with_numpy_for_any_geometry(device, case):
    layer, x, wanted = case
    assert_close(nn.Sequential(layer, precision="fp16", device=device)(x), wanted, 4e-3)


@given(case=transposed_convolutions(pairs(1, 7)))
def test_conv_transpose2d_agrees_with_numpy_for_any_geometry(device, case):
    layer, x, wanted = case
    assert_close(nn.Sequential(layer, device=device)(x), wanted)


@pytest.mark.parametrize(
    ("padding", "stride", "sides"),
    [
        (1, 1, (1, 1, 1, 1)),
        ((2, 0), 1, (2, 0, 2, 0)),
        ("valid", 1, (0, 0, 0, 0)),
        ("same", 1, (1, 1, 2, 1)),
        ("same", 2, (1, 0, 2, 1)),
    ],
)
def test_each_spelling_of_padding_pads_the_right_sides(device, padding, stride, sides):
    x, weight = noise(1, 4, 7, 8), filters(4, 4, 4, 3)
    got = nn.Conv2d(weight, stride=stride, padding=padding, device=device)(x)
    assert_close(got, reference.conv(x, weight, None, (stride, stride), sides))


@pytest.mark.parametrize(("mode", "numpy_mode"), [("reflect", "reflect"), ("circular", "wrap")])
def test_padding_modes_pad_with_the_input(device, mode, numpy_mode):
    x, weight = noise(1, 4, 5, 6), filters(4, 4, 3, 3)
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (2, 2)], numpy_mode)
    got = nn.Conv2d(weight, padding=(1, 2), padding_mode=mode, device=device)(x)
    assert_close(got, reference.conv(padded, weight))


def test_fp16_neither_overflows_nor_drifts_on_a_long_sum(device):
    x = np.full((1, 2048, 3, 3), 16, np.float32)
    weight = np.ones((4, 2048, 3, 3), np.float32)
    weight[0, 1025:] = -1  # Half way, the sum is 147,600.
    weight[1:] = 2**-14
    got = nn.Conv2d(weight, precision="fp16", device=device)(x)
    assert got.ravel().tolist() == [288, 18, 18, 18]


def test_conv1d_is_a_convolution_of_one_row(device):
    x, weight, bias = noise(2, 5, 17), filters(6, 5, 4), noise(6)
    net = nn.Sequential(nn.Conv1d(weight, bias, 2, 3), nn.ReLU(), device=device)
    wanted = reference.conv(x[:, :, None], weight[:, :, None], bias, (1, 2), (0, 3, 0, 3))
    assert_close(net(x), wanted[:, :, 0].clip(0))


@pytest.mark.parametrize("shape", [(7,), (3, 7), (2, 3, 7)])
def test_linear_acts_on_the_last_axis(device, shape):
    x, weight, bias = noise(*shape), filters(5, 7), noise(5)
    assert_close(nn.Linear(weight, bias, device=device)(x), x.astype(float) @ weight.T + bias)


def test_changing_the_weights_afterwards_does_not_change_the_layer(device):
    x, weight = noise(1, 4, 5, 5), filters(4, 4, 3, 3)
    layer, wanted = nn.Conv2d(weight, device=device), reference.conv(x, weight)
    weight[...] = 0
    assert_close(layer(x), wanted)
