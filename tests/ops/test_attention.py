"""The attention operator against its definition, on both of its kernels."""

import numpy as np
import pytest

from tests.ops.rig import (
    AS_GPU,
    ROW_MAJOR,
    ROW_MAJOR_HALF,
    SHORT_LOOPS,
    Recorder,
    assert_rounded,
    check,
    run,
    values,
)
from wgconv.ir import BOOL
from wgconv.ops.attention import Attention, Zeroed
from wgconv.ops.elementwise import Argument, Immediate, call

SCALED = call("mul", Argument(0), Immediate.of(0.25))
BIASED = call("add", SCALED, Argument(1))
MASKED = call("where", Argument(1, BOOL), SCALED, Immediate.of(-np.inf))


def tensors(batch=1, heads=2, groups=2, queries=5, keys=7, depth=16, width=16):
    shapes = [(heads, queries, depth), (groups, keys, depth), (groups, keys, width)]
    return [values((batch, *shape), seed) for seed, shape in enumerate(shapes)]


def reference(q, k, v, bias=0.0, offset=None):
    k, v = (np.repeat(x, q.shape[1] // x.shape[1], axis=1) for x in (k, v))
    scores = 0.25 * q @ k.swapaxes(2, 3) + bias
    if offset is not None:
        scores = np.where(np.tri(*scores.shape[2:], offset, dtype=bool), scores, -np.inf)
    with np.errstate(invalid="ignore"):
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        return (weights / weights.sum(-1, keepdims=True) @ v).swapaxes(1, 2)


@pytest.fixture(params=["portable", "matrices"])
def attend(request, device):
    """Runs an operator on one of the kernels, and gives its result and the shaders launched."""
    matrices = request.param == "matrices"
    where = request.getfixturevalue("matrix_device") if matrices else device

    def attend(op, *arrays, **target):
        recorder = Recorder(where, **target)
        storage = ROW_MAJOR_HALF if matrices else ROW_MAJOR
        result = recorder.read(recorder.emit(op, *arrays, storage=storage))
        assert ("attention_cooperative" in recorder.shaders) == matrices
        return result, recorder.shaders

    return attend


@pytest.mark.parametrize(
    "sizes",
    [
        {"batch": 2, "heads": 4, "queries": 70, "keys": 131},
        {"groups": 1, "queries": 1, "keys": 1},
        pytest.param({"depth": 37, "width": 70}, marks=pytest.mark.slow),
        {"depth": 5, "width": 7},
    ],
    ids=["blocks and groups", "one of each", "long odd rows", "odd rows"],
)
def test_any_sizes_give_the_definition(attend, sizes):
    arrays = tensors(**sizes)
    assert_rounded(attend(Attention(SCALED), *arrays)[0], reference(*arrays))


@pytest.mark.parametrize("offset", [0, 60, -3])
def test_a_causal_query_sees_no_later_key(attend, offset):
    arrays = tensors(queries=70, keys=130)
    actual, _ = attend(Attention(SCALED, offset), *arrays)
    assert_rounded(actual, reference(*arrays, offset=offset))


@pytest.mark.parametrize("shape", [(2, 1, 1, 72), (2, 5, 72)], ids=["by key", "by head"])
def test_a_bias_broadcasts_over_the_scores(attend, shape):
    arrays, bias = tensors(batch=2, keys=72), 4 * values(shape, 5)
    assert_rounded(attend(Attention(BIASED), *arrays, bias)[0], reference(*arrays, bias))


@pytest.mark.parametrize("zeroed", Zeroed)
def test_queries_without_a_softmax_give_nan_or_zero(attend, zeroed):
    q, k, v = tensors(keys=70)
    mask = values((5, 70)) > 0
    mask[1], mask[2, :64], q[:, :, 3] = False, False, np.nan
    expected = reference(q, k, v, np.where(mask, 0, -np.inf))
    expected[:, [1, 3][:zeroed]] = 0
    assert_rounded(attend(Attention(MASKED, zeroed=zeroed), q, k, v, mask)[0], expected)


def test_the_lowest_float_as_a_mask_leaves_the_mean_of_the_values(device):
    q, k, v = tensors()
    actual = run(device, Attention(BIASED), q, k, v, np.full(7, np.finfo("f4").min, "f8"))
    assert_rounded(actual, reference(0 * q, k, v))


@pytest.mark.parametrize("target", [AS_GPU, SHORT_LOOPS], ids=["idle GPU", "limit on loops"])
def test_splits_of_the_keys_merge_into_the_same_result(attend, target):
    arrays = tensors(queries=3, keys=600)
    actual, shaders = attend(Attention(SCALED, 400), *arrays, **target)
    assert shaders[-1] == "attention_merge"
    assert_rounded(actual, reference(*arrays, offset=400))


@pytest.mark.slow
def test_splits_are_right_where_wide_subgroups_take_128_keys_at_once(matrix_device):
    arrays = tensors(queries=3, keys=600)
    target = {**AS_GPU, "subgroup_size": 4 * Recorder(matrix_device).target.matrix_shape[0]}
    actual = run(matrix_device, Attention(SCALED), *arrays, storage=ROW_MAJOR_HALF, **target)
    assert_rounded(actual, reference(*arrays))


@pytest.mark.parametrize(("shape", "size"), [((16, 16, 16), 64), ((8, 8, 8), 32), ((8, 8, 32), 16)])
def test_no_split_ends_inside_a_block_of_keys(device, shape, size):
    recorder = Recorder(device, **AS_GPU, matrix_shape=shape, subgroup_size=size)
    launches = []
    recorder.launch = lambda *buffers, **launch: launches.append(launch)
    recorder.emit(Attention(SCALED), *tensors(keys=600), storage=ROW_MAJOR_HALF)
    attention, _ = launches
    assert attention["push"]["keys_per_split"] % attention["defines"]["KEYS"] == 0


def test_invocations_that_share_a_row_agree_on_its_highest_score(matrix_device):
    arrays = tensors(keys=90)
    size = 2 * max(matrix_device.adapter.subgroup_sizes)
    actual = run(
        matrix_device, Attention(SCALED), *arrays, storage=ROW_MAJOR_HALF, subgroup_size=size
    )
    assert_rounded(actual, reference(*arrays))


@pytest.mark.parametrize("depth", [16, pytest.param(72, marks=pytest.mark.slow)])
def test_the_tiles_for_a_busy_gpu_give_the_definition(matrix_device, depth):
    arrays = tensors(queries=70, keys=75, depth=depth, width=depth)
    op = Attention(SCALED, 9)
    actual = run(matrix_device, op, *arrays, storage=ROW_MAJOR_HALF, compute_units=1)
    assert_rounded(actual, reference(*arrays, offset=9))


@pytest.mark.parametrize("rise", [0.05, 2])
def test_scores_that_keep_rising_give_the_definition(attend, rise):
    arrays, bias = tensors(queries=3, keys=200), rise * np.arange(200) * np.c_[[1, 0, -1]]
    bias = bias.astype(np.float16).astype(float)
    assert_rounded(attend(Attention(BIASED), *arrays, bias)[0], reference(*arrays, bias))


@pytest.mark.slow
def test_quantised_shares_are_rounded_and_saturate(device):
    q, k, v = tensors(queries=35, keys=9)
    shares = reference(q, k, np.broadcast_to(np.eye(9), (1, 2, 9, 9))).swapaxes(1, 2)
    expected = (np.minimum(np.round(16 * shares), 3) / 16 @ v).swapaxes(1, 2)
    assert_rounded(run(device, Attention(SCALED, share_steps=(1 / 16, 3)), q, k, v), expected)


def test_wide_values_are_cut_into_slabs(device):
    arrays = tensors(width=300)
    assert_rounded(run(device, Attention(SCALED), *arrays), reference(*arrays))


def test_tiles_agree_with_the_whole(device):
    arrays, bias = tensors(batch=2, heads=6, queries=9), values((6, 9, 7), 5)
    check(device, Attention(BIASED, 1), [*arrays, bias], reference(*arrays, bias, 1))


def test_heads_that_do_not_divide_are_refused():
    with pytest.raises(ValueError, match="whose heads divide"):
        Attention().shape((1, 3, 2, 4), (1, 2, 2, 4), (1, 2, 2, 4))
