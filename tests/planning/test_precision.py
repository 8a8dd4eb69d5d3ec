"""In fp16, masks, squares and floats that are made of integers keep their values."""

import numpy as np
import pytest

import wgconv
from tests.compare import noise
from tests.frontends.onnx.models import assert_agrees, save
from wgconv.frontends.onnx.padded_calls import MOST_CAPACITY

LEFT_PADDED = np.tri(8, dtype=bool) & (np.arange(8) >= 3)
SCORED = """(float[1, 2, 8, 8] x, bool[8, 8] seen) => ({results}) {{
    mask = Where(seen, zero, lowest)
    products = MatMul(x, x)
    scores = Add(products, mask)
    p = Softmax<axis = -1>(scores)
    y = MatMul(p, x)
    again = Add(x, mask)
    z = Softmax<axis = -1>(again) }}"""


def assert_agrees_in_fp16(device, path, *inputs, tolerance):
    assert_agrees(wgconv.load(path, "fp16", device), path, *inputs, tolerance=tolerance)


@pytest.mark.parametrize("results", ["yz", "pyz"], ids=["fused", "with its weights"])
def test_a_query_that_sees_only_padding_is_not_nan(tmp_path, device, results):
    text = SCORED.format(results=", ".join(f"float[1, 2, 8, 8] {name}" for name in results))
    path = save(tmp_path, text, zero=np.float32(0), lowest=np.finfo(np.float32).min)
    assert_agrees_in_fp16(device, path, noise(1, 2, 8, 8), LEFT_PADDED, tolerance=5e-3)


def test_the_angles_of_late_positions_are_not_rounded(tmp_path, device):
    text = """(int64[1, 8] positions) => (float[8, 8] c, float[8, 8] s) {
        row = Cast<to = 1>(positions)
        angles = MatMul(frequencies, row)
        twice = Concat<axis = 0>(angles, angles)
        c = Cos(twice)
        s = Sin(twice) }"""
    path = save(tmp_path, text, frequencies=np.float32([[1], [0.3], [0.1], [0.01]]))
    assert_agrees_in_fp16(device, path, np.arange(3000, 3008)[None], tolerance=1e-3)


def test_an_index_is_taken_apart_exactly_in_floats(tmp_path, device):
    text = """(int64[3] index) => (int64[3] row, int64[3] column) {
        number = Cast<to = 1>(index)
        quotient = Div(number, width)
        whole = Floor(quotient)
        start = Mul(whole, width)
        rest = Sub(number, start)
        row = Cast<to = 7>(whole)
        column = Cast<to = 7>(rest) }"""
    path = save(tmp_path, text, width=np.float32(80))
    assert_agrees_in_fp16(device, path, np.array([2049, 30521, 123457]), tolerance=0)


@pytest.mark.parametrize(
    "nodes",
    [
        "y = MeanVarianceNormalization(x)",
        "y = LpPool<kernel_shape = [2, 2], pads = [1, 1, 0, 0]>(x)",
        "total = ReduceSumSquare(x) norm = Sqrt(total) y = Div(x, norm)",
    ],
)
def test_squares_on_the_way_to_a_norm_do_not_overflow(tmp_path, device, nodes):
    path = save(tmp_path, f"(float[1, 2, 8, 8] x) => (float[1, 2, 8, 8] y) {{ {nodes} }}")
    assert_agrees_in_fp16(device, path, 1000 * noise(1, 2, 8, 8), tolerance=2e-3)


@pytest.mark.parametrize(
    "nodes",
    ["y = ArgMax(reals)", "t, y = TopK(reals, k)", "t, at = TopK(reals, k) y = Cast<to = 7>(t)"],
)
def test_integers_are_ordered_exactly_in_floats(tmp_path, device, nodes):
    text = f"(int64[4] ids) => (int64[?] y) {{ reals = Cast<to = 1>(ids) {nodes} }}"
    path = save(tmp_path, text, k=np.int64([3]))
    assert_agrees_in_fp16(device, path, np.int64([49406, 320, 49407, 2049]), tolerance=0)


def test_booleans_are_counted_exactly_in_floats(tmp_path, device):
    text = """(bool[3000] x) => (int64[3000] y) {
        ones = Cast<to = 1>(x)
        counts = CumSum(ones, axis)
        y = Cast<to = 7>(counts) }"""
    path = save(tmp_path, text, axis=np.int64(0))
    assert_agrees_in_fp16(device, path, np.ones(3000, bool), tolerance=0)


@pytest.mark.parametrize(
    ("node", "shape"),
    [
        ("ReduceSum(x)", (1, 1024, 1, 1)),
        ("MatMul(x, column)", (1, 1, 1, 1024)),
        ("Conv(x, filters)", (1, 1024, 1, 1)),
    ],
)
def test_the_parts_of_a_split_sum_do_not_overflow(tmp_path, device, node, shape):
    text = f"(float{list(shape)} x) => (float[1, 1, 1, 1] y) {{ y = {node} }}"
    ones = np.ones(1024, np.float32)
    path = save(tmp_path, text, column=ones.reshape(-1, 1), filters=ones.reshape(1, -1, 1, 1))
    x = np.float32([2048, -2047]).repeat(512).reshape(shape)
    assert wgconv.load(path, "fp16", device, memory_budget=3000)(x).item() == 512


