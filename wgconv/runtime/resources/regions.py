"""Copying a box of one tensor into another, on the device."""

from __future__ import annotations

import math

import numpy as np

from wgconv.runtime.devices.device import with_device_lock
from wgconv.runtime.engines.commands import Copy
from wgconv.runtime.resources.tensors import Tensor
from wgconv.runtime.scheduling.costs import Cost, estimate
from wgconv.runtime.support.boxes import Box, slices
from wgconv.runtime.support.checks import Array

_ROWS_PER_BATCH = 1024


@with_device_lock
def copy_region(source: Tensor, source_box: Box, target: Tensor, target_box: Box) -> None:
    """Queue a copy between boxes of equal extents. The tensors may exceed the binding limit."""
    extents = tuple(map(len, source_box))
    if extents != tuple(map(len, target_box)) or source.dtype != target.dtype:
        raise ValueError(f"cannot copy {source_box} of {source} to {target_box} of {target}")
    if 0 in extents:
        return
    # Trailing axes that are whole on both sides join the row.
    outer = max(len(extents) - 1, 0)
    while outer > 0 and extents[outer] == source.shape[outer] == target.shape[outer]:
        outer -= 1
    size = math.prod(extents[outer:]) * source.dtype.itemsize
    reads, writes = _row_offsets(source, source_box, outer), _row_offsets(target, target_box, outer)

    device, start, end = source.device, source._buffer.handle, target._buffer.handle
    if size % 4 or (reads % 4).any() or (writes % 4).any() or start == end:
        merged = target.numpy()
        merged[slices(target_box)] = source.numpy()[slices(source_box)]
        target.write(merged)
        return
    source._buffer.require("COPY_SRC", "the input")
    target._buffer.require("COPY_DST", "the output")
    shared = bool(source._buffer.wrapper or target._buffer.wrapper)
    for at in range(0, len(reads), _ROWS_PER_BATCH):
        batch = slice(at, at + _ROWS_PER_BATCH)
        rows = zip(reads[batch].tolist(), writes[batch].tolist(), strict=True)
        copies = [Copy(start, read, end, write, size) for read, write in rows]
        device._queue.add(
            copies, Cost(len(copies) * estimate(device.adapter.kind, size, 0)), shared
        )


def _row_offsets(tensor: Tensor, box: Box, outer: int) -> Array:
    """Where in the buffer each row begins, with one row for each index of the `outer` axes."""
    offsets = np.array([tensor.offset], np.int64)
    for axis, side in enumerate(box):
        if side.start < 0 or side.stop > tensor.shape[axis]:
            raise ValueError(f"{box} is outside {tensor}")
        stride = math.prod(tensor.shape[axis + 1 :]) * tensor.dtype.itemsize
        indices = np.arange(side.start, side.stop if axis < outer else side.start + 1)
        offsets = np.add.outer(offsets, indices * stride).ravel()
    return offsets
