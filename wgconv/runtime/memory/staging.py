"""Buffers that the host can map, kept from one transfer to the next."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from wgconv.rounding import power_of_two
from wgconv.runtime.engines.base import Engine
from wgconv.runtime.engines.commands import MAP_READ, MAP_WRITE, BufferUsage, Handle
from wgconv.runtime.memory.allocator import Allocator
from wgconv.runtime.scheduling.queue import Queue
from wgconv.runtime.scheduling.stats import Stats

_SMALLEST = 1 << 16

_USAGES = {
    MAP_READ: BufferUsage.MAP_READ | BufferUsage.COPY_DST,
    MAP_WRITE: BufferUsage.MAP_WRITE | BufferUsage.COPY_SRC,
}


@dataclass(eq=False, slots=True)
class StagingBuffer:
    handle: Handle
    size: int
    stats: Stats
    last_submission: int = 0

    def __del__(self) -> None:
        self.stats.bytes_cached -= self.size


class StagingPool:
    """The staging buffers of one direction, which `mode` gives.

    One is put back only after a transfer that went well, so that Ctrl-C never leaves it mapped for
    the next.
    """

    def __init__(
        self, mode: int, engine: Engine, queue: Queue, allocator: Allocator, stats: Stats
    ) -> None:
        self._mode = mode
        self._engine = engine
        self._queue = queue
        self._allocator = allocator
        self._stats = stats
        self._kept: list[StagingBuffer] = []

    def take(self, size: int, largest: int) -> StagingBuffer:
        """The smallest kept buffer that is large enough, or a new one in place of a smaller."""
        kept = self._kept
        if fitting := [stage for stage in kept if stage.size >= size]:
            kept.remove(stage := min(fitting, key=lambda stage: stage.size))
            return stage
        if kept:
            kept.pop()
        size = min(largest, max(_SMALLEST, power_of_two(size)))
        handle = self._allocator.create_buffer(size, _USAGES[self._mode])
        self._stats.bytes_cached += size
        return StagingBuffer(handle, size, self._stats)

    def put_back(self, stage: StagingBuffer) -> None:
        """It goes to the front, so that a run which was recorded ahead gets the same one again."""
        self._kept.insert(0, stage)

    def map(self, stage: StagingBuffer, size: int) -> Any:
        """Its first bytes, once the device has finished with them."""
        self._queue.wait(stage.last_submission)
        return self._engine.map(stage.handle, self._mode, size)