def test_a_mask_stays_float32_from_one_stage_to_the_next(tmp_path, device):
    text = """(float[32, 32] x, bool[32, 32] seen) => (float[32, 32] y) {
        mask = Where(seen, x, lowest)
        columns = ReduceMax<axes = [0]>(mask)
        scores = Add(mask, columns)
        y = Softmax<axis = -1>(scores) }"""
    path = save(tmp_path, text, lowest=np.float32(-1e30))
    model = wgconv.load(path, "fp16", device, memory_budget=1000)
    assert_agrees(model, path, noise(32, 32), np.tri(32, k=-2, dtype=bool), tolerance=2e-3)


def test_a_mask_stays_float32_from_one_segment_to_the_next(tmp_path, device):
    text = """(float[8, 8] x, bool[8, 8] seen) => (float[8, 8] y) {
        mask = Where(seen, zero, lowest)
        top = ReduceMax<keepdims = 0>(x)
        any = Greater(top, zero)
        z = If(any)<
            then_branch = yes () => (float[8, 8] a) { a = Neg(x) },
            else_branch = no () => (float[8, 8] b) { b = Abs(x) }>
        scores = Add(z, mask)
        y = Softmax<axis = -1>(scores) }"""
    path = save(tmp_path, text, zero=np.float32(0), lowest=np.finfo(np.float32).min)
    assert_agrees_in_fp16(device, path, noise(8, 8), LEFT_PADDED, tolerance=2e-3)


@pytest.mark.parametrize(
    "nodes",
    [
        "found = NonZero(index) numbers = Cast<to = 1>(found) reals = CumSum(numbers, axis)",
        """reals = Scan(last)<num_scan_inputs = 1, body = each (int64[1] i) => (float[1] f) {
            f = Cast<to = 1>(i) }>""",
    ],
    ids=["padded", "stacked"],
)
def test_positions_stay_exact_from_one_segment_to_the_next(tmp_path, device, nodes):
    text = f"""(int64[3000] index, int64[3, 1] last) => (int64[?, ?] y) {{
        {nodes}
        y = Cast<to = 7>(reals) }}"""
    path, index = save(tmp_path, text, axis=np.int64(1)), np.int64(np.arange(3000) > 2996)
    assert_agrees_in_fp16(device, path, index, np.int64([[2049], [4097], [99999]]), tolerance=0)


@pytest.mark.parametrize("capacity", [50, 10], ids=["one segment", "several"])
def test_boxes_that_are_moved_apart_by_class_keep_their_sizes(
    tmp_path, device, monkeypatch, capacity
):
    text = """(float[50, 4] x, float[50] p, int64[50] labels) => (int64[?, 3] y) {
        likely = Greater(p, half)
        boxes = Compress<axis = 0>(x, likely)
        scores = Compress(p, likely)
        classes = Compress(labels, likely)
        extent = ReduceMax(boxes)
        numbers = Cast<to = 1>(classes)
        column = Unsqueeze(numbers, second)
        shifts = Mul(column, extent)
        apart = Add(boxes, shifts)
        batch = Unsqueeze(apart, first)
        lines = Unsqueeze(scores, both)
        y = NonMaxSuppression(batch, lines, most, half) }"""
    axes = {"first": np.int64([0]), "second": np.int64([1]), "both": np.int64([0, 1])}
    path = save(tmp_path, text, half=np.float32([0.5]), most=np.int64([50]), **axes)
    rng = np.random.default_rng(0)
    corners = rng.integers(0, 1000, (10, 2)).repeat(5, 0) + rng.integers(0, 6, (50, 2))
    boxes, scores = np.float32(np.hstack([corners, corners + 20])), np.float32(rng.permutation(50))
    monkeypatch.setitem(MOST_CAPACITY, "NonMaxSuppression", capacity)
    labels = np.arange(50) // 5 * 10
    assert_agrees_in_fp16(device, path, boxes, scores / 8, labels, tolerance=0)


@pytest.mark.filterwarnings("error")
def test_a_mask_input_gets_the_range_warning_only_if_it_is_narrowed(tmp_path, device):
    text = """(float[1, 2, 8, 8] x, float[8, 8] mask) => (float[1, 2, 8, 8] {result}) {{
        products = MatMul(x, x)
        scores = Add(products, mask)
        p = Softmax<axis = -1>(scores)
        y = MatMul(p, x) }}"""
    x, mask = noise(1, 2, 8, 8), np.where(LEFT_PADDED, 0, np.finfo(np.float32).min).astype("f4")
    assert_agrees_in_fp16(device, save(tmp_path, text.format(result="y")), x, mask, tolerance=5e-3)
    with pytest.warns(RuntimeWarning, match="input 'mask' reaches"):
        wgconv.load(save(tmp_path, text.format(result="p")), "fp16", device)(x, mask)


def test_a_tensor_beyond_the_range_gets_the_warning_in_the_first_call(device):
    x = wgconv.tensor(np.full((1, 1, 2, 2), 1e6, np.float32), device)
    with pytest.warns(RuntimeWarning, match="reaches 1e\\+06"):
        wgconv.nn.Conv2d(np.ones((1, 1, 1, 1)), precision="fp16")(x)
