import numpy as np
import pytest

from tests.ops.rig import (
    AS_CPU,
    AS_GPU,
    NHWC4,
    NHWC4_HALF,
    NO_SUBGROUPS,
    ROW_MAJOR,
    SHORT_LOOPS,
    assert_rounded,
    check,
    every_storage,
    run,
    storage_name,
    values,
    weight,
)
from wgconv.ops.elementwise import Argument, Immediate, call
from wgconv.ops.normalize import FormulaNorm, GroupNorm, LayerNorm, Softmax

AXES = [(0,), (1,), (2,), (3,), (2, 3), (1, 2, 3)]
spreads = pytest.mark.parametrize(
    "target", [AS_GPU, AS_GPU | SHORT_LOOPS, AS_CPU | SHORT_LOOPS], ids=str
)


def softmax(x, axes):
    e = np.exp(x - x.max(axes, keepdims=True))
    return e / e.sum(axes, keepdims=True)


def standardised(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


@every_storage
def test_softmax_works_on_any_axes(device, storage):
    x = values((2, 5, 3, 7)) * 4
    for axes in AXES:
        check(device, Softmax(axes), (x,), softmax(x, axes), storage)


@pytest.mark.parametrize("target", [AS_GPU, AS_CPU], ids=str)
def test_softmax_ends_in_its_epilogue(device, target):
    x, op = values((300, 37)), Softmax((1,), epilogue=call("sub", Argument(0), Immediate.of(0.5)))
    assert_rounded(run(device, op, x, **target), softmax(x, 1) - 0.5)


@spreads
def test_softmax_is_whole_across_workgroups_and_chunks(device, target):
    x = values((2, 37, 30, 41)) * 4
    for axes in AXES:
        assert_rounded(run(device, Softmax(axes), x, storage=NHWC4, **target), softmax(x, axes))


@pytest.mark.parametrize(
    ("length", "storage", "target"),
    [(7, NHWC4_HALF, AS_GPU), (197, ROW_MAJOR, AS_GPU), (600, NHWC4, AS_GPU | NO_SUBGROUPS)],
    ids=["7", "197", "600"],
)
@pytest.mark.parametrize("log", [False, True])
def test_softmax_of_rows_in_registers_is_that_of_any_other(device, length, storage, target, log):
    x = values((9, length)) * 4 - 30
    x[0], x[1, 1:], x[2, 3], x[3, :2], x[4, 0] = -np.inf, -np.inf, np.nan, 50, 0
    x = x.astype(np.float16).reshape(9, length, 1, 1)
    op = Softmax((1,), log)
    got, wanted = (run(device, op, x, storage=storage, **t) for t in (target, AS_CPU))
    np.testing.assert_allclose(got, wanted, 2e-3 if got.dtype == np.float16 else 1e-5)


def test_softmax_takes_huge_and_masked_inputs_and_passes_nan_on(device):
    x = np.array([[1e4, 1e4 + 1, -1e4, 0, 5], [-np.inf, -np.inf, -1e4, -np.inf, -1e4]])
    assert_rounded(run(device, Softmax((1,)), x), softmax(x, 1))
    assert np.isnan(run(device, Softmax((0,)), np.array([1, np.nan, 2]))).all()


@pytest.mark.parametrize("target", [AS_CPU, AS_GPU], ids=["cpu", "gpu"])
@pytest.mark.parametrize("log", [False, True])
def test_minus_infinity_has_no_share_even_beside_the_lowest_float(device, target, log):
    x = np.full((2, 9), -np.inf, np.float32)
    x[1, [2, 7]] = np.finfo(np.float32).min
    y = run(device, Softmax((1,), log), x, **target)
    assert np.isnan(y[0]).all()
    assert_rounded(np.exp(y[1]) if log else y[1], np.isfinite(x[1]) / 2)


def test_softmax_ties_where_float32_cannot_tell_the_exponentials_apart(device):
    x = np.array([[0, 1e-15, -1e-9], [3e-12, 0, 0]])
    assert len(np.unique(run(device, Softmax((1,)), x))) == 1


def test_log_softmax_stays_finite_where_softmax_is_zero(device):
    x = np.array([[0.0, -500, 1]])
    assert_rounded(run(device, Softmax((1,), log=True), x), x - np.logaddexp.reduce(x, 1))


def test_log_softmax_of_a_confident_class_is_not_rounded_to_zero(device):
    x = np.array([0.0, -18, -18])
    actual = run(device, Softmax((0,), log=True), x)
    np.testing.assert_allclose(actual, x - np.logaddexp.reduce(x), rtol=1e-5)


@every_storage
def test_layer_norm_works_on_any_axes(device, storage):
    x = values((3, 5, 3, 7))
    for axes in AXES[1:]:
        shape = tuple(size if axis in axes else 1 for axis, size in enumerate(x.shape))[1:]
        scale, shift = weight(shape, 1), weight(shape[-1:], 2)
        expected = standardised(x, axes) * scale.array() + shift.array()
        assert_rounded(
            run(device, LayerNorm(axes, 1e-5, scale, shift), x, storage=storage), expected
        )


def test_a_part_of_layer_norm_takes_its_own_weights(device):
    x, scale = values((3, 5, 7)), weight((5, 7), 1)
    check(device, LayerNorm((2,), 1e-5, scale), (x,), standardised(x, 2) * scale.array())


@pytest.mark.parametrize("storage", [ROW_MAJOR, NHWC4, NHWC4_HALF], ids=storage_name)
@pytest.mark.parametrize(("channels", "groups"), [(5, 5), (5, 1), (6, 2), (12, 4), (16, 2), (1, 1)])
def test_group_norm_takes_any_size_of_group(device, storage, channels, groups):
    x, scale, shift = values((2, channels, 3, 5)), weight((channels,), 1), weight((channels,), 2)
    standard = standardised(x.reshape(2, groups, -1), 2).reshape(x.shape)
    expected = standard * scale.array()[:, None, None] + shift.array()[:, None, None]
    op = GroupNorm(
        groups, 1e-5, scale, shift, epilogue=call("leaky_relu", Argument(0), Immediate.of(0.5))
    )
    check(device, op, (x,), np.maximum(expected, expected / 2), storage)


@spreads
def test_variance_survives_a_mean_far_larger_than_the_spread(device, target):
    x = (values((1, 4, 90, 110)) + 1000).astype(np.float32).astype(np.float64)
    actual = run(device, GroupNorm(4, 1e-5), x, storage=NHWC4, **target)
    # float32 numbers near 1000 lie 6e-5 apart; a sum of squares would be off by 0.1.
    np.testing.assert_allclose(actual, standardised(x, (2, 3)), rtol=0, atol=1e-3)


def test_channels_that_do_not_divide_into_groups_are_named():
    with pytest.raises(ValueError, match=r"4 groups, but got shape \(1, 6, 2, 2\)"):
        GroupNorm(4, 1e-5).shape((1, 6, 2, 2))


@pytest.mark.parametrize("target", [AS_GPU, AS_CPU], ids=["in registers", "in passes"])
@pytest.mark.parametrize(
    ("shape", "axis", "storage", "centred"),
    [((3, 23, 200), 2, ROW_MAJOR, True), ((2, 7, 3, 5), 1, NHWC4_HALF, False)],
    ids=["layer", "RMS of padded channels"],
)
def test_rows_are_normalised(device, target, shape, axis, storage, centred):
    x, column = values(shape) + 8, (shape[axis], *(1,) * (len(shape) - axis - 1))
    x = x.astype(np.float16).astype(float)
    scale, shift = weight(column, 1), weight(column, 2)
    rms = x / np.sqrt((x * x).mean(axis, keepdims=True) + 1e-5)
    expected = (standardised(x, axis) if centred else rms) * scale.array() + shift.array()
    op = LayerNorm((axis,), 1e-5, scale, shift, centred)
    assert_rounded(run(device, op, x, storage=storage, **target), expected)


@pytest.mark.parametrize("target", [AS_GPU, AS_CPU], ids=["in registers", "in passes"])
@pytest.mark.parametrize("centred", [True, False])
def test_a_formula_is_given_the_deviation_the_variance_and_both_weights(device, target, centred):
    x, scale, shift = values((3, 5, 22)) + 2, weight((22,), 1), weight((5, 1), 2)
    deviation, variance, a, b = map(Argument, range(4))
    formula = call("sub", call("div", call("mul", deviation, a), variance), b)
    d = x - x.mean(2, keepdims=True) if centred else x
    expected = d * scale.array() / (d * d).mean(2, keepdims=True) - shift.array()
    op = FormulaNorm((2,), 0.0, scale, shift, centred, epilogue=formula)
    check(device, op, (x,), expected, **target)
