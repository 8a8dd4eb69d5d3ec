"""Branches, loops and sizes that depend on data."""

import _thread
import sys
import threading

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.onnx.models import assert_agrees, parse, save

BRANCH = """(float[n] x) => (float[m] y) {
    total = ReduceSum <keepdims = 0> (x)
    positive = Greater (total, zero)
    y = If (positive) <
        then_branch = yes () => (float[m] a) { a = Concat <axis = 0> (x, x) },
        else_branch = no () => (float[m] b) { b = Neg (x) }
    >
}"""
HALVING = """(float[n] x, int64 most) => (float[n] last, float[t, n] all) {
    last, all = Loop (most, yes, x) <
        body = turn (int64 i, bool going, float[n] v) => (bool more, float[n] w, float[n] row) {
            w = Mul (v, factor)
            largest = ReduceMax <keepdims = 0> (w)
            more = Greater (largest, one)
            count = Cast <to = 1> (i)
            row = Add (w, count)
        }
    >
}"""
SELECTION = """(float[n] x) => (float[m] y) {
    positive = Greater (x, zero)
    kept = Compress (x, positive)
    y = Sqrt (kept)
}"""


def halving(folder, factor=0.5):
    return save(folder, HALVING, yes=True, factor=np.float32(factor), one=np.float32(1))


def test_data_chooses_a_branch_and_each_is_planned_once(tmp_path, device, planned):
    path = save(tmp_path, BRANCH, zero=np.float32(0))
    model = wgconv.load(path, device=device)
    for shift in (3, -3, 4, -4):
        assert_agrees(model, path, noise(5) + shift)
    assert len(planned) == 3


@pytest.mark.parametrize("most", [1, 3, 100])
def test_a_loop_ends_on_its_count_or_its_condition(tmp_path, device, most):
    path = halving(tmp_path)
    assert_agrees(wgconv.load(path, device=device), path, np.float32([100, 3]), np.array(most))


@pytest.mark.parametrize("declared", ["", "int64[]", "int64[?, ?]"])
def test_a_loop_that_never_runs_gives_the_shape_that_its_body_would(device, declared):
    text = f"""(int64[2, 3] x, int64 count) => (int64[?, ?, ?] y) {{
        y = Loop (count, yes) <body = turn (int64 i, bool going) => (bool more, {declared} row) {{
            more = Identity (going)
            row = Add (x, i)
        }}>
    }}"""
    y = wgconv.load(parse(text, yes=True), device=device)(np.ones((2, 3), int), 0)
    assert (y.shape, y.dtype) == ((0, 2, 3), np.int64)


def test_an_operator_whose_function_depends_on_types_runs_in_a_branch(tmp_path, device):
    text = """(float[2, 3] x, int64[2] labels, bool flipped) => (float y) {
        y = If (flipped) <
            then_branch = yes () => (float a) {
                scores = Neg (x)
                a = SoftmaxCrossEntropyLoss (scores, labels)
            },
            else_branch = no () => (float b) { b = SoftmaxCrossEntropyLoss (x, labels) }
        >
    }"""
    path, labels = save(tmp_path, text), np.int64([2, 0])
    assert_agrees(wgconv.load(path, device=device), path, noise(2, 3), labels, np.array(True))


def test_a_loops_body_is_planned_once(tmp_path, device, planned):
    result = wgconv.load(halving(tmp_path), device=device)(np.float32([2**20]), 100)
    assert len(result["all"]) == 20
    assert len(planned) <= 3


def test_ctrl_c_stops_an_endless_loop_and_the_model_goes_on_working(tmp_path, device):
    model = wgconv.load(halving(tmp_path, factor=1), device=device)
    model(np.float32([2]), 2)
    # The second press ends the test even where the first is lost.
    presses = [threading.Timer(seconds, _thread.interrupt_main) for seconds in (0.1, 10)]
    with pytest.raises(KeyboardInterrupt):
        for press in presses:
            press.start()
        model(np.float32([2]), 2**62)
    presses[1].cancel()
    assert_close(model(np.float32([2]), 2)["all"], np.float32([[2], [3]]))


@pytest.mark.parametrize("count", [2, 50], ids=["in the last turn", "in an earlier one"])
def test_a_ctrl_c_that_lands_in_a_finaliser_stops_a_loop_too(device, count):
    class Interrupted:
        def __del__(self):
            raise KeyboardInterrupt

    def step(x):
        turns.append(x)
        if len(turns) == 2:
            Interrupted()
        return x

    text = """(float[1] x, int64 count) => (float[1] y) {
        y = Loop (count, yes, x) <
            body = turn (int64 i, bool going, float[1] s) => (bool more, float[1] t) {
                more = Identity (going)
                t = Relu (s)
            }
        >
    }"""
    model = wgconv.load(parse(text, yes=True), device=device, operators={"Relu": step})
    turns, hook = [], sys.unraisablehook
    with pytest.raises(KeyboardInterrupt):
        model([1], count)
    assert len(turns) == 2
    assert sys.unraisablehook is hook


def test_a_scan_goes_along_any_axis_in_either_direction(tmp_path, device):
    text = """(float[2] start, float[2, t] x) => (float[2] total, float[2, t] sums) {
        total, sums = Scan (start, x) <
            num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
            scan_output_axes = [1], scan_output_directions = [1],
            body = turn (float[2] s, float[2] v) => (float[2] next, float[2] out) {
                next = Add (s, v)
                out = Tanh (next)
            }
        >
    }"""
    path = save(tmp_path, text)
    assert_agrees(wgconv.load(path, device=device), path, noise(2), noise(2, 5))


