"""Device buffers, and typed views of them."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, field

from wgconv.runtime.engines.commands import BufferUsage, Handle
from wgconv.runtime.engines.wgpu_native import GPUBuffer, is_destroyed
from wgconv.runtime.support.checks import DType, UnsupportedOnDeviceError
from wgconv.runtime.support.lifetimes import Owner

serial_numbers = itertools.count()


@dataclass(eq=False, slots=True)
class DeviceBuffer:
    """One allocation of the engine."""

    handle: Handle
    size: int
    usage: int
    wrapper: GPUBuffer | None = None
    """Set once a wgpu-py program has the buffer too, and may map or destroy it at any time."""
    used: int = -1
    """The bytes that tensors can see, where the rest of the last word is known to be padding."""
    owner: Owner = field(default_factory=Owner)
    serial: int = field(default_factory=serial_numbers.__next__)

    def require(self, usage: str, name: str) -> None:
        """Refuse a shared buffer that cannot serve now; wgpu would abort the process."""
        if self.wrapper is None:
            return
        if not self.usage & BufferUsage[usage]:
            raise ValueError(f"{name}: its wgpu buffer was made without the usage {usage}")
        if self.wrapper.map_state != "unmapped":
            raise ValueError(f"{name}: its wgpu buffer is mapped; unmap it first")
        if is_destroyed(self.wrapper):
            raise UnsupportedOnDeviceError(f"{name}: its wgpu buffer was destroyed")


class BufferView:
    """A row-major array in a buffer: all that a transfer needs to know of a tensor."""

    __slots__ = ("_buffer", "_padded", "dtype", "nbytes", "offset", "shape", "size")

    def __init__(
        self, buffer: DeviceBuffer, shape: tuple[int, ...], dtype: DType, offset: int
    ) -> None:
        self._buffer = buffer
        self.shape = shape
        self.dtype = dtype
        self.offset = offset
        """Where it begins in its buffer, in bytes."""
        self.size = math.prod(shape)
        self.nbytes = self.size * dtype.itemsize
        self._padded = False
        """Whether the rest of its last word is known to hold nothing."""

    @property
    def _whole_words(self) -> bool:
        """Whether it shares no 4-byte word with other data. A device copies nothing smaller."""
        end = self.offset + self.nbytes
        return self.offset % 4 == 0 and (end % 4 == 0 or self._padded or end == self._buffer.used)
