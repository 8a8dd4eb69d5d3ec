"""An ncnn .bin file: the layers' arrays one after another, each padded to 4 bytes.

Only the .param says how long an array is. Large ones begin with a tag for their encoding.
"""

from __future__ import annotations

import math

import numpy as np

from wgconv.ir import Array, Constant

_FLOAT32_TAGS = (0, 0x0002C056)
_FLOAT16_TAG = 0x01306B47
_BFLOAT16_TAG = 0x01348B83
_INT8_TAG = 0x000D4B38


class Weights:
    """Hands out the arrays of a .bin in order.

    From the first fault on it hands out zeros that take no memory, and keeps the fault for later,
    so that the remaining layers' parameters can still be checked.
    """

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._offset = 0
        self.fault: str | None = None

    @property
    def remaining(self) -> int:
        return len(self._data) - self._offset

    def plain(self, *shape: int) -> Constant:
        """The next array, of float32 with no tag."""
        return self._weight(shape, self._take("<f4", _count(shape)))

    def octets(self, *shape: int) -> Constant:
        """The next array, of bytes with no tag."""
        return self._weight(shape, self._take("u1", _count(shape)), "u1")

    def tagged(self, *shape: int, integers: bool = False) -> Constant:
        """The next array, in whichever encoding its tag names. With `integers` it may be int8."""
        count = _count(shape)
        tag = int(self._take("<u4", 1)[0])
        if tag in _FLOAT32_TAGS:
            return self.plain(*shape)
        if tag == _FLOAT16_TAG:
            return self._weight(shape, self._take("<f2", count))
        if tag == _BFLOAT16_TAG:
            return Constant(shape, _widened, (self._weight(shape, self._take("<u2", count), "u2"),))
        if tag == _INT8_TAG:
            if not integers:
                self.fault = self.fault or "holds int8 weights where there are no scales"
            return self._weight(shape, self._take("i1", count), "i1")
        # Any other tag announces a palette of 256 values, and a byte for each weight.
        palette, indices = self._take("<f4", 256), self._take("u1", count)
        return self._weight(shape, indices if self.fault else palette[indices])

    def _take(self, dtype: str, count: int) -> Array:
        size = count * np.dtype(dtype).itemsize
        if size > self.remaining and not self.fault:
            self.fault = (
                f"is truncated, or belongs to another model: it has {len(self._data):,} bytes, "
                f"and {size:,} are needed from byte {self._offset:,} on"
            )
        if self.fault:
            return np.zeros(1, dtype)
        array = np.frombuffer(self._data, dtype, count, self._offset)
        self._offset = min(self._offset + size + -size % 4, len(self._data))
        return array

    def _weight(self, shape: tuple[int, ...], values: Array, dtype: str = "f4") -> Constant:
        if self.fault:
            return Constant(shape, np.zeros, (shape, dtype))
        stored = Constant.of(values.reshape(shape))
        # Halves are widened when they are used, so that a large model lies in memory only once.
        return stored if values.dtype == dtype else Constant(shape, np.asarray, (stored, dtype))


def _widened(upper_halves: Array) -> Array:
    return (upper_halves.astype(np.uint32) << 16).view(np.float32)


def columns_of(count: int, rows: int) -> int:
    if count % rows:
        raise ValueError(f"{count} weights do not make {rows} rows")
    return count // rows


def _count(shape: tuple[int, ...]) -> int:
    if min(shape) < 1:
        raise ValueError(f"its weights cannot have the shape {shape}")
    return math.prod(shape)
