import numpy as np
import pytest

from tests.ops.rig import ROW_MAJOR_HALF, SHORT_LOOPS, assert_rounded, check, run, values
from wgconv.ops.scatter import SortedScatter
from wgconv.ops.sort import TopK

FOLDS = {"none": lambda row: row[-1], "add": sum, "max": np.max, "mean": np.mean}


def scattered(reduction, data, updates, indices):
    """The operator's inputs, and its result by the definition."""
    targets, wanted = np.broadcast_to(indices, updates.shape), data.copy()
    for outer, at, inner in np.ndindex(data.shape):
        own = updates[outer, :, inner][targets[outer, :, inner] == at]
        wanted[outer, at, inner] = FOLDS[reduction]([data[outer, at, inner], *own])
    ascending = TopK(1, indices.shape[1], largest=False).evaluate(indices.astype(np.int32))
    return [data, updates, *ascending], wanted


@pytest.mark.parametrize(("reduction", "index_inner"), [("none", 3), ("add", 1), ("mean", 3)])
def test_repeated_indices_apply_in_order_and_those_outside_are_ignored(
    device, reduction, index_inner
):
    indices = np.random.default_rng(0).integers(-2, 11, (2, 12, index_inner))
    inputs, wanted = scattered(reduction, values((2, 9, 3)), values((2, 12, 3), 1), indices)
    check(device, SortedScatter(reduction), inputs, wanted)
    if reduction != "mean":
        np.testing.assert_allclose(SortedScatter(reduction).compute(*inputs), wanted)


def test_more_updates_of_one_element_than_a_loop_may_take_all_count(device):
    rng = np.random.default_rng(0)
    indices = rng.choice(3, (2, 90_000, 1), p=[0.05, 0.9, 0.05])
    updates = rng.integers(-(2**40), 2**40, (2, 90_000, 2))
    inputs, wanted = scattered("add", np.ones((2, 4, 2), np.int64), updates, indices)
    assert_rounded(run(device, SortedScatter("add"), *inputs), wanted)


def test_a_maximum_passes_nan_on(device):
    updates, indices = values((1, 40, 1)), np.arange(40).reshape(1, 40, 1) % 3
    updates[0, 7] = np.nan
    inputs, wanted = scattered("max", values((1, 4, 1)), updates, indices)
    got = run(device, SortedScatter("max"), *inputs, storage=ROW_MAJOR_HALF, **SHORT_LOOPS)
    assert_rounded(got, wanted)