def test_a_loop_may_grow_a_sequence(tmp_path, device):
    text = """(float[n] x, int64 count) => (float[m] y) {
        none = SequenceEmpty ()
        parts = Loop (count, yes, none) <
            body = turn (int64 i, bool going, seq(float[n]) s) => (bool more, seq(float[n]) t) {
                more = Identity (going)
                k = Cast <to = 1> (i)
                part = Mul (x, k)
                t = SequenceInsert (s, part)
            }
        >
        y = ConcatFromSequence <axis = 0> (parts)
    }"""
    path = save(tmp_path, text, yes=True)
    assert_agrees(wgconv.load(path, device=device), path, noise(3), np.array(4))


def test_a_body_that_is_mapped_over_a_sequence_reads_values_around_it(device, planned):
    text = """(float[t, 3] x, float[3] shift) => (float[?, ?] y) {
        rows = SplitToSequence (x)
        sums = SequenceMap (rows, shift) <
            body = each (float[1, 3] row, float[3] s) => (float[t, 3] z) {
                shifted = Add (row, s)
                z = Mul (shifted, x)
            }
        >
        y = ConcatFromSequence <axis = 0> (sums)
    }"""
    model, x, shift = wgconv.load(parse(text), device=device), noise(5, 3), noise(3)
    assert_close(model(x, shift), np.concatenate([(row + shift) * x for row in x]))
    assert len(planned) == 3


@pytest.mark.parametrize("on_device", [False, True])
def test_a_size_may_depend_on_data_and_be_zero(device, on_device):
    model = wgconv.load(parse(SELECTION, zero=np.float32(0)), device=device)
    for x in map(np.float32, ([4, -1, 9], [-1, -2, -3], [1, 4, 9])):
        y = model(wgconv.tensor(x, device) if on_device else x)
        assert isinstance(y, wgconv.Tensor) == on_device
        assert_close(y, np.sqrt(x[x > 0]))


def test_shapes_that_depend_on_data_cannot_be_told_beforehand():
    with pytest.raises(ValueError, match="depend on the inputs' data, from Compress node"):
        wgconv.load(parse(SELECTION, zero=np.float32(0))).output_shapes((3,))


def test_a_profile_covers_every_segment_and_has_totals(device):
    profile = wgconv.load(parse(SELECTION, zero=np.float32(0)), device=device).profile([4, -1])
    assert {"positive", "y"} <= {row.name for row in profile}
    totals = profile.totals().values()
    assert sum(total.layers for total in totals) == len(profile)
    assert sum(total.milliseconds for total in totals) == pytest.approx(profile.milliseconds)


def test_the_bodys_condition_ends_a_loop_that_is_given_none(tmp_path, device):
    text = HALVING.replace("(most, yes, x)", '(most, "", x)')
    path = save(tmp_path, text, factor=np.float32(0.5), one=np.float32(1))
    assert_agrees(wgconv.load(path, device=device), path, np.float32([5]), np.array(9))


@pytest.mark.parametrize("on_device", [False, True])
def test_a_sequence_goes_in_and_comes_out_as_a_list(device, on_device):
    text = """(seq(float[?]) parts, float[n] x) => (seq(float[?]) more) {
        y = Neg (x)
        more = SequenceInsert (parts, y)
    }"""
    model, arrays = wgconv.load(parse(text), device=device), [noise(2), noise(5)]
    parts = [wgconv.tensor(part, device) for part in arrays] if on_device else arrays
    result = model(parts, noise(3))
    assert not any(got is given for got in result for given in parts)
    for got, wanted in zip(result, [*arrays, -noise(3)], strict=True):
        assert isinstance(got, wgconv.Tensor) == on_device
        assert_close(got, wanted)
    with pytest.raises(TypeError, match="expected a list for input 'parts'"):
        model(noise(2), noise(3))


def test_a_repeated_call_binds_nothing_and_waits_once(device, monkeypatch):
    model, x = wgconv.load(parse(SELECTION, zero=np.float32(0)), device=device), noise(7)
    model(x)
    monkeypatch.setattr(device._engine, "create_bind_group", None)
    before = device.stats.submissions
    assert_close(model(x), np.sqrt(x[x > 0]))
    assert device.stats.submissions - before == 1


def test_a_segment_tiles_within_a_budget(tmp_path):
    device = wgconv.Device()
    path = save(tmp_path, BRANCH, zero=np.float32(0))
    model = wgconv.load(path, device=device, memory_budget="256K")
    assert_agrees(model, path, noise(100_000) - 1)
    assert device.stats.peak_bytes <= 256 << 10


def test_a_profile_leaves_no_failure_for_the_next_call(device):
    """It runs the commands again, when later results have taken over the indices' memory."""
    text = """(int32[64] ids) => (float[64] y) {
        a = Gather (table, ids)
        b = Softmax (a)
        y = LogSoftmax (b)
    }"""
    model, ids = wgconv.load(parse(text, table=noise(64)), device=device), np.arange(64)
    wanted = model(ids)
    model.profile(ids)
    assert_close(model(ids), wanted, 0)


@pytest.mark.filterwarnings("error")
def test_only_an_input_that_some_segment_narrows_gets_the_fp16_warning(tmp_path, device):
    text = """(float[3, 3] x, float[3, 3] far, bool squared) => (float[3, 3] y) {
        shifted = Add (x, one)
        y = If (squared) <
            then_branch = yes () => (float[3, 3] a) { a = MatMul (shifted, shifted) },
            else_branch = no () => (float[3, 3] b) { b = Add (far, far) }
        >
    }"""
    model = wgconv.load(save(tmp_path, text, one=np.float32(1)), "fp16", device=device)
    x, far = noise(3, 3), np.full((3, 3), -1e9, np.float32)
    assert (model(x, far, False) == -2e9).all()
    with pytest.warns(RuntimeWarning, match="input 'x' reaches"):
        model(far, x, True)
