import itertools
import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.ops.rig import (
    NHWC4,
    NHWC4_HALF,
    SHORT_LOOPS,
    Recorder,
    assert_rounded,
    both_layouts,
    check,
    every_storage,
    run,
    values,
)
from wgconv.ops.pool import AdaptivePool, Pool

kinds = pytest.mark.parametrize("kind", ["max", "average"])


def combine(kind, x, windows):
    """`windows` has, for each of the last axes, each output's (positions, divisor)."""
    lead = x.ndim - len(windows)
    y = np.empty(x.shape[:lead] + tuple(map(len, windows)))
    for at in np.ndindex(y.shape[lead:]):
        positions, divisors = zip(
            *(axis[i] for axis, i in zip(windows, at, strict=True)), strict=True
        )
        taps = [x[(..., *tap)] for tap in itertools.product(*positions)]
        if kind == "max":
            y[(..., *at)] = np.max(taps, axis=0) if taps else -np.inf
        else:
            y[(..., *at)] = np.sum(taps, axis=0) / max(math.prod(divisors), 1)
    return y


def pooled(op, x):
    windows = []
    for i, size in enumerate(x.shape[-len(op.kernel) :]):
        step = op.dilation[i] if op.dilation else 1
        end = size + op.after[i]
        axis = []
        for start in itertools.count(-op.before[i], op.stride[i]):
            taps = range(start, start + op.kernel[i] * step, step)
            if taps[-1] >= end + op.ceil_mode * (op.stride[i] - 1):
                break
            inside = [tap for tap in taps if 0 <= tap < size]
            axis.append(
                (inside, sum(tap < end for tap in taps) if op.count_padding else len(inside))
            )
        if op.ceil_mode and axis and (len(axis) - 1) * op.stride[i] - op.before[i] >= size:
            axis.pop()
        windows.append(axis)
    return combine(op.kind, x, windows)


@st.composite
def poolings(draw, kind, rank):
    def each(low, high):
        return draw(st.tuples(*[st.integers(low, high)] * rank))

    options = each(1, 4), each(1, 3), each(0, 2), each(0, 2), each(1, 2)
    op = Pool(kind, *options, ceil_mode=draw(st.booleans()), count_padding=draw(st.booleans()))
    return op, values((2, draw(st.integers(1, 9)), *each(5, 9)))


@kinds
@every_storage
@given(st.data())
def test_pooling_in_two_dimensions_takes_every_option(device, kind, storage, data):
    op, x = data.draw(poolings(kind, 2))
    expected = pooled(op, x)
    assume(expected.size)
    check(device, op, (x,), expected, storage)


@kinds
@pytest.mark.parametrize("rank", [1, 3])
@given(st.data())
def test_pooling_works_in_one_and_three_dimensions(device, kind, rank, data):
    op, x = data.draw(poolings(kind, rank))
    expected = pooled(op, x)
    assume(expected.size)
    check(device, op, (x,), expected)


@kinds
@both_layouts
@pytest.mark.parametrize("size", [(1, 1), (3, 4), (7, 1), (9, 13)])
def test_adaptive_windows_cover_the_input(device, kind, storage, size):
    x = values((2, 5, 7, 10))
    spans = [
        [range(math.floor(i * have / want), math.ceil((i + 1) * have / want)) for i in range(want)]
        for have, want in zip(x.shape[2:], size, strict=True)
    ]
    expected = combine(kind, x, [[(span, len(span)) for span in axis] for axis in spans])
    check(device, AdaptivePool(kind, size), (x,), expected, storage)


@kinds
def test_a_window_longer_than_the_loop_limit_is_cut_into_pieces(device, kind):
    op, x = Pool(kind, (3, 37), (1, 5), (1, 9), (1, 9), (1, 2)), values((1, 3, 4, 90))
    recorder = Recorder(device, **SHORT_LOOPS)
    assert_rounded(recorder.read(recorder.emit(op, x, storage=NHWC4)), pooled(op, x))
    assert len(recorder.calls) == {"max": 4, "average": 5}[kind]


def test_a_window_past_what_old_drivers_loop_over_is_whole(device):
    x = values((1, 1, 1, 70_001)) + 1
    op = Pool("average", (1, 70_000), (1, 1), (0, 0), (0, 0))
    expected = np.stack([x[..., :-1].mean(-1), x[..., 1:].mean(-1)], -1)
    assert_rounded(run(device, op, x, storage=NHWC4), expected)


def test_a_window_over_the_whole_input_runs_as_a_reduction(device):
    x = values((2, 8, 7, 7))
    recorder = Recorder(device)
    result = recorder.emit(Pool("average", (7, 7), (1, 1), (0, 0), (0, 0)), x, storage=NHWC4)
    assert recorder.shaders == ["reduce"]
    assert_rounded(recorder.read(result), x.mean((2, 3), keepdims=True))


def test_equal_tiles_have_equal_parts():
    op, shape = Pool("max", (3, 3), (2, 2), (1, 1), (1, 1)), (1, 4, 64, 64)
    a, b = (op.tile([shape], (range(1), range(4), range(y, y + 8), range(32))) for y in (8, 16))
    assert a.op == b.op
    assert a.inputs[0][2] == range(15, 32)


def test_an_input_smaller_than_the_window_is_named():
    with pytest.raises(ValueError, match=r"larger input than \(1, 1, 2, 2\)"):
        Pool("max", (3, 3), (1, 1), (0, 0), (0, 0)).shape((1, 1, 2, 2))


@pytest.mark.parametrize("kernel", [(3, 3), (15, 7), (1, 3001), (3, 5, 7)])
def test_an_average_that_is_a_whole_number_comes_out_whole(device, kernel):
    x = np.random.default_rng(0).integers(0, 256, (40, 2, *kernel))
    pairs = x.reshape(80, -1)
    pairs[:, 0] -= pairs.sum(1) % pairs.shape[1]
    zeros = (0,) * len(kernel)
    x = np.concatenate([x, x], -1).astype(np.float32)
    got = run(device, Pool("average", kernel, kernel, zeros, zeros), x)
    np.testing.assert_array_equal(got.reshape(80, 2)[:, 0], pairs.sum(1) // pairs.shape[1])


def test_the_sums_of_a_large_window_do_not_overflow_float16(device):
    x = np.full((1, 4, 20, 20), 60_000.0)
    got = run(device, Pool("average", (10, 10), (10, 10), (0, 0), (0, 0)), x, storage=NHWC4_HALF)
    assert (got == 60_000).all()


@both_layouts
@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("side", [2, 9])
def test_maxima_of_bytes_are_bytes(device, storage, dtype, side):
    x = np.random.default_rng(0).integers(0, 256, (2, 5, 11, 10)).astype(dtype)
    op = Pool("max", (side, side), (2, 1), (1, 1), (1, 0))
    check(device, op, (x,), pooled(op, x).astype(dtype), storage)
