"""What the onnx package's own cases leave out of the operators that take positions as data."""

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.onnx.models import assert_agrees, save

SCATTER = """(float[9, 50, 40] x, int64[7, 60, 30] at, float[7, 60, 30] new) => (float[] y) {
    y = ScatterElements <axis = 1, reduction = "add"> (x, at, new)
}"""


def test_a_scatter_into_a_part_of_its_data_agrees_and_checks_its_indices(tmp_path, device):
    path, at = save(tmp_path, SCATTER, 18), np.random.default_rng(0).integers(-50, 50, (7, 60, 30))
    model = wgconv.load(path, device=device)
    assert_agrees(model, path, noise(9, 50, 40), at, noise(7, 60, 30))
    at[3, 3, 3] = 50
    with pytest.raises(ValueError, match="out of range"):
        model(noise(9, 50, 40), at, noise(7, 60, 30))


def test_a_mean_of_bytes_does_not_wrap_and_rounds_down(tmp_path, device):
    text = """(int8[3] x, int64[3, 1] at, int8[3] new) => (int8[3] y) {
        y = ScatterND <reduction = "mean"> (x, at, new)
    }"""
    model = wgconv.load(save(tmp_path, text, 29), device=device)
    got = model(np.int8([120, -3, 5]), np.int64([[0], [1], [0]]), np.int8([121, -4, 127]))
    assert_close(got, np.int8([122, -4, 5]))


@pytest.mark.parametrize("budget", [None, 150_000])
def test_a_deformable_convolution_with_groups_agrees(tmp_path, device, budget):
    text = """(float[2, 12, 19, 18] x, float[2, 36, 10, 15] offset, float[2, 18, 10, 15] mask)
        => (float[] y) {
        y = DeformConv <group = 2, offset_group = 3, strides = [2, 1], dilations = [1, 3],
                        pads = [1, 0, 2, 0]> (x, w, offset, b, mask)
    }"""
    path = save(tmp_path, text, 19, w=noise(4, 6, 3, 2), b=noise(4))
    model = wgconv.load(path, device=device, memory_budget=budget)
    assert_agrees(model, path, noise(2, 12, 19, 18), 2 * noise(2, 36, 10, 15), noise(2, 18, 10, 15))


def test_a_range_that_starts_elsewhere_in_each_call_is_planned_once(tmp_path, device, monkeypatch):
    text = """(int64 start) => (float[3, 4] y) <int64 three = {3}, int64 one = {1}> {
        end = Add (start, three)
        at = Range (start, end, one)
        y = Gather (table, at)
    }"""
    model = wgconv.load(save(tmp_path, text, table=noise(50, 4)), device=device)
    assert_close(model(0), noise(50, 4)[:3])
    monkeypatch.delattr("wgconv.execution.interpreter.trace")
    assert_close(model(20), noise(50, 4)[20:23])


def test_a_range_of_constant_doubles_has_the_length_that_doubles_give(tmp_path, device):
    text = "() => (double[n] y) { y = Range (start, limit, step) }"
    path = save(tmp_path, text, start=0.0, limit=0.3, step=0.1)
    assert_agrees(wgconv.load(path, device=device), path)


@pytest.mark.parametrize("size", [(1, 2, 3, 5), (1, 1, 2, 1, 3)])
@pytest.mark.parametrize("aligned", [0, 1])
def test_an_affine_grid_keeps_a_batch_of_one(tmp_path, device, size, aligned):
    rank = len(size) - 2
    text = f"""(float[1, {rank}, {rank + 1}] theta) => (float[] grid) {{
        grid = AffineGrid <align_corners = {aligned}> (theta, size)
    }}"""
    path = save(tmp_path, text, 20, size=size)
    assert_agrees(wgconv.load(path, device=device), path, noise(1, rank, rank + 1))


@pytest.mark.parametrize("end", [2**31 - 1, 2**63 - 1, -(2**63)])
def test_a_slice_backwards_to_an_open_end_takes_the_first_element(tmp_path, device, end):
    text = "(float[5] x) => (float[?] y) { y = Slice (x, back, end, back, back) }"
    path = save(tmp_path, text, back=np.int64([-1]), end=np.int64([end]))
    assert_agrees(wgconv.load(path, device=device), path, noise(5))
