"""Moving data between the host and a device, through staging buffers that are kept."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import wgpu

from wgconv.rounding import round_up
from wgconv.runtime import host
from wgconv.runtime.checks import Array
from wgconv.runtime.commands import Command, Copy, Handle
from wgconv.runtime.costs import Cost
from wgconv.runtime.memory import Allocator
from wgconv.runtime.native import Gpu
from wgconv.runtime.queue import Queue
from wgconv.runtime.replay import Replay
from wgconv.runtime.stats import Stats

if TYPE_CHECKING:
    from wgconv.runtime.tensors import Tensor

_SMALLEST_STAGE = 1 << 16
_DIRECT_WRITE_BYTES = 1 << 22

_READ, _WRITE = wgpu.MapMode.READ, wgpu.MapMode.WRITE
_USAGES = {
    _READ: wgpu.BufferUsage.MAP_READ | wgpu.BufferUsage.COPY_DST,
    _WRITE: wgpu.BufferUsage.MAP_WRITE | wgpu.BufferUsage.COPY_SRC,
}


@dataclass(eq=False, slots=True)
class _Stage:
    handle: Handle
    size: int
    stats: Stats
    last_submission: int = 0

    def __del__(self) -> None:
        self.stats.bytes_cached -= self.size


class Transfers:
    """Its users hold the device's lock.

    A staging buffer is put back only after a transfer that went well, so that Ctrl-C never leaves
    one mapped for the next.
    """

    def __init__(
        self, gpu: Gpu, queue: Queue, allocator: Allocator, stats: Stats, chunk_bytes: int
    ) -> None:
        self._allocator = allocator
        self._gpu = gpu
        self._queue = queue
        self._stats = stats
        self._chunk = chunk_bytes // 16 * 16
        self._stages: dict[int, list[_Stage]] = {_READ: [], _WRITE: []}

    def upload(self, tensor: Tensor, array: Array, fresh: bool = False) -> None:
        """Fill a tensor of whole words. A `fresh` one is in no queued command."""
        shared = tensor._buffer.wrapper is not None
        if tensor.nbytes <= min(_DIRECT_WRITE_BYTES, self._chunk):
            self._write_directly(tensor, array, fresh)
            return
        step = self._chunk // tensor.dtype.itemsize
        used: deque[_Stage] = deque()
        for start in range(0, tensor.size, step):
            count = min(step, tensor.size - start)
            size = round_up(count * tensor.dtype.itemsize, 4)
            stage = used.popleft() if len(used) == 2 else self._take(_WRITE, size)
            memory = self._map(stage, _WRITE, size)
            memory[size - 4 : size] = bytes(4)
            host.copy(array, start, np.frombuffer(memory, tensor.dtype, count), into_array=False)
            self._gpu.unmap(stage.handle)
            offset = tensor.offset + start * tensor.dtype.itemsize
            copy = Copy(stage.handle, 0, tensor._buffer.handle, offset, size)
            stage.last_submission = self._send(copy, shared)
            used.append(stage)
        self._stages[_WRITE] += used

    def _write_directly(self, tensor: Tensor, array: Array, fresh: bool) -> None:
        data: Any = np.ascontiguousarray(array, tensor.dtype)
        if tensor.nbytes % 4:
            data = data.tobytes() + bytes(-tensor.nbytes % 4)
        if not fresh:
            self._queue.flush(uploads=False)  # wgpu puts the write ahead of the next submission.
        self._gpu.write(tensor._buffer.handle, tensor.offset, data)
        self._queue.note_upload(tensor.nbytes, tensor._buffer.wrapper is not None)

    def download(self, tensor: Tensor, out: Array) -> None:
        """Read a tensor in chunks: the device copies the next while the host takes the last."""
        itemsize, skipped = tensor.dtype.itemsize, tensor.offset % 4
        step = (self._chunk - (4 if skipped else 0)) // itemsize
        under_way: deque[tuple[_Stage, int, int, int]] = deque()

        def finish() -> None:
            stage, start, count, size = under_way.popleft()
            flat = np.frombuffer(self._map(stage, _READ, size), tensor.dtype, count, skipped)
            host.copy(out, start, flat, into_array=True)
            self._gpu.unmap(stage.handle)
            self._stages[_READ].append(stage)

        for start in range(0, tensor.size, step):
            count = min(step, tensor.size - start)
            size = round_up(skipped + count * itemsize, 4)
            stage = self._take(_READ, size)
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
        uploads: Sequence[tuple[Tensor, Array]],
        replay: Replay,
        cost: Cost,
        downloads: Sequence[tuple[Tensor, Array]],
    ) -> None:
        """Upload, run and read back: in one submission, but for what exceeds a staging buffer."""
        staged_up, up_bytes, other_up = self._pack(uploads)
        staged_down, down_bytes, other_down = self._pack(downloads)
        for tensor, array in other_up:
            tensor.write(array)
        up, down = self._take(_WRITE, up_bytes), self._take(_READ, down_bytes)
        commands: list[Command] = []
        if staged_up:
            memory = self._map(up, _WRITE, up_bytes)
            for tensor, array, at, size in staged_up:
                host.copy(array, 0, np.frombuffer(memory, tensor.dtype, tensor.size, at), False)
                commands.append(Copy(up.handle, at, tensor._buffer.handle, tensor.offset, size))
            self._gpu.unmap(up.handle)
        commands += replay.commands
        for tensor, _, at, size in staged_down:
            commands.append(Copy(tensor._buffer.handle, tensor.offset, down.handle, at, size))

        up.last_submission = down.last_submission = replay.submit(commands, cost)
        self._stages[_WRITE].append(up)

        if staged_down:
            memory = self._map(down, _READ, down_bytes)
            for tensor, array, at, _ in staged_down:
                host.copy(array, 0, np.frombuffer(memory, tensor.dtype, tensor.size, at), True)
            self._gpu.unmap(down.handle)
        self._stages[_READ].append(down)
        for tensor, array in other_down:
            tensor.numpy(array)

    def _pack(
        self, pairs: Sequence[tuple[Tensor, Array]]
    ) -> tuple[list[tuple[Tensor, Array, int, int]], int, list[tuple[Tensor, Array]]]:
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

    def _take(self, mode: int, size: int) -> _Stage:
        kept = self._stages[mode]
        while kept:
            if (stage := kept.pop()).size >= size:
                return stage
        size = min(self._chunk, max(_SMALLEST_STAGE, 1 << (size - 1).bit_length()))
        handle = self._allocator.create_buffer(size, _USAGES[mode])
        self._stats.bytes_cached += size
        return _Stage(handle, size, self._stats)

    def _map(self, stage: _Stage, mode: int, size: int) -> Any:
        self._queue.wait(stage.last_submission)
        return self._gpu.map(stage.handle, mode, size)

    def _send(self, copy: Copy, shared: bool) -> int:
        self._queue.add([copy], Cost(0.0), shared)
        return self._queue.flush()
