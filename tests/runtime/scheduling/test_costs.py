import math

import pytest

from wgconv.runtime.scheduling.costs import History


def estimate(history, groups, *values):
    return history.cost((groups, values), groups, lambda: values, math.inf)


@pytest.fixture
def history():
    """One call of 100 groups, with the values 1000 and 1, has taken a millisecond."""
    history = History()
    estimate(history, 100, 1000, 1).measured(1e-3)
    return history


def test_a_kernel_that_never_ran_may_take_any_time():
    assert estimate(History(), 100, 1).seconds == math.inf


def test_the_same_call_costs_what_it_did(history):
    assert estimate(history, 100, 1000, 1).seconds == 1e-3


def test_cost_follows_the_grid(history):
    assert estimate(history, 5000, 1000, 1).seconds == pytest.approx(0.05)


def test_a_value_may_be_the_length_of_two_nested_loops_or_a_step(history):
    assert estimate(history, 100, 10_000, 1).seconds == pytest.approx(0.1, rel=0.01)
    assert estimate(history, 100, 100, 1).seconds == pytest.approx(0.01, rel=0.01)


def test_a_small_change_of_a_value_leaves_work_short(history):
    assert estimate(history, 100, 1010, 1.1).seconds < 2e-3


def test_a_flag_that_turns_on_or_a_sign_that_flips_is_distrusted():
    for before in (0, -1):
        history = History()
        estimate(history, 100, before).measured(1e-3)
        assert estimate(history, 100, 1).seconds > 1


def test_the_nearest_measurement_decides(history):
    estimate(history, 100, 1e6, 1).measured(2e-3)
    assert estimate(history, 100, 1.1e6, 1).seconds < 3e-3


@pytest.mark.parametrize("value", [math.inf, -math.inf, math.nan])
def test_values_that_are_not_finite_give_an_estimate(history, value):
    assert estimate(history, 100, value, 1).seconds > 1
