"""Arithmetic on the element types that the onnx package's own cases leave out."""

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close
from tests.frontends.onnx.models import run_onnxruntime, save


def result(folder, device, text, *inputs, opset=17):
    return wgconv.load(save(folder, text, opset), device=device)(*inputs)


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("ReduceMean", [-1, 0, 2**29 - 1]),
        ("ReduceL1", [7, 0, 2**30 - 1]),
        ("ReduceL2", [5, 0, 2**30 - 1]),
    ],
)
def test_a_reduction_of_integers_rounds_toward_zero(tmp_path, device, name, wanted):
    x = np.int32([[-5, 2], [0, 0], [2**30 - 1, 0]])
    text = f"(int32[3, 2] x) => (int32[3] y) {{ y = {name} <axes = [1], keepdims = 0> (x) }}"
    assert_close(result(tmp_path, device, text, x), np.int32(wanted))


def test_an_integer_to_the_power_of_a_float_is_whole_where_it_should_be(tmp_path, device):
    x, y = np.int64([3, -2, 49, 10, 2, 10**6]), np.float32([30, 3, 0.5, 0.5, -1, 0.5])
    text = "(int64[6] x, float[6] y) => (int64[6] z) { z = Pow (x, y) }"
    assert_close(result(tmp_path, device, text, x, y), np.int64([3**30, -8, 7, 3, 0, 1000]))


def test_integers_are_multiplied_and_clipped_exactly(tmp_path, device):
    a, b = np.int64([[2**40 + 1, 3], [-5, 7]]), np.int64([2**20 + 1, -1])
    text = """(int64[2, 2] a, int64[2] b) => (int64[2] y) <int64 low = {-9}> {
        product = MatMul (a, b)
        sum = Gemm <alpha = 2.0, transB = 1> (b, a, product)
        y = Clip (sum, low)
    }"""
    assert_close(result(tmp_path, device, text, a, b), (3 * a @ b).clip(-9))


@pytest.mark.parametrize("budget", [None, 60_000])
def test_both_results_of_top_k_are_computed_in_tiles(tmp_path, device, budget):
    x = np.random.default_rng(0).permutation(60_000).reshape(600, 100).astype(np.float32)
    text = """(float[600, 100] x) => (float[600, 9] y, int64[600, 9] at) <int64[1] k = {9}> {
        minus = Neg (x)
        found, at = TopK (minus, k)
        y = Abs (found)
    }"""
    got = wgconv.load(save(tmp_path, text), device=device, memory_budget=budget)(x)
    assert_close(got["y"], np.sort(x)[:, :9], 0)
    assert_close(got["at"], np.argsort(x)[:, :9])


@pytest.mark.parametrize("exponent", [0.5, -0.5, 1.5])
def test_a_fractional_power_of_minus_zero_or_infinity_has_no_sign(tmp_path, device, exponent):
    text = """(float[6] x, float[1] given) => (float[6] fixed, float[6] open, float[6] folded) {
        fixed = Pow (x, exponent)
        open = Pow (x, given)
        folded = Pow (known, exponent) }"""
    x, given = np.float32([-np.inf, -0.0, 0, np.inf, -1, 4]), np.float32([exponent])
    path = save(tmp_path, text, exponent=given[0], known=x)
    results = wgconv.load(path, device=device)(x, given).values()
    for ours, theirs in zip(results, run_onnxruntime(path, x, given), strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-6)
        assert not np.signbit(ours[:4]).any()
