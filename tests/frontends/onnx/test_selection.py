"""Results whose sizes depend on data, and what goes on with their padding."""

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.onnx.models import assert_agrees, parse, save
from wgconv.execution import tracing

NUMBERS = {
    **{f"i{n}": np.int64([n]) for n in (0, 1, 2, 4, 6)},
    "back": np.int64([-1]),
    "two": np.int64(2),
    "zero": np.float32(0),
    "column": np.int64([-1, 1]),
    "overlap": np.float32([0.3]),
}

# As PyTorch exports a YOLO that gives six rows, however many boxes it finds.
DETECTOR = """(float[40, 4] boxes, float[40] scores) => (float[6, 5] y, int64[k] kept) {
    likely = Greater (scores, zero)
    found = NonZero (likely)
    places = Transpose (found)
    some_boxes = GatherND (boxes, places)
    some_scores = Compress (scores, likely)
    size = Shape (some_scores)
    as_column = Concat <axis = 0> (size, i1)
    score_column = Reshape (some_scores, as_column)
    rows = Concat <axis = 1> (some_boxes, score_column)
    batch = Unsqueeze (some_boxes, i0)
    line = Unsqueeze (some_scores, i0)
    lines = Unsqueeze (line, i0)
    survivors = NonMaxSuppression (batch, lines, most, overlap)
    numbers = Gather <axis = 1> (survivors, two)
    kept = Slice (numbers, i0, i6)
    best = Gather (rows, kept)
    count = Shape <end = 1> (best)
    lacking = Sub (i6, count)
    pads = Concat <axis = 0> (i0, i0, lacking, i0)
    y = Pad (best, pads)
}"""


def selecting(folder, nodes, result="float[?, ?] y"):
    """A model that goes on from `kept`, the rows of its input that begin with a positive number."""
    text = f"""(float[9, 4] x) => ({result}) {{
        first = Slice (x, i0, i1, i1)
        flat = Squeeze (first, i1)
        mask = Greater (flat, zero)
        kept = Compress <axis = 0> (x, mask)
        {nodes}
    }}"""
    return save(folder, text, **NUMBERS)


def with_positive_rows(count):
    x = noise(9, 4)
    x[:, 0] = np.abs(x[:, 0]) * np.where(np.arange(9) * 2 % 9 < count, 1, -1)
    return x


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_a_detector_is_planned_once_and_waits_once(tmp_path, device, planned, precision):
    path, rng = save(tmp_path, DETECTOR, most=np.int64([99]), **NUMBERS), np.random.default_rng(0)
    model = wgconv.load(path, precision, device)
    for count in (3, 0, 1, 40, 17):
        boxes = np.float32(rng.integers(0, 20, (40, 4)))
        scores = np.float32(rng.permutation(40) + count - 39)
        before = device.stats.submissions
        assert_agrees(model, path, boxes, scores)
    assert (len(planned), device.stats.submissions - before) == (1, 1)


@pytest.mark.parametrize(
    "nodes",
    [
        "a, b = Split <axis = 1> (kept)  t = Sub (a, b)  y = Transpose (t)",
        "t = ReduceMax <axes = [1]> (kept)  size = Shape (kept)  y = Expand (t, size)",
        "y = Reshape (kept, column)",
        "m = Not (mask)  rest = Compress <axis = 0> (x, m)  y = Concat <axis = 0> (kept, x, rest)",
        "n = Shape <end = 1> (kept)  k = Min (n, i2)  y, at = TopK <axis = 0> (kept, k)",
        "t = Greater (kept, zero)  u = NonZero (t)  v = Transpose (u)  w = GatherND (kept, v)"
        "  y = Unsqueeze (w, i0)",
        # The padding is no divisor of zero, and no index out of range.
        "t = Ceil (first)  u = Relu (t)  v = Cast <to = 7> (u)  w = Compress <axis = 0> (v, mask)"
        "  q = Div (w, w)  r = Neg (q)  s = Gather (kept, r)  y = Flatten (s)",
    ],
)
def test_what_goes_on_with_padding_is_planned_once(tmp_path, device, planned, nodes):
    path = selecting(tmp_path, nodes)
    model = wgconv.load(path, device=device)
    for count in (4, 1, 9):
        assert_agrees(model, path, with_positive_rows(count))
    assert len(planned) == 1


