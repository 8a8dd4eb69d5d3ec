"""Buffers, and the reuse of those that tensors have dropped."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections import defaultdict
from dataclasses import dataclass, field

import wgpu

from wgconv.errors import OutOfMemoryError
from wgconv.runtime.checks import RefusedError
from wgconv.runtime.commands import Handle
from wgconv.runtime.memo import Owner
from wgconv.runtime.native import Gpu, is_destroyed
from wgconv.runtime.queue import Queue
from wgconv.runtime.stats import Stats

_USAGE = (
    wgpu.BufferUsage.STORAGE
    | wgpu.BufferUsage.UNIFORM
    | wgpu.BufferUsage.COPY_SRC
    | wgpu.BufferUsage.COPY_DST
)
# The spares are dropped after so many new buffers, which shows that they are of the wrong sizes.
_MOST_MADE = 64

serial_numbers = itertools.count()


@dataclass(eq=False, slots=True)
class Buffer:
    handle: Handle
    size: int
    usage: int
    wrapper: wgpu.GPUBuffer | None = None
    """Set once a wgpu-py program has the buffer too, and may map or destroy it at any time."""
    used: int = -1
    """The bytes that tensors can see, where the rest of the last word is known to be padding."""
    owner: Owner = field(default_factory=Owner)
    serial: int = field(default_factory=serial_numbers.__next__)

    def require(self, usage: str, name: str) -> None:
        """Refuse a shared buffer that cannot serve now; wgpu would abort the process."""
        if self.wrapper is None:
            return
        if not self.usage & getattr(wgpu.BufferUsage, usage):
            raise ValueError(f"{name}: its wgpu buffer was made without the usage {usage}")
        if self.wrapper.map_state != "unmapped":
            raise ValueError(f"{name}: its wgpu buffer is mapped; unmap it first")
        if is_destroyed(self.wrapper):
            raise RefusedError(f"{name}: its wgpu buffer was destroyed")


class Lease:
    """Gives a buffer back to the allocator when the last tensor on it has gone."""

    __slots__ = ("allocator", "buffer")

    def __init__(self, allocator: Allocator, buffer: Buffer) -> None:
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
        self, gpu: Gpu, queue: Queue, stats: Stats, lock: threading.RLock, spare_limit: int
    ) -> None:
        self._gpu = gpu
        self._queue = queue
        self._stats = stats
        self._lock = lock
        # A collection of cycles would release a buffer that only its garbage holds, and then run
        # the lease, which would put the dead handle among the spares.
        self._owned: set[Buffer] = set()
        self._spare: defaultdict[int, list[Buffer]] = defaultdict(list)
        self._spare_limit = spare_limit
        self._spare_bytes = 0
        self._made_since_drop = 0
        self._dropped_bytes = 0

    def fresh(self, size: int) -> Lease:
        """A buffer of zeros, which no queued command uses."""
        with self._lock:
            self._made_since_drop += 1
            if self._made_since_drop > _MOST_MADE:
                self._drop_spares()
            if self._dropped_bytes > self._spare_limit:
                self._reclaim()
            handle = self.create_buffer(size, _USAGE)
        buffer = Buffer(handle, size, _USAGE)
        self._owned.add(buffer)
        self._stats._allocate(size)
        return Lease(self, buffer)

    def create_buffer(self, size: int, usage: int) -> Handle:
        """Make a buffer, giving up the spares if it does not fit beside them."""
        try:
            return self._gpu.create_buffer(size, usage)
        except OutOfMemoryError:
            self._drop_spares()
            self._reclaim()
            return self._gpu.create_buffer(size, usage)

    def any(self, size: int) -> Lease:
        """A buffer of undefined content, which queued commands may still use."""
        try:
            buffer = self._spare[size].pop()
        except IndexError:
            return self.fresh(size)
        self._spare_bytes -= size
        self._stats.bytes_cached -= size
        self._stats._allocate(size)
        return Lease(self, buffer)

    def give_back(self, buffer: Buffer) -> None:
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

    def _drop(self, buffer: Buffer) -> None:
        self._owned.discard(buffer)
        self._dropped_bytes += buffer.size

    def _reclaim(self) -> None:
        """wgpu frees a dropped buffer only after the work that uses it."""
        self._queue.wait()
        self._dropped_bytes = 0
