"""Partitioning by grid and by time. The clock is a model, so nothing here depends on speed."""

import itertools
import signal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wgconv
from tests.runtime.clock import Clock
from tests.runtime.shaders import SPIN, WITNESS, kernel, scale, sibling
from wgconv.runtime.kernels import pacing

LIMIT = "max-compute-workgroups-per-dimension"


def check_witness(witness, groups):
    x, y, z = threads = (2 * groups[0], groups[1], 2 * groups[2])
    cells = wgconv.zeros((z, y, x, 7), "uint32", witness.device)
    witness(cells, push={"threads": threads}, groups=groups)
    seen = cells.numpy()
    ids = np.indices((z, y, x))[::-1].transpose(1, 2, 3, 0)
    assert (seen[..., 0] == 1).all()
    np.testing.assert_array_equal(seen[..., 1:4], ids // (2, 1, 2))
    assert (seen[..., 4:] == groups).all()


@pytest.fixture(scope="module", params=[(1, 200), (3, 200), (65535, 1e-4), (2, 1e-4)])
def witness(device, request):
    limit, milliseconds = request.param
    return kernel(WITNESS, sibling(device, limits={LIMIT: limit}, max_submit_ms=milliseconds))


@given(groups=st.tuples(*[st.integers(1, 4)] * 3))
def test_every_group_runs_once_and_sees_the_whole_grid(witness, groups):
    check_witness(witness, groups)
    check_witness(witness, groups)


def test_a_grid_may_exceed_the_real_limit_on_every_axis(device):
    witness = kernel(WITNESS, sibling(device, limits={LIMIT: 65535}))
    for groups in [(70_000, 1, 1), (1, 70_000, 1), (1, 1, 70_000)]:
        check_witness(witness, groups)


def test_a_very_low_limit_does_not_gather_dispatches_without_bound(device, monkeypatch):
    monkeypatch.setattr(pacing, "_MAX_DISPATCHES_AT_ONCE", 40)
    low = sibling(device, limits={LIMIT: 1}, max_submit_ms=1e9)
    x = wgconv.tensor(np.ones(64 * 90), low)
    scale(low)(x, x, 2)
    assert (x.numpy() == 2).all()
    assert low.stats.dispatches == 90
    assert low.stats.submissions >= 3


@pytest.fixture
def clock(device, monkeypatch):
    return Clock(sibling(device, max_submit_ms=100), monkeypatch)


@pytest.fixture
def spin(clock):
    """Runs SPIN at a microsecond a round in each group. Returns each submission's time."""
    compiled = kernel(SPIN, clock.device)

    def run(groups, rounds, seconds=None):
        clock.seconds = seconds or (lambda count: 1e-6 * rounds * count)
        counts = wgconv.zeros(groups, "uint32", clock.device)
        clock.device.wait()
        clock.submissions.clear()
        compiled(counts, push={"rounds": rounds}, groups=groups)
        clock.device.wait()
        times = list(clock.submissions)
        assert (counts.numpy() == rounds // 2).all()
        return times

    return run


def test_long_work_begins_with_one_group_and_is_cut_near_the_limit(spin):
    first = spin(3000, 1000)
    assert first[0] == pytest.approx(1e-3)
    for times in (first, spin(3000, 1000)):
        assert 0.05 < np.median(times) <= max(times) <= 0.1


def test_work_that_is_known_to_be_short_is_not_cut(spin):
    assert len(spin(1000, 10)) > 1
    assert [len(spin(*call)) for call in [(1000, 10), (1000, 11), (900, 10), (1500, 10)]] == [1] * 4


@pytest.mark.parametrize(("groups", "rounds"), [(100, 20_000), (100_000, 10)])
def test_short_work_is_cut_once_its_push_values_or_grid_make_it_long(spin, groups, rounds):
    spin(100, 10)
    assert len(spin(100, 10)) == 1
    assert max(spin(groups, rounds)) <= 0.1


def test_groups_that_get_dearer_do_not_overshoot(spin):
    costs = iter(1e-7 * np.arange(1, 8001))
    assert max(spin(8000, 2, lambda count: sum(itertools.islice(costs, count)))) < 0.12


def test_one_group_is_the_smallest_part(spin, clock):
    clock.device.cpu = True
    assert spin(5, 2, lambda count: 0.5 * count) == [0.5] * 5


def test_a_gpu_is_filled_although_one_group_takes_too_long(spin, clock):
    clock.device.cpu = False
    times = spin(4000, 2, lambda count: 0.5 * -(-count // 1000))
    assert len(times) < 25
    assert max(times) == 0.5


def test_work_that_its_data_made_long_is_cut_the_next_time(spin):
    for _ in range(2):
        spin(1000, 10)
    assert spin(1000, 10, lambda count: 2e-3 * count) == [2.0]
    assert max(spin(1000, 10, lambda count: 2e-3 * count)) <= 0.1


def test_short_calls_are_submitted_before_they_add_up_to_the_limit(clock):
    clock.seconds = lambda count: 0.003 * count
    compiled, counts = kernel(SPIN, clock.device), wgconv.zeros(10, "uint32", clock.device)
    for _ in range(100):
        compiled(counts, push={"rounds": 2}, groups=10)
    assert (counts.numpy() == 100).all()
    assert max(clock.submissions) <= 0.1
    assert len(clock.submissions) < 50


def test_ctrl_c_stops_long_work_and_leaves_the_device_usable(spin, clock):
    def interrupted(count):
        if len(clock.submissions) == 3:
            signal.raise_signal(signal.SIGINT)
        return 1e-3 * count

    with pytest.raises(KeyboardInterrupt):
        spin(3000, 1000, interrupted)
    assert clock.device.stats.dispatches <= 4
    assert sum(spin(300, 1000)) == pytest.approx(0.3)
