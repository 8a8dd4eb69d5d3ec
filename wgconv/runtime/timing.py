"""How long each of a series of jobs takes on the device."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Sequence

import numpy as np
import wgpu

from wgconv.runtime import native, pacing
from wgconv.runtime.commands import Timed
from wgconv.runtime.device import Device
from wgconv.runtime.job import PreparedDispatch

_MAX_QUERIES = 4096


def measure(device: Device, jobs: Sequence[PreparedDispatch]) -> list[float]:
    """Run the jobs once. Short ones go by the device's own clock, where it has one."""
    clock = {"timestamp-query", "timestamp-query-inside-passes"} <= device.features
    limit = device._queue.max_seconds
    result: list[float] = []
    batch: list[PreparedDispatch] = []
    for job in jobs:
        stamped = clock and job.simple and job.cost.seconds <= limit
        full = sum(one.cost.seconds for one in (*batch, job)) > limit
        if batch and (not stamped or full or len(batch) + 1 == _MAX_QUERIES):
            result += _by_timestamps(device, batch)
            batch = []
        if stamped:
            batch.append(job)
        else:
            result.append(by_host_clock(device, functools.partial(pacing.run, device, job)))
    return result + _by_timestamps(device, batch) if batch else result


def by_host_clock(device: Device, run: Callable[[], None]) -> float:
    device.wait()
    start = time.perf_counter()
    run()
    device.wait()
    return time.perf_counter() - start


def _by_timestamps(device: Device, jobs: Sequence[PreparedDispatch]) -> list[float]:
    count = len(jobs) + 1
    with device._gpu.attempt("read the device's clock") as gpu:
        queries = gpu.create_query_set(type="timestamp", count=count)
        device._queue.time([Timed([job.whole for job in jobs], native.handle_of(queries))])
        device.stats.dispatches += len(jobs)
        usage = wgpu.BufferUsage.QUERY_RESOLVE | wgpu.BufferUsage.COPY_SRC
        resolved = gpu.create_buffer(size=8 * count, usage=usage)
        encoder = gpu.create_command_encoder()
        encoder.resolve_query_set(queries, 0, count, resolved, 0)
        gpu.queue.submit([encoder.finish()])
        ticks = np.frombuffer(gpu.queue.read_buffer(resolved), np.int64)
    return [max(int(step), 0) * device._gpu.timestamp_seconds() for step in np.diff(ticks)]
