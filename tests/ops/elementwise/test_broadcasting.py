from functools import partial, reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import mutually_broadcastable_shapes

from tests.ops.rig import (
    NHWC4,
    ROW_MAJOR,
    Recorder,
    assert_rounded,
    check,
    every_storage,
    run,
    values,
)
from wgconv.ir import FLOAT, Layout
from wgconv.ops.elementwise import Argument, Elementwise, call
from wgconv.ops.elementwise.operator import MAX_INPUTS

SUB = Elementwise.of("sub", FLOAT, FLOAT)


@given(mutually_broadcastable_shapes(num_shapes=2, max_dims=6, max_side=5))
def test_any_shapes_broadcast(device, shapes):
    a, b = (values(shape, seed) for seed, shape in enumerate(shapes.input_shapes))
    check(device, SUB, (a, b), np.asarray(a - b))


def test_six_inputs_broadcast_along_six_axes_that_cannot_be_merged(device):
    shapes = [
        (2, 1, 3, 1, 2, 1),
        (3, 1, 2, 1, 4),
        (4,),
        (2, 1),
        (2, 1, 1, 1, 1, 4),
        (3, 3, 1, 1, 4),
    ]
    inputs = [values(shape, seed) for seed, shape in enumerate(shapes)]
    op = Elementwise(reduce(partial(call, "sub"), map(Argument, range(MAX_INPUTS))))
    check(device, op, inputs, reduce(np.subtract, inputs))


@every_storage
@pytest.mark.parametrize("channels", [3, 8])
def test_operands_between_convolutions_broadcast_either_way(device, storage, channels):
    x = values((2, channels, 5, 6))
    for shape in [x.shape, (2, channels, 1, 1), (channels, 1, 1), (2, 1, 5, 6), (6,), ()]:
        y = values(shape, 1)
        assert_rounded(run(device, SUB, x, y, storage=storage), x - y)
        assert_rounded(run(device, SUB, y, x, storage=storage), y - x)


def test_layouts_mix_and_the_result_stays_nhwc4(device):
    a, b = values((2, 22, 5, 6), 1), values((2, 22, 5, 6), 2)
    for storage in ([ROW_MAJOR, NHWC4], [NHWC4, ROW_MAJOR]):
        recorder = Recorder(device)
        result = recorder.emit(SUB, a, b, storage=storage)
        assert result.layout is Layout.NHWC4
        assert_rounded(recorder.read(result), a - b)


def test_a_function_that_is_not_zero_at_zero_leaves_the_padding_zero(device):
    x = values((1, 5, 3, 3))
    check(device, Elementwise.of("sigmoid", FLOAT), [x], 1 / (1 + np.exp(-x)), NHWC4)


def test_shapes_that_do_not_broadcast_are_named():
    with pytest.raises(ValueError, match=r"\(2, 3\) and \(4,\)"):
        SUB.shape((2, 3), (4,))
