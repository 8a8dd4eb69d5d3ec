"""The grids of indirect dispatches.

WebGPU skips a dispatch whose grid is beyond the device's limit, and says nothing. So each grid is
also copied to a log, which is checked before any result is read.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from wgconv.runtime.engines.commands import BufferUsage, Copy, Handle
from wgconv.runtime.memory.allocator import Allocator
from wgconv.runtime.memory.buffers import BufferView, DeviceBuffer
from wgconv.runtime.memory.transfers import Transfers
from wgconv.runtime.scheduling.costs import Cost
from wgconv.runtime.scheduling.queue import Queue
from wgconv.runtime.support.checks import UnsupportedOnDeviceError

_GRID_BYTES = 12
_LOGGED_GRIDS = 1024


class IndirectGrids:
    """The indirect buffer of one device, and its log. Its users hold the device's lock."""

    def __init__(
        self, queue: Queue, allocator: Allocator, transfers: Transfers, limit: int
    ) -> None:
        self._queue = queue
        self._allocator = allocator
        self._transfers = transfers
        self._limit = limit
        self.unchecked: list[str] = []
        """The name of the shader for each grid in the log."""

    @cached_property
    def buffer(self) -> Handle:
        """What every indirect dispatch reads, so that it may bind and write the caller's tensor."""
        usage = BufferUsage.INDIRECT | BufferUsage.COPY_DST
        return self._allocator.create_buffer(_GRID_BYTES, usage)

    @cached_property
    def _log(self) -> DeviceBuffer:
        size, usage = _GRID_BYTES * _LOGGED_GRIDS, BufferUsage.COPY_SRC | BufferUsage.COPY_DST
        return DeviceBuffer(self._allocator.create_buffer(size, usage), size, usage)

    def load(self, grid: BufferView, shader: str) -> None:
        """Queue a copy of three counts into `buffer`."""
        if len(self.unchecked) == _LOGGED_GRIDS:
            self.check()
        source, logged = grid._buffer, _GRID_BYTES * len(self.unchecked)
        source.require("COPY_SRC", "groups")
        copies = [
            Copy(source.handle, grid.offset, self.buffer, 0, _GRID_BYTES),
            Copy(source.handle, grid.offset, self._log.handle, logged, _GRID_BYTES),
        ]
        self._queue.add(copies, Cost(0.0), source.wrapper is not None)
        self.unchecked.append(shader)

    def check(self) -> None:
        """Wait for the grids so far, and raise for the first that is beyond the limit."""
        grids = np.empty((len(self.unchecked), 3), np.uint32)
        self._transfers.download(BufferView(self._log, grids.shape, grids.dtype, 0), grids)
        shaders, self.unchecked = self.unchecked, []
        for shader, grid in zip(shaders, grids.tolist(), strict=True):
            if max(grid) > self._limit and min(grid):
                raise UnsupportedOnDeviceError(
                    f"an earlier call of {shader} may not have run: its groups were {tuple(grid)}, "
                    f"and max-compute-workgroups-per-dimension is {self._limit}"
                )
