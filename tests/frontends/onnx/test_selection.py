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


def test_arithmetic_on_a_size_may_overflow_at_the_capacity(tmp_path, device):
    nodes = """size = Shape (kept)  narrow = Cast <to = 6> (size)
        stride = Constant <value = int32 {500000000}> ()  y = Mul (narrow, stride)"""
    path = selecting(tmp_path, nodes, "int32[2] y")
    assert_agrees(wgconv.load(path, device=device), path, with_positive_rows(3))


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


def test_a_large_selection_goes_on_with_little_padding(tmp_path, device, planned, monkeypatch):
    monkeypatch.setattr(tracing, "_MOST_PADDED", 20)
    path = selecting(tmp_path, "y = Neg (kept)")
    model = wgconv.load(path, device=device)
    for count in (5, 6):
        assert_agrees(model, path, with_positive_rows(count))
    assert [value.shape for value in planned[-1].outputs.values()] == [(6, 4)]
    assert len(planned) == 2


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


HEAD = """(float[2, 4, 9, 9] features, float[40, 4] boxes, float[40] scores)
    => (float[?, ?, ?, ?] y) {
    likely = Greater (scores, zero)
    rois = Compress <axis = 0> (boxes, likely)
    levels = Compress (scores, likely)
    count = Shape (levels)
    shape = Concat <axis = 0> (count, pooled)
    blank = ConstantOfShape (shape)
    high = Greater (levels, half)
    found = NonZero (high)
    rows = Squeeze (found, i0)
    some = Gather (rois, rows)
    images = Mod (rows, two)
    crops = RoiAlign <output_height = 3, output_width = 3> (features, some, images)
    places = Reshape (rows, first_axis)
    extent = Shape (crops)
    targets = Expand (places, extent)
    merged = ScatterElements (blank, targets, crops)
    hidden = Conv <pads = [1, 1, 1, 1]> (merged, kernels)
    flat = Flatten (hidden)
    logits = Gemm (flat, matrix)
    classes = Softmax (logits)
    length = Squeeze (count)
    positions = Range (start, length, step)
    reals = Cast <to = 1> (positions)
    shifts = Reshape (reals, column)
    shifted = Add (classes, shifts)
    all = Slice (shifted, i0, count, i0)
    square = Unsqueeze (all, middle)
    y = Pad (square, margins)
}"""


def test_a_head_on_found_boxes_is_planned_for_buckets_of_counts(tmp_path, device, planned):
    weights = {
        **NUMBERS,
        "half": np.float32(0.5),
        "start": np.int64(0),
        "step": np.int64(1),
        "pooled": np.int64([4, 3, 3]),
        "first_axis": np.int64([-1, 1, 1, 1]),
        "middle": np.int64([1, 2]),
        "margins": np.int64([0, 0, 1, 1] * 2),
        "kernels": noise(4, 4, 3, 3),
        "matrix": noise(36, 5) / 8,
    }
    path, rng = save(tmp_path, HEAD, **weights), np.random.default_rng(0)
    model = wgconv.load(path, device=device)
    for low, high in [(5, 4), (12, 0), (8, 2), (9, 3), (0, 0), (0, 3), (1, 1)]:
        scores = rng.permutation(np.float32([0.25] * low + [1] * high + [-1] * (40 - low - high)))
        boxes = np.sort(rng.uniform(0, 9, (40, 2, 2)), 1).reshape(40, 4).astype(np.float32)
        assert_agrees(model, path, noise(2, 4, 9, 9), boxes, scores)
    assert [graph.items["y"].value.shape[0] for graph in planned[1:]] == [12, 4]


@pytest.mark.parametrize("kind", ["int64", "float"])
def test_ranges_of_like_lengths_share_a_plan(tmp_path, device, planned, kind):
    text = f"""({kind} start, {kind} limit, {kind} step) => ({kind}[n] y) {{
        end = Add (limit, step)
        numbers = Range (start, end, step)
        y = Mul (numbers, numbers)
    }}"""
    path = save(tmp_path, text)
    model = wgconv.load(path, device=device)
    for ends in [(0, 12, 1), (3, 31, 2), (9, -6, -1), (5, 0, 1), (5, 6, 1)]:
        assert_agrees(model, path, *(np.array(x, kind.replace("float", "float32")) for x in ends))
    assert len(planned) == 3  # Before the Range, and for up to 16 and up to 4 numbers.
