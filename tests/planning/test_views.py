"""Transposes, slices, broadcasts and reshapes are copied once, or not at all."""

from dataclasses import replace

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.execution.networks import conv, network
from wgconv.ir import Constant
from wgconv.ops.conv import Conv
from wgconv.ops.conv.implicit_gemm import DirectTile
from wgconv.ops.conv.winograd import Winograd
from wgconv.ops.movement import Concat, Expand, Reshape, Slice, Transpose

X = noise(2, 4, 3, 6)


def dispatches_and_result(device, function, x=X):
    before = device.stats.dispatches
    result = network(function, device=device)(x)
    return device.stats.dispatches - before, result


def chain(add, x):
    x = add(Transpose((2, 0, 1)), add(Reshape((8, 3, 6)), x))
    x = add(Slice((range(5, 0, -2), range(8), range(1, 2))), x)
    return add(Reshape((3, 2, 4, 5)), add(Expand((3, 8, 5)), x))


CHAINED = X.reshape(8, 3, 6).transpose(2, 0, 1)[5:0:-2, :, 1:2].repeat(5, 2).reshape(3, 2, 4, 5)


def test_a_chain_of_views_is_one_copy(device):
    count, result = dispatches_and_result(device, chain)
    assert count == 1
    assert np.array_equal(result, CHAINED)


def test_an_elementwise_operator_reads_a_view_in_place(device):
    count, result = dispatches_and_result(device, lambda add, x: add("neg", chain(add, x)))
    assert count == 1
    assert np.array_equal(result, -CHAINED)


def test_axes_that_are_apart_in_memory_are_copied_to_be_merged(device):
    def flattened(add, x):
        return add("neg", add(Reshape((2, 72)), add(Transpose((0, 2, 1, 3)), x)))

    assert np.array_equal(
        dispatches_and_result(device, flattened)[1], -X.swapaxes(1, 2).reshape(2, 72)
    )


@pytest.mark.parametrize(("channels", "copies"), [(4, 0), (3, 2)])
def test_channels_last_around_a_convolution_is_free_for_whole_vectors(device, channels, copies):
    layer, x = conv(channels, channels, 1), noise(2, 3, 5, channels)

    def channels_last(add, x):
        return add(Transpose((0, 2, 3, 1)), add(layer, add(Transpose((0, 3, 1, 2)), x)))

    count, result = dispatches_and_result(device, channels_last, x)
    assert count == 1 + copies
    assert_close(result, x @ layer.weight.array()[:, :, 0, 0].T + layer.bias.array(), 1e-5)


def test_an_output_that_begins_a_larger_tensor_gets_memory_of_its_own(device):
    def first_row(add, x):
        return add(Slice((range(1), range(3))), add("neg", x))

    x = noise(40, 3)
    assert np.array_equal(
        network(first_row, device=device)(wgconv.tensor(x, device)).numpy(), -x[:1]
    )


def test_results_that_are_only_concatenated_are_written_in_place(device):
    def joined(add, x):
        return add(Concat(2), add("neg", x), x, add("abs", x))

    count, result = dispatches_and_result(device, joined)
    assert count == 3
    assert np.array_equal(result, np.concatenate([-X, X, abs(X)], 2))


def test_convolutions_write_their_channels_of_a_concatenation(device):
    weight, bias = (Constant.of(noise(*shape)) for shape in ((8, 1, 3, 3), (8,)))
    depthwise = Conv(weight, bias, padding=(1, 1, 1, 1), groups=8)
    layers = [
        conv(8, 4, 1),
        replace(conv(8, 12), algorithm=Winograd(2, DirectTile(4, 8, 2, 2))),
        depthwise,
    ]
    x = noise(2, 8, 5, 6)

    def joined(add, x):
        return add(Concat(1), *(add("relu", add(layer, x)) for layer in layers))

    model = network(joined, device=device)
    apart = [network(lambda add, x, each=each: add(each, x), device=device)(x) for each in layers]
    assert np.array_equal(model(x), np.concatenate(apart, 1).clip(0))
    assert "Concat" not in {row.operator for row in model.profile(x)}
