"""How long each of a series of dispatches takes on the device."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Sequence

import numpy as np

from wgconv.runtime.devices.device import Device
from wgconv.runtime.engines.commands import BufferUsage, TimedDispatches
from wgconv.runtime.kernels import pacing
from wgconv.runtime.kernels.dispatch import PreparedDispatch
from wgconv.runtime.memory.buffers import BufferView, DeviceBuffer

_MAX_QUERIES = 4096


def measure(device: Device, dispatches: Sequence[PreparedDispatch]) -> list[float]:
    """Run the dispatches once. Short ones go by the device's own clock, where it has one."""
    clock = {"timestamp-query", "timestamp-query-inside-passes"} <= device.features
    limit = device._queue.max_seconds
    result: list[float] = []
    batch: list[PreparedDispatch] = []
    for dispatch in dispatches:
        stamped = clock and dispatch.simple and dispatch.cost.seconds <= limit
        full = sum(one.cost.seconds for one in (*batch, dispatch)) > limit
        if batch and (not stamped or full or len(batch) + 1 == _MAX_QUERIES):
            result += _by_timestamps(device, batch)
            batch = []
        if stamped:
            batch.append(dispatch)
        else:
            result.append(by_host_clock(device, functools.partial(pacing.run, device, dispatch)))
    return result + _by_timestamps(device, batch) if batch else result


def by_host_clock(device: Device, run: Callable[[], None]) -> float:
    device.wait()
    start = time.perf_counter()
    run()
    device.wait()
    return time.perf_counter() - start


def _by_timestamps(device: Device, dispatches: Sequence[PreparedDispatch]) -> list[float]:
    engine, ticks = device._engine, np.empty(len(dispatches) + 1, np.int64)
    usage = BufferUsage.QUERY_RESOLVE | BufferUsage.COPY_SRC
    resolved = DeviceBuffer(
        device._allocator.create_buffer(ticks.nbytes, usage), ticks.nbytes, usage
    )
    queries = engine.create_queries(len(ticks))
    device._queue.time(
        [TimedDispatches([dispatch.whole for dispatch in dispatches], queries, resolved.handle)]
    )
    device.stats.dispatches += len(dispatches)
    device._transfers.download(BufferView(resolved, ticks.shape, ticks.dtype, 0), ticks)
    return [max(int(step), 0) * engine.timestamp_seconds() for step in np.diff(ticks)]
