"""Operators that move or reduce elements are exact on integers and booleans of every width."""

import numpy as np
import pytest

from tests.ops.rig import NHWC4, ROW_MAJOR, assert_rounded, check, run
from wgconv.ir import INT64, TensorType, UnsupportedError
from wgconv.ops.movement import Concat, Transpose
from wgconv.ops.normalize import Softmax
from wgconv.ops.pad import Pad
from wgconv.ops.reduce import Reduce
from wgconv.ops.resize import Resize


def bits(shape, dtype):
    raw = np.random.default_rng(0).integers(-(2**63), 2**63, shape)
    return raw % 2 == 1 if dtype is bool else raw.astype(dtype)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.int64], ids=lambda t: t.__name__)
def test_elements_are_moved_bit_for_bit(device, dtype):
    x = bits((2, 3, 5, 4), dtype)
    fill = True if dtype is bool else np.iinfo(dtype).max
    padded = np.pad(x, [(0, 0), (0, 0), (1, 2), (0, 0)], constant_values=fill)
    for op, inputs, wanted in [
        (Transpose((0, 3, 1, 2)), [x], x.transpose(0, 3, 1, 2)),
        (Concat(3), [x[..., :1], x], np.concatenate([x[..., :1], x], 3)),
        (Pad((0, 0, 1, 0), (0, 0, 2, 0), value=fill), [x], padded),
        (Resize((2, 3, 10, 4), transform="asymmetric", rounding="floor"), [x], x.repeat(2, 2)),
    ]:
        assert_rounded(run(device, op, *inputs), wanted)


@pytest.mark.parametrize(
    ("kind", "dtype", "axes", "storage"),
    [
        ("sum", np.int64, (3,), ROW_MAJOR),
        ("sum", np.int64, (0, 1, 2, 3), ROW_MAJOR),
        ("max", np.int8, (1, 3), NHWC4),
        ("min", np.uint64, (1,), NHWC4),
        ("prod", np.int32, (0, 2), ROW_MAJOR),
        ("sum", np.int32, (), ROW_MAJOR),
    ],
)
def test_integers_are_reduced_exactly(device, kind, dtype, axes, storage):
    x = bits((2, 3, 4, 4200), dtype)
    wanted = getattr(np, kind)(x, axes, keepdims=True).astype(dtype)
    check(device, Reduce(kind, axes), [x], wanted, storage)


def test_the_largest_of_no_integers_is_the_smallest_of_their_type(device):
    assert_rounded(run(device, Reduce("max", (0,)), np.int16([])), np.int16([-32768]))


def test_an_operator_on_floats_refuses_integers():
    with pytest.raises(UnsupportedError, match="Softmax takes floats, and is given int64"):
        Softmax((0,)).infer(TensorType((3,), INT64))
