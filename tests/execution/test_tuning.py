import numpy as np

from tests.compare import assert_close
from tests.nn import reference
from tests.nn.reference import filters, noise
from wgconv import nn
from wgconv.execution import tuning
from wgconv.runtime import CommandList


def test_the_fastest_kernel_is_found_once_and_then_read_from_disk(device, monkeypatch):
    x, weight = noise(1, 4, 9, 9), filters(4, 1, 3, 3)
    timed = []

    def seconds(plans, schedule):
        """Really time each kernel, but let the second win."""
        dispatches = device.stats.dispatches
        assert measure(plans, schedule) < 1
        assert device.stats.dispatches > dispatches
        timed.append(schedule)
        return 1.0 if len(timed) == 2 else 2.0

    def tuned():
        return nn.Conv2d(weight, groups=4, device=device, autotune=True)

    measure = tuning.seconds_per_run
    monkeypatch.setattr(tuning, "seconds_per_run", seconds)
    first = tuned()(x)
    assert_close(first, reference.conv(x, weight, groups=4))

    count, launched = len(timed), []
    get = tuning.Plans.get
    monkeypatch.setattr(
        tuning.Plans,
        "get",
        lambda plans, one, direct: launched.append(one) or get(plans, one, direct),
    )
    assert np.array_equal(tuned()(x), first)
    assert len(timed) == count
    used, best = ([tuning._described(k) for k in one.launches] for one in (*launched, timed[1]))
    assert used == best


def test_a_kernel_is_not_timed_on_what_another_left_in_memory(device, monkeypatch):
    get, time, plans, worst = tuning.Plans.get, CommandList.time, [], []

    def soiled(*arguments, **named):
        plans.append(plan := get(*arguments, **named))
        for buffer in plan.workspace:
            buffer.write(np.full(buffer.shape, 1e30))
        return plan

    def watched(commands):
        worst.extend(np.abs(buffer.numpy()).max() for buffer in plans[-1].workspace)
        return time(commands)

    monkeypatch.setattr(tuning.Plans, "get", soiled)
    monkeypatch.setattr(CommandList, "time", watched)
    nn.Conv2d(filters(8, 1, 3, 3), groups=8, device=device, autotune=True)(noise(1, 8, 7, 11))
    assert max(worst) == 0
