"""Host memory for transfers: copies on several threads, and results whose pages are warm."""

from __future__ import annotations

import math
import weakref
from collections import deque

import numpy as np

from wgconv.rounding import ceil_div
from wgconv.runtime.support.boxes import covering, slices
from wgconv.runtime.support.checks import Array, DType
from wgconv.runtime.support.tasks import WORKERS, Task

_BYTES_PER_WORKER = 1 << 20
_RECYCLED_BYTES = range(8 << 20, (256 << 20) + 1)

_spare_blocks: deque[Array] = deque(maxlen=1)


def copy(array: Array, start: int, flat: Array, into_array: bool) -> None:
    """Copy between `flat` and the elements of `array` from `start` on, in row-major order."""
    if flat.size == array.size and flat.nbytes < 2 * _BYTES_PER_WORKER:
        if into_array:
            array[...] = flat.reshape(array.shape)
        else:
            flat.reshape(array.shape)[...] = array
        return
    threads = min(WORKERS, flat.nbytes // _BYTES_PER_WORKER)
    if threads < 2:
        _copy(array, start, flat, into_array)
        return
    step = ceil_div(flat.size, threads)
    copies = [
        Task(_copy, array, start + at, flat[at : at + step], into_array)
        for at in range(step, flat.size, step)
    ]
    _copy(array, start, flat[:step], into_array)
    for running in copies:
        running.result()


def _copy(array: Array, start: int, flat: Array, into_array: bool) -> None:
    if flat.size == array.size:
        pieces = [array]
    elif array.flags.c_contiguous:
        pieces = [array.reshape(-1)[start : start + flat.size]]
    else:
        pieces = [array[slices(box)] for box in covering(array.shape, start, start + flat.size)]
    at = 0
    for piece in pieces:
        packed = flat[at : at + piece.size].reshape(piece.shape)
        target, source = (piece, packed) if into_array else (packed, piece)
        np.copyto(target, source, casting="unsafe")
        at += piece.size


def recycled(shape: tuple[int, ...], dtype: DType) -> Array:
    """An empty array, on the memory of the last large one that was dropped if that fits.

    Faulting in the pages of a new array takes several times as long as filling them.
    """
    size = math.prod(shape) * dtype.itemsize
    if size not in _RECYCLED_BYTES:
        return np.empty(shape, dtype)
    try:
        block = _spare_blocks.pop()
    except IndexError:
        block = np.empty(size, np.uint8)
    if block.size != size:
        block = np.empty(size, np.uint8)
    # Every view of this array keeps it alive, as its own base is no array.
    lent = np.frombuffer(block.data, dtype)
    weakref.finalize(lent, _spare_blocks.append, block).atexit = False
    return lent.reshape(shape)
