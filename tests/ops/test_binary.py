import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import mutually_broadcastable_shapes

from tests.ops.rig import PACKED, PLAIN, Recorder, assert_close, check, every_storage, run, values
from wgconv.ir.op import Layout
from wgconv.ops.activation import Activation
from wgconv.ops.binary import KINDS, Binary

REFERENCES = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
    "prelu": lambda x, slope: np.where(x < 0, x * slope, x),
    "pow": np.power,
    "atan2": np.arctan2,
    "logaddexp": np.logaddexp,
    "fmod": np.fmod,
    "remainder": np.remainder,
    "ieee_remainder": np.vectorize(math.remainder),
    "floor_divide": np.floor_divide,
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_agrees_with_numpy_and_leaves_the_padding_zero(device, kind):
    a, b = values((2, 5, 3, 7), 1), values((2, 5, 3, 7), 2)
    a = np.abs(a) if kind == "pow" else a
    assert_close(run(device, Binary(kind), a, b, storage=PACKED), REFERENCES[kind](a, b))


@pytest.mark.parametrize("kind", ["fmod", "remainder", "ieee_remainder", "floor_divide"])
def test_division_of_whole_numbers_is_exact(device, kind):
    a, b = np.meshgrid(np.arange(-100.0, 100), [-49.0, -7, -2, -1, 1, 2, 3, 6, 10, 41])
    a, b = a[None, None], b[None, None]
    actual = run(device, Binary(kind), a, b, storage=PACKED)
    np.testing.assert_array_equal(actual, REFERENCES[kind](a, b))


@pytest.mark.parametrize("kind", ["fmod", "remainder"])
def test_an_infinite_divisor_leaves_a_remainder(device, kind):
    a, b = (side[None, None] for side in np.meshgrid([-3.0, 0, 3], [-np.inf, np.inf]))
    actual = run(device, Binary(kind), a, b, storage=PACKED)
    np.testing.assert_array_equal(actual, REFERENCES[kind](a, b))


def test_pow_is_right_for_negative_bases_and_zero(device):
    a, b = np.meshgrid([-3, -1, -0.5, 0, 1, 2], [-3, -2, -0.5, 0, 0.5, 1, 2, 3, 4])
    a, b = a[None, None], b[None, None]
    with np.errstate(all="ignore"):
        expected = a**b
    np.testing.assert_allclose(run(device, Binary("pow"), a, b, storage=PACKED), expected, 1e-5)


@given(mutually_broadcastable_shapes(num_shapes=2, max_dims=6, max_side=5))
def test_any_shapes_broadcast(device, shapes):
    a, b = (values(shape, seed) for seed, shape in enumerate(shapes.input_shapes))
    check(device, Binary("sub"), (a, b), np.asarray(a - b))


def test_six_axes_that_cannot_be_merged_broadcast(device):
    a, b = values((2, 1, 3, 1, 2, 1)), values((1, 3, 1, 2, 1, 5))
    check(device, Binary("sub"), (a, b), a - b)


@every_storage
@pytest.mark.parametrize("channels", [3, 8])
def test_operands_between_convolutions_broadcast_either_way(device, storage, channels):
    x = values((2, channels, 5, 6))
    for shape in [x.shape, (2, channels, 1, 1), (channels, 1, 1), (2, 1, 5, 6), (6,), ()]:
        y = values(shape, 1)
        assert_close(run(device, Binary("sub"), x, y, storage=storage), x - y)
        assert_close(run(device, Binary("sub"), y, x, storage=storage), y - x)


def test_layouts_mix_and_the_result_stays_packed(device):
    a, b = values((2, 22, 5, 6), 1), values((2, 22, 5, 6), 2)
    for storage in ([PLAIN, PACKED], [PACKED, PLAIN]):
        recorder = Recorder(device)
        result = recorder.emit(Binary("sub"), a, b, storage=storage)
        assert result.layout is Layout.NHWC4
        assert_close(recorder.read(result), a - b)


def test_an_activation_is_applied_last(device):
    a, b = values((1, 3, 4, 5), 1), values((1, 3, 4, 5), 2)
    actual = run(device, Binary("add", Activation("sigmoid")), a, b, storage=PACKED)
    assert_close(actual, 1 / (1 + np.exp(-a - b)))


def test_shapes_that_do_not_broadcast_are_named():
    with pytest.raises(ValueError, match=r"\(2, 3\) and \(4,\)"):
        Binary("add").shape((2, 3), (4,))
