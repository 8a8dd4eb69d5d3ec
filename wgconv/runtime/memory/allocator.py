"""The allocator, which reuses the buffers that tensors have dropped."""

from __future__ import annotations

import contextlib
import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from wgconv.errors import OutOfMemoryError
from wgconv.runtime.engines.base import Engine
from wgconv.runtime.engines.commands import BufferUsage, Handle, TextureDescriptor
from wgconv.runtime.memory.buffers import DeviceBuffer
from wgconv.runtime.scheduling.queue import Queue
from wgconv.runtime.scheduling.stats import Stats
from wgconv.runtime.support.locks import locked

_USAGE = int(
    BufferUsage.STORAGE | BufferUsage.UNIFORM | BufferUsage.COPY_SRC | BufferUsage.COPY_DST
)
# The spares are dropped after so many new buffers, which shows that they are of the wrong sizes.
_MOST_MADE = 64


class Lease:
    """Gives a buffer back to the allocator when the last tensor on it has gone."""

    __slots__ = ("allocator", "buffer")

    def __init__(self, allocator: Allocator, buffer: DeviceBuffer) -> None:
        self.allocator = allocator
        self.buffer = buffer

    def __del__(self) -> None:
        self.allocator.give_back(self.buffer)


class Allocator:
    """Makes buffers, and keeps a few dropped ones so that their bind groups serve again.

    A chain of layers takes and returns one for each call, and they return on any thread, so the
    spares have no lock: each step on them is atomic.
    """

    def __init__(
        self, engine: Engine, queue: Queue, stats: Stats, lock: threading.RLock, spare_limit: int
    ) -> None:
        self._engine = engine
        self._queue = queue
        self._stats = stats
        self._lock = lock
        # A collection of cycles would release a buffer that only its garbage holds, and then run
        # the lease, which would put the dead handle among the spares.
        self._owned: set[DeviceBuffer] = set()
        self._spare: defaultdict[int, list[DeviceBuffer]] = defaultdict(list)
        self._spare_limit = spare_limit
        self._spare_bytes = 0
        self._made_since_drop = 0
        self._dropped_bytes = 0

    @locked("_lock")
    def zeroed(self, size: int) -> Lease:
        """A buffer of zeros, which no queued command uses."""
        self._made_since_drop += 1
        if self._made_since_drop > _MOST_MADE:
            self._drop_spares()
        if self._dropped_bytes > self._spare_limit:
            self._reclaim()
        buffer = DeviceBuffer(self.create_buffer(size, _USAGE), size, _USAGE)
        self._owned.add(buffer)
        self._stats._allocate(size)
        return Lease(self, buffer)

    def create_buffer(self, size: int, usage: int) -> Handle:
        """A buffer that is not reused."""
        return self._create(self._engine.create_buffer, size, usage)

    def create_texture(self, descriptor: TextureDescriptor) -> Handle:
        return self._create(self._engine.create_texture, descriptor)

    @locked("_lock")
    def _create(self, create: Callable[..., Handle], *arguments: Any) -> Handle:
        """Give up the spares if what is wanted does not fit beside them."""
        try:
            return create(*arguments)
        except OutOfMemoryError:
            self._drop_spares()
            self._reclaim()
            self._engine.trim()
            return create(*arguments)

    def uninitialized(self, size: int) -> Lease:
        """A buffer of undefined content, which queued commands may still use."""
        try:
            buffer = self._spare[size].pop()
        except IndexError:
            return self.zeroed(size)
        self._spare_bytes -= size
        self._stats.bytes_cached -= size
        self._stats._allocate(size)
        return Lease(self, buffer)

    def give_back(self, buffer: DeviceBuffer) -> None:
        size = buffer.size
        self._stats.bytes_allocated -= size
        if buffer.wrapper is not None or 2 * size > self._spare_limit:
            self._drop(buffer)
            return
        if self._spare_bytes + size > self._spare_limit:
            self._drop_spares()
        self._spare_bytes += size
        self._stats.bytes_cached += size
        self._spare[size].append(buffer)

    def _drop_spares(self) -> None:
        self._made_since_drop = 0
        for size in list(self._spare):
            buffers = self._spare.pop(size, [])
            with contextlib.suppress(IndexError):
                while True:
                    self._drop(buffers.pop())
                    self._spare_bytes -= size
                    self._stats.bytes_cached -= size

    def _drop(self, buffer: DeviceBuffer) -> None:
        self._owned.discard(buffer)
        self._dropped_bytes += buffer.size

    def _reclaim(self) -> None:
        """An engine frees a dropped buffer only after the work that uses it."""
        self._queue.wait()
        self._dropped_bytes = 0
