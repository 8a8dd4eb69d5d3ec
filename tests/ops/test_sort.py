import numpy as np
import pytest

from tests.ops.rig import ROW_MAJOR, ROW_MAJOR_HALF, SHORT_LOOPS, Recorder, check, values
from wgconv.ir import INT64, TensorType
from wgconv.ops.sort import ArgExtremum, TopK


def with_ties(shape, dtype=np.float32):
    x = np.round(values(shape) * 3)
    return x.astype(dtype) * (2**40 + 1) if dtype is np.int64 else x.astype(dtype)


def top_k(device, op, x, **target):
    recorder = Recorder(device, **target)
    storage = ROW_MAJOR._replace(dtype=x.dtype)
    (shape, _), _ = op.infer(TensorType(x.shape, x.dtype))
    results = [recorder.result(shape, storage._replace(dtype=each)) for each in (x.dtype, INT64)]
    op.lower(recorder, [recorder.operand(x, storage)], results)
    return [recorder.read(result) for result in results]


@pytest.mark.parametrize(
    ("shape", "axis", "k", "dtype", "largest", "target"),
    [
        ((3, 7), 1, 3, np.float32, True, {}),
        ((2, 2500, 3), 1, 300, np.float32, True, {}),
        ((2, 2500, 3), 1, 1, np.float32, True, {}),
        ((2049,), 0, 2049, np.float32, True, {}),
        ((3, 257), 1, 5, np.float32, True, SHORT_LOOPS),
        ((40, 5), 0, 33, np.int64, False, {}),
        ((2, 30), 1, 30, np.float16, False, {}),
    ],
)
def test_the_first_k_are_those_of_a_stable_sort(device, shape, axis, k, dtype, largest, target):
    x, op = with_ties(shape, dtype), TopK(axis, k, largest)
    order = np.argsort(-x if largest else x, axis, kind="stable").take(range(k), axis)
    for found, positions in (top_k(device, op, x, **target), op.evaluate(x)):
        np.testing.assert_array_equal(positions, order, strict=True)
        np.testing.assert_array_equal(found, np.take_along_axis(x, order, axis), strict=True)


def test_nan_is_sorted_as_the_largest_and_the_zeros_as_equal(device):
    x, op = np.float32([-0.0, np.inf, np.nan, 0, -np.inf, -np.nan]), TopK(0, 6)
    for _, positions in (top_k(device, op, x), op.evaluate(x)):
        assert positions.tolist() == [2, 5, 1, 0, 3, 4]


def test_more_elements_than_there_are_cannot_be_taken():
    with pytest.raises(ValueError, match="cannot take 4 elements from axis 0"):
        TopK(0, 4).infer(TensorType((3,), INT64))


@pytest.mark.parametrize(
    ("shape", "axis", "dtype", "storage"),
    [
        ((2, 21, 5, 6), 1, np.float32, ROW_MAJOR_HALF),
        ((3, 5000), 1, np.float32, ROW_MAJOR),
        ((9, 3), 0, np.int64, ROW_MAJOR),
    ],
)
def test_the_first_maximum_and_the_last_minimum_are_found(device, shape, axis, dtype, storage):
    x = with_ties(shape, dtype).clip(max=None if dtype is np.int64 else 4)
    last = shape[axis] - 1 - np.flip(x, axis).argmin(axis, keepdims=True)
    cases = {ArgExtremum(axis): x.argmax(axis, keepdims=True), ArgExtremum(axis, False, True): last}
    for op, wanted in cases.items():
        check(device, op, [x], wanted, storage)
        np.testing.assert_array_equal(op.compute(x), wanted, strict=True)


@pytest.mark.parametrize("largest", [True, False])
def test_nan_is_both_the_maximum_and_the_minimum(device, largest):
    x = np.float32([np.inf, -np.inf, np.nan, 1, np.nan])
    check(device, ArgExtremum(0, largest), [x], np.int64([2]))
