import numpy as np
import pytest

import wgconv
from tests.execution.networks import network
from tests.nn import reference
from tests.nn.reference import assert_close, filters, noise
from wgconv import nn
from wgconv.ops.binary import Binary

WEIGHT, X = filters(5, 5, 1, 1), noise(2, 5, 3, 7)
ONCE = reference.conv(X, WEIGHT)


@pytest.fixture
def conv():
    return nn.Conv2d(WEIGHT)


@pytest.fixture
def y(device, conv):
    return conv(wgconv.tensor(X, device))


def test_layers_called_in_turn_convert_nothing_in_between(device, conv, y):
    before = device.stats.dispatches
    z = conv(conv(y))
    assert (z.shape, z.dtype, z.nbytes, len(z)) == (X.shape, np.float32, X.nbytes, 2)
    assert device.stats.dispatches == before + 2
    assert_close(z, reference.conv(reference.conv(ONCE, WEIGHT), WEIGHT))


def test_a_layer_sees_what_was_written_to_a_result(conv, y):
    y.view(-1).write(X.ravel())
    assert_close(conv(y), ONCE)


def test_a_result_can_be_overwritten_in_place(conv, y):
    assert conv(y, out=y) is y
    assert_close(y, reference.conv(ONCE, WEIGHT))


def test_a_result_goes_to_a_kernel_as_nchw(device, y):
    source = """#version 450
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer B { float data[]; };
        void main() { data[gl_GlobalInvocationID.x] += float(gl_GlobalInvocationID.x); }"""
    wgconv.Kernel(wgconv.translate(source), device=device)(y, threads=(y.size,))
    assert_close(y, ONCE + np.arange(y.size).reshape(y.shape), 1e-6)


def test_a_result_goes_to_networks_of_any_kind(device, conv):
    def fresh():
        return conv(wgconv.tensor(X, device))

    minus = network(lambda add, a, b: add(Binary("sub"), a, b), "a b")
    assert_close(minus(fresh(), X), ONCE - X)
    assert_close(nn.Identity()(fresh()), ONCE)
    assert_close(nn.Flatten()(fresh()), ONCE.reshape(2, -1))
    assert_close(nn.ReLU(memory_budget=600)(fresh()), ONCE.clip(0))


def test_precisions_can_alternate(conv, y):
    half = nn.ReLU(precision="fp16")(y)
    assert_close(conv(half), reference.conv(ONCE.clip(0), WEIGHT), 2e-3)
    assert_close(half, ONCE.clip(0), 2e-3)


def test_a_result_outlives_its_layer(device):
    assert_close(nn.Conv2d(WEIGHT)(wgconv.tensor(X, device)), ONCE)


def test_a_result_that_fits_a_binding_only_as_halves_can_be_read(device):
    small = wgconv.Device.from_wgpu(device.wgpu, {"max-storage-buffer-binding-size": 1 << 14})
    weight, x = filters(16, 4, 1, 1), noise(1, 4, 20, 20)
    y = nn.Conv2d(weight, precision="fp16")(wgconv.tensor(x, small))
    np.testing.assert_allclose(y.numpy(), reference.conv(x, weight), atol=1e-2)
