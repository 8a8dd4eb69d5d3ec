import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ops.rig import (
    AS_CPU,
    AS_GPU,
    NHWC4,
    NHWC4_HALF,
    ROW_MAJOR,
    SHORT_LOOPS,
    Recorder,
    assert_rounded,
    both_layouts,
    check,
    every_storage,
    run,
    shapes,
    values,
)
from wgconv.ir import Graph, Value
from wgconv.ops.reduce import KINDS, Reduce

REFERENCES = {
    "sum": np.sum,
    "mean": np.mean,
    "max": np.max,
    "min": np.min,
    "prod": np.prod,
    "l1": lambda x, **over: np.abs(x).sum(**over),
    "l2": lambda x, **over: np.sqrt(np.square(x).sum(**over)),
    "sum_square": lambda x, **over: np.square(x).sum(**over),
    "log_sum": lambda x, **over: np.log(x.sum(**over)),
    "log_sum_exp": np.logaddexp.reduce,
}
SUBSETS = [axes for count in range(5) for axes in itertools.combinations(range(4), count)]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_agrees_with_numpy_whatever_the_padding_holds(device, kind):
    x = np.abs(values((2, 5, 3, 11))) * (-1 if kind == "max" else 1)
    for axis in (1, 3):
        expected = REFERENCES[kind](x, axis=axis, keepdims=True)
        assert_rounded(run(device, Reduce(kind, (axis,)), x, storage=NHWC4, **AS_CPU), expected)


@every_storage
@pytest.mark.parametrize("shape", [(2, 5, 3, 7), (3, 40, 2, 36), (2, 1, 4, 1)])
def test_any_axes_reduce_in_any_storage(device, storage, shape):
    x = values(shape)
    for axes in SUBSETS:
        check(device, Reduce("mean", axes), (x,), x.mean(axes, keepdims=True), storage)


@both_layouts
@pytest.mark.parametrize("target", [AS_GPU, AS_GPU | SHORT_LOOPS, AS_CPU | SHORT_LOOPS], ids=str)
def test_workgroups_and_chunks_count_every_element_once(device, storage, target):
    x = np.round(values((3, 36, 25, 44)) * 4)
    for axes in SUBSETS:
        actual = run(device, Reduce("sum", axes), x, storage=storage, **target)
        np.testing.assert_array_equal(actual, x.sum(axes, keepdims=True))


@given(shapes(8, 3), st.sets(st.integers(0, 7)))
def test_eight_axes_reduce(device, shape, axes):
    x, axes = values(shape), tuple(axes)
    check(device, Reduce("mean", axes), (x,), x.mean(axes, keepdims=True))


def test_the_same_input_gives_the_same_bits(device):
    x = values((3, 36, 25, 44)) / 3
    sums = [run(device, Reduce("sum", (0, 2, 3)), x, storage=NHWC4, **AS_GPU) for _ in range(5)]
    assert len({total.tobytes() for total in sums}) == 1


def test_a_long_mean_in_half_precision_neither_overflows_nor_drifts(device):
    x = np.full((1, 4, 600, 500), 1000.0)
    assert (run(device, Reduce("mean", (2, 3)), x, storage=NHWC4_HALF) == 1000).all()


@pytest.mark.parametrize("target", [AS_GPU, AS_CPU], ids=str)
def test_global_pooling_of_a_classifier_is_one_launch(device, target):
    recorder = Recorder(device, **target)
    recorder.emit(Reduce("mean", (2, 3)), values((1, 2048, 7, 7)), storage=NHWC4)
    assert len(recorder.calls) == 1


@pytest.mark.parametrize(("kind", "expected"), [("sum", 0), ("prod", 1), ("max", -np.inf)])
def test_no_elements_reduce_to_the_identity(device, kind, expected):
    actual = run(device, Reduce(kind, (1,)), values((2, 0, 3)), storage=ROW_MAJOR)
    np.testing.assert_array_equal(actual, np.full((2, 1, 3), expected))


def test_the_log_of_a_sum_of_exponentials_takes_infinities(device):
    inf, nan = np.inf, np.nan
    x = np.float32([[inf, inf, 1], [inf, -inf, 1], [-inf, -inf, -inf], [inf, inf, nan]])
    actual = run(device, Reduce("log_sum_exp", (1,)), x, storage=ROW_MAJOR)
    np.testing.assert_array_equal(actual.ravel(), [inf, inf, -inf, nan])


def test_an_axis_out_of_range_is_named():
    with pytest.raises(ValueError, match=r"shape \(2, 3\), but got \(2,\)"):
        Reduce("sum", (2,)).shape((2, 3))


@pytest.mark.parametrize("count", [7, 21, 255])
def test_a_mean_from_two_halves_is_still_correctly_rounded(device, count):
    x = np.arange(1, 200, dtype=np.float32)[:, None].repeat(count, 1)
    graph, known = Graph({}), {Value(x.shape): x}
    result = Reduce("mean", (1,)).split_reduction(graph, *known)
    for node in graph.nodes:
        arrays = [each.constant.array() if each.constant else known[each] for each in node.inputs]
        known[node.output] = run(device, node.op, *arrays)
    np.testing.assert_array_equal(known[result], x[:, :1])
