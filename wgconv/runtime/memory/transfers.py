"""Moving data between the host and a device, through staging buffers that are kept."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from wgconv.rounding import round_up
from wgconv.runtime.engines.base import Engine
from wgconv.runtime.engines.commands import MAP_READ, MAP_WRITE, Command, Copy
from wgconv.runtime.memory import host
from wgconv.runtime.memory.allocator import Allocator
from wgconv.runtime.memory.buffers import BufferView
from wgconv.runtime.memory.staging import StagingBuffer, StagingPool
from wgconv.runtime.scheduling.costs import Cost
from wgconv.runtime.scheduling.queue import Queue
from wgconv.runtime.scheduling.replay import Replay
from wgconv.runtime.scheduling.stats import Stats
from wgconv.runtime.support.checks import Array

_DIRECT_WRITE_BYTES = 1 << 22


def _as_bytes(tensor: BufferView) -> BufferView:
    """Records may have any size, and chunks must be whole words."""
    return BufferView(tensor._buffer, (tensor.nbytes,), np.dtype(np.uint8), tensor.offset)


class Transfers:
    """Uploads and downloads of one device. Its users hold the device's lock.

    Chunks are large, although smaller ones would let the host's copy of one overlap the device's of
    another. The threads that copy would then spend longer waiting for the interpreter's lock.
    """

    def __init__(
        self, engine: Engine, queue: Queue, allocator: Allocator, stats: Stats, chunk_bytes: int
    ) -> None:
        self._engine = engine
        self._queue = queue
        self._chunk = chunk_bytes // 16 * 16
        self._up = StagingPool(MAP_WRITE, engine, queue, allocator, stats)
        self._down = StagingPool(MAP_READ, engine, queue, allocator, stats)

    def upload(self, tensor: BufferView, array: Array, fresh: bool = False) -> None:
        """Fill a tensor. A `fresh` one is in no queued command."""
        if not tensor.nbytes:
            return
        if tensor.dtype.names:
            records = np.ascontiguousarray(array, tensor.dtype)
            self.upload(_as_bytes(tensor), records.reshape(-1).view(np.uint8), fresh)
            return
        if not tensor._whole_words:
            self._merge(tensor, array)
            return
        shared = tensor._buffer.wrapper is not None
        if tensor.nbytes <= min(_DIRECT_WRITE_BYTES, self._chunk):
            self._write_directly(tensor, array, fresh)
            return
        step = self._chunk // tensor.dtype.itemsize
        used: deque[StagingBuffer] = deque()
        for start in range(0, tensor.size, step):
            count = min(step, tensor.size - start)
            size = round_up(count * tensor.dtype.itemsize, 4)
            stage = used.popleft() if len(used) == 2 else self._up.take(size, self._chunk)
            memory = self._up.map(stage, size)
            memory[size - 4 : size] = bytes(4)
            host.copy(array, start, np.frombuffer(memory, tensor.dtype, count), into_array=False)
            self._engine.unmap(stage.handle)
            offset = tensor.offset + start * tensor.dtype.itemsize
            copy = Copy(stage.handle, 0, tensor._buffer.handle, offset, size)
            stage.last_submission = self._send(copy, shared)
            used.append(stage)
        for stage in used:
            self._up.put_back(stage)

    def _merge(self, tensor: BufferView, array: Array) -> None:
        """Write into words that also hold other data, by way of the host."""
        skipped = tensor.offset % 4
        merged = np.empty(round_up(skipped + tensor.nbytes, 4), np.uint8)
        words = BufferView(tensor._buffer, merged.shape, merged.dtype, tensor.offset - skipped)
        self.download(words, merged)
        np.ndarray(tensor.shape, tensor.dtype, merged, skipped)[...] = array
        self.upload(words, merged)

    def _write_directly(self, tensor: BufferView, array: Array, fresh: bool) -> None:
        data: Any = np.ascontiguousarray(array, tensor.dtype)
        if tensor.nbytes % 4:
            data = data.tobytes() + bytes(-tensor.nbytes % 4)
        if not fresh:
            self._queue.flush(uploads=False)  # The write goes ahead of the next submission.
        self._engine.write(tensor._buffer.handle, tensor.offset, data)
        self._queue.note_upload(tensor.nbytes, tensor._buffer.wrapper is not None)

    def download(self, tensor: BufferView, out: Array) -> None:
        """Read a tensor in chunks: the device copies the next while the host takes the last."""
        if tensor.dtype.names:
            data = np.empty(tensor.nbytes, np.uint8)
            self.download(_as_bytes(tensor), data)
            out[...] = data.view(tensor.dtype).reshape(tensor.shape)
            return
        itemsize, skipped = tensor.dtype.itemsize, tensor.offset % 4
        step = (self._chunk - (4 if skipped else 0)) // itemsize
        under_way: deque[tuple[StagingBuffer, int, int, int]] = deque()

        def finish() -> None:
            stage, start, count, size = under_way.popleft()
            flat = np.frombuffer(self._down.map(stage, size), tensor.dtype, count, skipped)
            host.copy(out, start, flat, into_array=True)
            self._engine.unmap(stage.handle)
            self._down.put_back(stage)

        for start in range(0, tensor.size, step):
            count = min(step, tensor.size - start)
            size = round_up(skipped + count * itemsize, 4)
            stage = self._down.take(size, self._chunk)
            offset = tensor.offset - skipped + start * itemsize
            copy = Copy(tensor._buffer.handle, offset, stage.handle, 0, size)
            stage.last_submission = self._send(copy, tensor._buffer.wrapper is not None)
            under_way.append((stage, start, count, size))
            if len(under_way) == 2:
                finish()
        while under_way:
            finish()

    def round_trip(
        self,
        uploads: Sequence[tuple[BufferView, Array]],
        replay: Replay,
        cost: Cost,
        downloads: Sequence[tuple[BufferView, Array]],
    ) -> None:
        """Upload, run and read back: in one submission, but for what exceeds a staging buffer."""
        staged_up, up_bytes, other_up = self._pack(uploads)
        staged_down, down_bytes, other_down = self._pack(downloads)
        for tensor, array in other_up:
            tensor._buffer.require("COPY_DST", "the tensor")
            self.upload(tensor, array)
        up, down = self._up.take(up_bytes, self._chunk), self._down.take(down_bytes, self._chunk)
        commands: list[Command] = []
        if staged_up:
            memory = self._up.map(up, up_bytes)
            for tensor, array, at, size in staged_up:
                host.copy(array, 0, np.frombuffer(memory, tensor.dtype, tensor.size, at), False)
                commands.append(Copy(up.handle, at, tensor._buffer.handle, tensor.offset, size))
            self._engine.unmap(up.handle)
        commands += replay.commands
        for tensor, _, at, size in staged_down:
            commands.append(Copy(tensor._buffer.handle, tensor.offset, down.handle, at, size))

        up.last_submission = down.last_submission = replay.submit(commands, cost)
        self._up.put_back(up)

        if staged_down:
            memory = self._down.map(down, down_bytes)
            for tensor, array, at, _ in staged_down:
                host.copy(array, 0, np.frombuffer(memory, tensor.dtype, tensor.size, at), True)
            self._engine.unmap(down.handle)
        self._down.put_back(down)
        for tensor, array in other_down:
            tensor._buffer.require("COPY_SRC", "the tensor")
            self.download(tensor, array)

    def _pack(
        self, pairs: Sequence[tuple[BufferView, Array]]
    ) -> tuple[list[tuple[BufferView, Array, int, int]], int, list[tuple[BufferView, Array]]]:
        """Places in one staging buffer, the bytes they take, and the pairs that got none."""
        placed, total, rest = [], 0, []
        for tensor, array in pairs:
            size = round_up(tensor.nbytes, 4)
            if (
                0 < size <= self._chunk - total
                and tensor._whole_words
                and not tensor._buffer.wrapper
            ):
                placed.append((tensor, array, total, size))
                total += round_up(size, 16)
            else:
                rest.append((tensor, array))
        return placed, total, rest

    def _send(self, copy: Copy, shared: bool) -> int:
        self._queue.add([copy], Cost(0.0), shared)
        return self._queue.flush()