@pytest.mark.parametrize(
    "nodes",
    [
        "y = ReduceSum (kept, i0)",
        "y = Slice (kept, back, i6)",
        "y = Softmax <axis = 0> (kept)",
        "n = Shape (kept)  m = Mul (n, n)  t = Cast <to = 1> (m)  y = Unsqueeze (t, i0)",
        "n = Shape <end = 1> (kept)  y = Slice (x, i0, n)",
    ],
)
@pytest.mark.parametrize("on_device", [False, True])
def test_padding_never_reaches_what_needs_the_exact_tensor(tmp_path, device, nodes, on_device):
    path = selecting(tmp_path, nodes)
    model = wgconv.load(path, device=device)

    def call(x):
        return model(wgconv.tensor(x, device)).numpy() if on_device else model(x)

    for count in (4, 0):
        assert_agrees(call, path, with_positive_rows(count))


def test_padding_lasts_past_a_branch_on_whether_anything_was_found(tmp_path, device, planned):
    nodes = """shape = Shape (kept)  size = ReduceProd (shape)  none = Equal (size, i0)
        y = If (none) <
            then_branch = empty () => (float[?, ?] a) { a = Neg (x) },
            else_branch = some () => (float[?, ?] b) { top = ReduceMax (kept)  b = Sub (kept, top) }
        >"""
    path = selecting(tmp_path, nodes)
    model = wgconv.load(path, device=device)
    for count in (4, 0, 1, 9):
        assert_agrees(model, path, with_positive_rows(count))
    assert len(planned) == 3  # Before the branch, and each way after it.


def test_an_index_counts_from_the_length_and_not_from_the_capacity(tmp_path, device):
    path = selecting(tmp_path, "a = Gather (kept, back)  b = Gather (kept, i4)  y = Add (a, b)")
    model = wgconv.load(path, device=device)
    assert_agrees(model, path, with_positive_rows(6))
    with pytest.raises(ValueError, match="an index is out of range"):
        model(with_positive_rows(4))


def test_a_large_selection_is_cut_to_its_count_at_once(tmp_path, device, planned, monkeypatch):
    monkeypatch.setattr(tracing, "_MOST_PADDED", 20)
    path = selecting(tmp_path, "y = Neg (kept)")
    assert_agrees(wgconv.load(path, device=device), path, with_positive_rows(4))
    assert [value.shape for value in planned[-1].outputs.values()] == [(4, 4)]


def test_a_mask_beyond_the_memory_budget_is_tiled(device):
    model = parse("(float[a, b] x) => (int64[2, n] y) { y = NonZero (x) }")
    x = np.maximum(noise(50, 100), 0)
    assert_close(wgconv.load(model, device=device, memory_budget=16_000)(x), np.array(x.nonzero()))


@pytest.mark.parametrize("attributes", ["sorted = 0", "axis = 0", "axis = 1, sorted = 0"])
def test_unique_agrees_with_onnxruntime(tmp_path, device, planned, attributes):
    shape = "?, ?" if "axis" in attributes else "?"
    text = f"""(float[a, b] x) => (float[{shape}] y, int64[?] i, int64[?] j, int64[?] n) {{
        y, i, j, n = Unique <{attributes}> (x)
    }}"""
    path, rng = save(tmp_path, text), np.random.default_rng(0)
    model = wgconv.load(path, device=device)
    for kinds in (2, 5):
        rows = np.float32(rng.integers(-1, kinds, (12, 3)))[:, [0, 1, 0, 2, 1]]
        assert_agrees(model, path, rows[rng.integers(0, 12, 41)])
    assert len(planned) == 1


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_unique_tells_all_floats_apart_but_for_zeros_and_nan(device, precision):
    model = parse("""(float[a] x) => (float[?] y, int64[?] i, int64[?] j, int64[?] n) {
        y, i, j, n = Unique (x)
    }""")
    x = np.float32([2049, -np.nan, 1e-40, 0, 2048, -np.inf, -0.0, np.nan, -1e-9, 2049, np.inf, -3])
    got = wgconv.load(model, precision, device)(x).values()
    for ours, theirs in zip(got, np.unique(x, True, True, True), strict=True):
        np.testing.assert_array_equal(ours, theirs)
