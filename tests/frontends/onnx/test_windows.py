"""Convolutions with computed weights, and pooling at its edges, beside onnxruntime."""

import numpy as np
import pytest

import wgconv
from tests.compare import noise
from tests.frontends.onnx.models import assert_agrees, save


def declared(name, rank, kind="float"):
    return f"{kind}[{', '.join(f'{name}{axis}' for axis in range(rank))}] {name}"


@pytest.mark.parametrize(
    ("node", "x", "w", "outputs"),
    [
        ("Conv <pads = [1, 0, 2, 1], strides = [2, 1], group = 2>", (2, 4, 7, 6), (6, 2, 3, 2), 6),
        ("Conv <group = 4>", (1, 4, 9, 9), (4, 1, 4, 4), 4),
        ("Conv", (2, 5, 3, 4), (6, 5, 1, 1), 6),
        ("Conv <dilations = [2]>", (2, 3, 11), (4, 3, 3), 4),
        ('Conv <auto_pad = "SAME_LOWER">', (1, 2, 4, 5, 3), (3, 2, 2, 3, 2), 3),
        (
            "ConvTranspose <strides=[2, 3], pads=[1, 0, 0, 1], output_padding=[1, 0], group=2>",
            (2, 4, 3, 4),
            (4, 3, 3, 2),
            6,
        ),
    ],
)
def test_a_convolution_takes_weights_from_its_inputs(node, x, w, outputs, tmp_path, device):
    inputs = f"{declared('x', len(x))}, {declared('w', len(x))}, float[c] b"
    path = save(tmp_path, f"({inputs}) => ({declared('y', len(x))}) {{ y = {node} (x, w, b) }}")
    assert_agrees(wgconv.load(path, device=device), path, noise(*x), noise(*w), noise(outputs))


def test_a_stored_weight_takes_a_computed_bias(tmp_path, device):
    text = "(float[1, 2, 5] x, float[3] b) => (float[1, 3, 4] y) { y = Conv(x, w, b) }"
    path = save(tmp_path, text, w=noise(3, 2, 2))
    assert_agrees(wgconv.load(path, device=device), path, noise(1, 2, 5), noise(3))


@pytest.mark.parametrize(
    ("attributes", "shape"),
    [
        ("kernel_shape = [3, 2], strides = [2, 2], pads = [1, 1, 1, 0]", (2, 3, 7, 6)),
        ("kernel_shape = [2, 2], strides = [2, 3], ceil_mode = 1, storage_order = 1", (2, 2, 5, 7)),
        ("kernel_shape = [3], dilations = [2]", (2, 3, 9)),
        ("kernel_shape = [2, 2, 2], storage_order = 1", (1, 2, 3, 4, 5)),
    ],
)
def test_max_pooling_gives_the_first_of_equal_maxima(attributes, shape, tmp_path, device):
    rank = len(shape)
    results = f"{declared('y', rank)}, {declared('i', rank, 'int64')}"
    text = f"({declared('x', rank)}) => ({results}) {{ y, i = MaxPool <{attributes}> (x) }}"
    path = save(tmp_path, text)
    assert_agrees(wgconv.load(path, device=device), path, np.round(noise(*shape)))


@pytest.mark.parametrize("operator", ["MaxPool", "AveragePool", "LpPool"])
@pytest.mark.parametrize("ceil_mode", [0, 1])
def test_a_window_may_be_larger_than_the_input(operator, ceil_mode, tmp_path, device):
    node = f"{operator} <kernel_shape = [3, 4], strides = [2, 3], ceil_mode = {ceil_mode}>"
    text = f"({declared('x', 4)}) => ({declared('y', 4)}) {{ y = {node} (x) }}"
    path = save(tmp_path, text, opset=19)
    assert_agrees(wgconv.load(path, device=device), path, noise(1, 2, 2, 3))


def test_unpooling_puts_each_maximum_back_where_it_was(tmp_path, device):
    text = """(float[2, 3, 5, 7] x) => (float[2, 3, 5, 7] y) {
        m, i = MaxPool <kernel_shape = [3, 3], strides = [2, 3]> (x)
        y = MaxUnpool <kernel_shape = [3, 3], strides = [2, 3]> (m, i, shape) }"""
    path = save(tmp_path, text, shape=np.int64([2, 3, 5, 7]))
    assert_agrees(wgconv.load(path, device=device), path, noise(2, 3, 5, 7))
