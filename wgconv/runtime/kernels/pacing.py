"""Cutting long work into submissions that a driver's watchdog tolerates.

Ctrl-C lands between two submissions, and leaves nothing behind but a result that is partly written.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from wgconv.rounding import ceil_div
from wgconv.runtime.devices.device import Device
from wgconv.runtime.kernels.dispatch import PreparedDispatch

# Aim under the limit, as cost varies from part to part.
_AIM = 0.8
_GROWTH = 8
# Groups that have never run may hide a costly region.
_LEAST_PARTS_OF_UNKNOWN_WORK = 8
_MAX_DISPATCHES_AT_ONCE = 4096
# No more than this of a part's time is put down to the trip to the device and back.
_MAX_LATENCY_SECONDS = 5e-4


def run(device: Device, dispatch: PreparedDispatch) -> None:
    """Queue a dispatch that is short, or run a long one in parts. The caller holds the lock."""
    for target, source in dispatch.copies_in:
        target.write(source)
    if _is_long(device, dispatch):
        _run_in_parts(device, dispatch)
    else:
        commands = [dispatch.whole] if dispatch.fits else dispatch.part(0, dispatch.groups)
        device._queue.add(commands, dispatch.cost, dispatch.shared)
        device.stats.dispatches += len(commands)
    for target, source in dispatch.copies_out:
        target.write(source)


def run_all(device: Device, dispatches: Sequence[PreparedDispatch]) -> None:
    """Run dispatches that are long together, as many in a submission as fit, and time them."""
    aim = _AIM * device._queue.max_seconds
    batch: list[PreparedDispatch] = []
    seconds = 0.0
    for dispatch in dispatches:
        alone = not dispatch.simple or _is_long(device, dispatch)
        if batch and (alone or seconds + dispatch.cost.seconds > aim):
            _run_together(device, batch, seconds)
            batch, seconds = [], 0.0
        if alone:
            run(device, dispatch)
        else:
            batch.append(dispatch)
            seconds += dispatch.cost.seconds
    if batch:
        _run_together(device, batch, seconds)


def _is_long(device: Device, dispatch: PreparedDispatch) -> bool:
    if dispatch.groups > _most_groups_at_once(device, dispatch):
        return True
    return dispatch.cost.seconds > device._queue.max_seconds and dispatch.groups > 1


def _most_groups_at_once(device: Device, dispatch: PreparedDispatch) -> int:
    """Under a very low group limit, the dispatches of one submission would fill the host."""
    if dispatch.fits:
        return dispatch.groups
    limit = device.limits["max-compute-workgroups-per-dimension"]
    dispatches = math.prod(ceil_div(side, limit) for side in dispatch.grid)
    return max(1, dispatch.groups * _MAX_DISPATCHES_AT_ONCE // dispatches)


def _run_together(device: Device, dispatches: Sequence[PreparedDispatch], estimate: float) -> None:
    seconds, cold = device._queue.time([dispatch.whole for dispatch in dispatches])
    device.stats.dispatches += len(dispatches)
    if seconds < estimate or not cold:
        for dispatch in set(dispatches):
            dispatch.cost.measured(dispatch.cost.seconds * seconds / estimate)


def _run_in_parts(device: Device, dispatch: PreparedDispatch) -> None:
    aim = _AIM * device._queue.max_seconds
    largest = _most_groups_at_once(device, dispatch)
    if dispatch.cost.seconds == math.inf:
        largest = min(largest, ceil_div(dispatch.groups, _LEAST_PARTS_OF_UNKNOWN_WORK))
        size = 1.0
    else:
        size = dispatch.groups * aim / dispatch.cost.seconds / 2
    done, timed_groups, last_rate = 0, 0, math.inf
    times: list[float] = []
    while done < dispatch.groups:
        count = max(1, int(min(size, largest, dispatch.groups - done)))
        commands = dispatch.part(done, done + count)
        seconds, cold = device._queue.time(commands)
        device.stats.dispatches += len(commands)
        done += count
        if cold and seconds > aim / _GROWTH:
            continue
        timed_groups += count
        times.append(seconds)
        if count == 1 and not device.cpu:
            # A GPU runs thousands of groups in the time of one, however long that is.
            aim = max(aim, 2.1 * seconds)
        # Where groups are getting costlier, expect that to go on.
        trend = min(max(seconds / count / last_rate, 1.0), _GROWTH)
        size = count * min(_GROWTH, aim / (seconds * trend))
        last_rate = seconds / count
    if times:
        latency = min(*times, _MAX_LATENCY_SECONDS) * (len(times) - 1)
        dispatch.cost.measured((sum(times) - latency) * dispatch.groups / timed_groups)
