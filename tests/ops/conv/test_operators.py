from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ops import rig
from tests.ops.conv.cases import case
from wgconv.ir import Constant, Value


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


@given(
    transposed=st.booleans(),
    groups=st.integers(1, 5),
    channels=pairs(1, 6),
    kernel=pairs(1, 4),
    stride=pairs(1, 3),
    dilation=pairs(1, 2),
    padding=st.tuples(*[st.integers(0, 3)] * 4),
)
def test_any_region_can_be_computed_alone(device, transposed, groups, channels, kernel, **geometry):
    shape = (2, groups * channels[0], 9, 8)
    op, inputs, wanted = case(
        shape, groups * channels[1], kernel, transposed, groups=groups, **geometry
    )
    rig.check(device, op, inputs, wanted, rig.NHWC4)


def absorbing(op, shape, *steps):
    for function, vector in steps:
        op = op.absorb(function, Value.literal(vector.reshape(-1, 1, 1)), shape)
    return op


@pytest.mark.parametrize("transposed", [False, True])
def test_a_scale_and_a_shift_are_absorbed(device, transposed):
    op, inputs, plain = case((1, 6, 5, 5), 10, (2, 3), transposed, fused=False, groups=2)
    scale, shift = rig.values(10, 5), rig.values(10, 6)
    folded = absorbing(op, plain.shape, ("mul", scale), ("add", shift))
    wanted = plain * scale[:, None, None] + shift[:, None, None]
    rig.assert_rounded(rig.run(device, folded, *inputs), wanted)


def test_absorbing_twice_gives_equal_operators_so_that_plans_share_weights():
    op, _, y = case((1, 4, 5, 5), 4, (3, 3), fused=False)
    first, second = (absorbing(op, y.shape, ("mul", np.arange(4.0))) for _ in range(2))
    assert first == second
    assert first.weight == op.weight


@pytest.mark.parametrize("factor", [1e30, 1e-30])
def test_scales_whose_product_leaves_the_range_are_not_merged(factor):
    op, _, y = case((1, 4, 5, 5), 4, (3, 3), fused=False)
    assert absorbing(op, y.shape, *[("mul", np.full(4, factor))] * 2) is None


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((1, 5, 8, 8), r"\(N, 3, H, W\), got \(1, 5, 8, 8\)$"),
        ((1, 8, 8, 3), "channels-last"),
        ((3, 8, 8), r"got \(3, 8, 8\)"),
        ((1, 3, 4, 8), "spans 5x3.*got 4x8"),
    ],
)
def test_a_wrong_input_is_told_what_was_expected(shape, message):
    op, _, _ = case((1, 3, 8, 8), 4, (3, 3), fused=False, dilation=(2, 1))
    with pytest.raises(ValueError, match=message):
        op.shape(shape)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"stride": (1, 0)}, r"stride of at least 1, got \(1, 0\)"),
        ({"groups": 3}, "first axis, 4, got 3"),
        ({"bias": Constant.of(np.ones(5))}, r"\(4,\), got \(5,\)"),
    ],
)
def test_a_wrong_parameter_is_told_what_was_expected(change, message):
    op, _, _ = case((1, 3, 8, 8), 4, (3, 3), fused=False)
    with pytest.raises(ValueError, match=message):
        replace(op, **change)
