"""Moving data between the host and a device, through staging buffers that are kept."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wgconv.rounding import ceil_div, round_up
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
from wgconv.runtime.support.tasks import Task

# More than this goes in chunks, so that the host copies one while the device copies another.
_WHOLE_BYTES = 1 << 22
_CHUNKS_AT_ONCE = 4


@dataclass(eq=False, slots=True)
class _Chunk:
    """Some elements of a tensor, on their way through a staging buffer."""

    stage: StagingBuffer
    elements: range
    copy: Copy
    """The device's part of the way."""

    host_copies: Sequence[Task[None]] = ()


def _as_bytes(tensor: BufferView) -> BufferView:
    """Records may have any size, and chunks must be whole words."""
    return BufferView(tensor._buffer, (tensor.nbytes,), np.dtype(np.uint8), tensor.offset)


class Transfers:
    """Uploads and downloads of one device. Its users hold the device's lock."""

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
        if tensor.nbytes <= min(_WHOLE_BYTES, self._chunk):
            self._write_directly(tensor, array, fresh)
            return
        filling: deque[_Chunk] = deque()
        sent: deque[StagingBuffer] = deque()

        def send_oldest() -> None:
            chunk = filling.popleft()
            self._finish_on_host(chunk)
            self._send(chunk, tensor)
            sent.append(chunk.stage)

        for elements in self._chunks(tensor):
            offset, size = _byte_range(tensor, elements)
            reuses = len(filling) + len(sent) == _CHUNKS_AT_ONCE
            stage = sent.popleft() if reuses else self._up.take(size, self._chunk)
            memory = self._up.map(stage, size)
            memory[size - 4 : size] = bytes(4)
            flat = np.frombuffer(memory, tensor.dtype, len(elements))
            copy = Copy(stage.handle, 0, tensor._buffer.handle, offset, size)
            copies = host.start_copy(array, elements.start, flat, into_array=False)
            filling.append(_Chunk(stage, elements, copy, copies))
            if len(filling) == 2:
                send_oldest()
        send_oldest()
        for stage in sent:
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
        under_way: deque[_Chunk] = deque()

        def unpack(chunk: _Chunk) -> None:
            memory = self._down.map(chunk.stage, chunk.copy.size)
            flat = np.frombuffer(memory, tensor.dtype, len(chunk.elements), tensor.offset % 4)
            chunk.host_copies = host.start_copy(out, chunk.elements.start, flat, into_array=True)

        def finish_oldest() -> None:
            self._finish_on_host(chunk := under_way.popleft())
            self._down.put_back(chunk.stage)

        for elements in self._chunks(tensor):
            if len(under_way) == _CHUNKS_AT_ONCE:
                finish_oldest()
            if under_way:  # Only the wait for the latest submission ends without delay.
                self._queue.wait(under_way[-1].stage.last_submission)
            offset, size = _byte_range(tensor, elements)
            stage = self._down.take(size, self._chunk)
            copy = Copy(tensor._buffer.handle, offset, stage.handle, 0, size)
            under_way.append(_Chunk(stage, elements, copy))
            self._send(under_way[-1], tensor)
            if len(under_way) > 1:
                unpack(under_way[-2])
        if under_way:
            unpack(under_way[-1])
        while under_way:
            finish_oldest()

    def round_trip(
        self,
        uploads: Sequence[tuple[BufferView, Array]],
        replay: Replay,
        cost: Cost,
        downloads: Sequence[tuple[BufferView, Array]],
    ) -> None:
        """Upload, run and read back: in one submission, but for what goes in chunks."""
        staged_up, up_bytes, other_up = self._pack(uploads)
        staged_down, down_bytes, other_down = self._pack(downloads)
        # No chunk may take these two: what was recorded ahead serves only if they stay the same.
        up, down = self._up.take(up_bytes, self._chunk), self._down.take(down_bytes, self._chunk)
        for tensor, array in other_up:
            tensor._buffer.require("COPY_DST", "the tensor")
            self.upload(tensor, array)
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
        for tensor, array in other_down:
            tensor._buffer.require("COPY_SRC", "the tensor")
            self.download(tensor, array)
        self._down.put_back(down)

    def _pack(
        self, pairs: Sequence[tuple[BufferView, Array]]
    ) -> tuple[list[tuple[BufferView, Array, int, int]], int, list[tuple[BufferView, Array]]]:
        """Places in one staging buffer, the bytes they take, and the pairs that got none."""
        placed, total, rest = [], 0, []
        for tensor, array in pairs:
            size = round_up(tensor.nbytes, 4)
            if (
                0 < size <= min(_WHOLE_BYTES, self._chunk - total)
                and tensor._whole_words
                and not tensor._buffer.wrapper
            ):
                placed.append((tensor, array, total, size))
                total += round_up(size, 16)
            else:
                rest.append((tensor, array))
        return placed, total, rest

    def _chunks(self, tensor: BufferView) -> Iterator[range]:
        """Runs of a tensor's elements. Each fits a staging buffer with the words around it."""
        share = max(round_up(ceil_div(tensor.nbytes, _CHUNKS_AT_ONCE), 16), _WHOLE_BYTES // 2)
        room = self._chunk - (4 if tensor.offset % 4 else 0)
        step = min(share if tensor.nbytes > _WHOLE_BYTES else room, room) // tensor.dtype.itemsize
        return (range(at, min(at + step, tensor.size)) for at in range(0, tensor.size, step))

    def _finish_on_host(self, chunk: _Chunk) -> None:
        for copy in chunk.host_copies:
            copy.result()
        self._engine.unmap(chunk.stage.handle)

    def _send(self, chunk: _Chunk, tensor: BufferView) -> None:
        self._queue.add([chunk.copy], Cost(0.0), tensor._buffer.wrapper is not None)
        chunk.stage.last_submission = self._queue.flush()


def _byte_range(tensor: BufferView, elements: range) -> tuple[int, int]:
    """The offset and the size of the whole words that hold them."""
    skipped, itemsize = tensor.offset % 4, tensor.dtype.itemsize
    offset = tensor.offset - skipped + elements.start * itemsize
    return offset, round_up(skipped + len(elements) * itemsize, 4)
