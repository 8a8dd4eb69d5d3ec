"""`Tensor`: an array in device memory."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from wgconv.rounding import round_up
from wgconv.runtime.devices.defaults import DeviceLike, resolve_device
from wgconv.runtime.devices.device import Device, with_device_lock
from wgconv.runtime.engines.commands import BufferRange, Copy
from wgconv.runtime.engines.wgpu_native import GPUBuffer, as_wgpu
from wgconv.runtime.memory import host
from wgconv.runtime.memory.allocator import Lease
from wgconv.runtime.memory.buffers import BufferView, DeviceBuffer
from wgconv.runtime.scheduling.costs import Cost, estimate
from wgconv.runtime.support.checks import (
    Array,
    DType,
    UnsupportedOnDeviceError,
    as_array,
    check_convertible,
    counts,
    stored_dtype,
)
from wgconv.runtime.support.lifetimes import Owner

_BYTE = np.dtype("uint8")
_DLPACK_CPU = 1


class Tensor(BufferView):
    """A row-major array on a device. `wgconv.tensor` and `wgconv.zeros` make one."""

    __slots__ = ("__weakref__", "_key", "_lease", "_narrowed", "_range", "device")

    def __init__(
        self,
        device: Device,
        buffer: DeviceBuffer,
        lease: Lease | None,
        shape: tuple[int, ...],
        dtype: DType,
        offset: int = 0,
    ) -> None:
        BufferView.__init__(self, buffer, shape, dtype, offset)
        self.device = device
        self._lease = lease
        self._narrowed = False
        """Whether it was asked for with 64-bit values, and holds 32-bit ones."""
        self._key = (buffer.serial, offset, self.nbytes)
        """Equal for tensors that one bind group serves."""
        self._range: BufferRange | None = None

    def _bound(self, size: int) -> BufferRange:
        """Its first bytes. Plans share the object, since each that is kept slows the collector."""
        if self._range is None or self._range.size != size:
            self._range = BufferRange(self._buffer.handle, self.offset, size)
        return self._range

    @classmethod
    def from_wgpu(
        cls,
        buffer: GPUBuffer,
        shape: int | Sequence[int],
        dtype: npt.DTypeLike,
        device: Device,
    ) -> Tensor:
        """Adopt the buffer of a wgpu-py program, with no copy."""
        device = resolve_device(device)
        handle = as_wgpu(device._engine).adopt_buffer(buffer)
        adopted = DeviceBuffer(handle, buffer.size, buffer.usage, buffer)
        return cls(device, adopted, None, (buffer.size // 4 * 4,), _BYTE).view(shape, dtype)

    @property
    @with_device_lock
    def wgpu(self) -> GPUBuffer:
        """The wgpu-py buffer, with all calls so far submitted. A view begins at `offset` in it."""
        engine, buffer = as_wgpu(self.device._engine), self._buffer
        self.device.flush()
        if buffer.wrapper is None:
            buffer.wrapper = engine.wrap_buffer(buffer.handle, buffer.size, buffer.usage)
            buffer.owner = Owner()  # Calls prepared so far took the buffer to be ours alone.
        return buffer.wrapper

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def view(
        self, shape: int | Sequence[int], dtype: npt.DTypeLike | None = None, offset: int = 0
    ) -> Tensor:
        """The same memory in another shape or type, from a byte offset. One axis may be -1."""
        kind = self.dtype if dtype is None else stored_dtype(dtype, narrow=False)
        (offset,) = counts((offset,), "offset")
        sides = list(shape) if isinstance(shape, Sequence | np.ndarray) else [shape]
        if sides.count(-1) == 1:
            at = sides.index(-1)
            row = math.prod(counts(sides[:at] + sides[at + 1 :], "shape")) * kind.itemsize
            sides[at], rest = divmod(max(self.nbytes - offset, 0), row or 1)
            if rest or not row:
                raise ValueError(f"shape {shape} does not divide {self.nbytes - offset} bytes")
        result = Tensor(
            self.device,
            self._buffer,
            self._lease,
            counts(sides, "shape"),
            kind,
            self.offset + offset,
        )
        if offset + result.nbytes > self.nbytes:
            raise ValueError(
                f"shape {result.shape} of {kind} at offset {offset} needs "
                f"{offset + result.nbytes} bytes, and there are {self.nbytes}"
            )
        return result

    @with_device_lock
    def numpy(self, out: Array | None = None) -> Array:
        """Wait for the calls so far, and copy the values to a new array, or into `out`."""
        if out is None:
            out = self._blank()
        elif not isinstance(out, np.ndarray) or out.shape != self.shape or not out.flags.writeable:
            raise ValueError(f"out must be a writable array of shape {self.shape}")
        elif not np.can_cast(
            self.dtype, out.dtype, "same_kind" if self.dtype.kind == "f" else "safe"
        ):
            raise TypeError(f"out: expected an array that can hold {self.dtype}, got {out.dtype}")
        self.device._engine.check()
        self._buffer.require("COPY_SRC", "the tensor")
        if self.device._indirect.unchecked:
            self.device._indirect.check()
        self.device._transfers.download(self, out)
        return out

    def _blank(self) -> Array:
        """A host array to read the tensor into."""
        return (np.empty if self.device.cpu else host.recycled)(self.shape, self.dtype)

    @with_device_lock
    def write(self, array: npt.ArrayLike | Tensor) -> None:
        """Replace the values, after the calls so far. A tensor is copied on the device."""
        source = array if isinstance(array, Tensor) else as_array(array, "array")
        if source.shape != self.shape:
            raise ValueError(f"array: expected shape {self.shape}, got {source.shape}")
        self.device._engine.check()
        self._buffer.require("COPY_DST", "the tensor")
        if isinstance(source, Tensor):
            self._copy_from(source)
        else:
            check_convertible(source, self.dtype, "array")
            self.device._transfers.upload(self, source)

    @with_device_lock
    def _fill(self, array: Array) -> None:
        """Give a new tensor its values, which need not wait for the calls so far."""
        self.device._transfers.upload(self, array, fresh=True)

    def _copy_from(self, source: Tensor) -> None:
        if source.device is not self.device:
            raise ValueError("array is a tensor of another device; pass its .numpy()")
        if source.dtype != self.dtype:
            raise TypeError(f"array: expected a tensor of {self.dtype}, got {source.dtype}")
        source._buffer.require("COPY_SRC", "array")
        if not self.nbytes or source._key == self._key:
            return
        size = round_up(self.nbytes, 4)
        if source.offset % 4 or not self._whole_words:
            self.device._transfers.upload(self, source.numpy())
        elif source._buffer.handle == self._buffer.handle:  # A copy needs two buffers.
            between = empty(self.shape, self.dtype, self.device)
            between.write(source)
            self.write(between)
        else:
            copy = Copy(
                source._buffer.handle, source.offset, self._buffer.handle, self.offset, size
            )
            shared = bool(source._buffer.wrapper or self._buffer.wrapper)
            self.device._queue.add(
                [copy], Cost(estimate(self.device.adapter.kind, size, 0)), shared
            )

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a tensor cannot become an array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        """A copy on the host: no other library can read WebGPU's memory."""
        if copy is False:
            raise BufferError("a tensor cannot be exported without a copy")
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU, 0

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor of no axes has no length")
        return self.shape[0]

    def __reduce__(self) -> Any:
        raise TypeError("a tensor cannot be pickled or copied; use its .numpy(), or wgconv.tensor")

    def __repr__(self) -> str:
        return f"<wgconv.Tensor {self.shape} {self.dtype} on {self.device.name}>"


def overlap(a: Tensor, b: Tensor) -> bool:
    """Whether two tensors have a byte in common."""
    return a._buffer.handle == b._buffer.handle and (
        max(a.offset, b.offset) < min(a.offset + a.nbytes, b.offset + b.nbytes)
    )


def tensor(
    array: npt.ArrayLike | Tensor, device: DeviceLike = None, *, narrow: bool = True
) -> Tensor:
    """Copy an array to a device. Its 64-bit values become 32-bit, unless `narrow` is false."""
    return upload(array, device, "array", narrow and not isinstance(array, Tensor))


def upload(array: npt.ArrayLike | Tensor, device: DeviceLike, name: str, narrow: bool) -> Tensor:
    """`tensor`, for an argument of another name."""
    if isinstance(array, Tensor) and (device is None or resolve_device(device) is array.device):
        copy = empty(array.shape, array.dtype, array.device)
        copy.write(array)
        return copy
    values = as_array(array, name)
    dtype = stored_dtype(values.dtype, name, narrow)
    check_convertible(values, dtype, name)
    result = _allocate(values.shape, dtype, resolve_device(device), True, name)
    result._narrowed = dtype.itemsize < values.dtype.itemsize
    result._fill(values)
    return result


def zeros(
    shape: int | Sequence[int],
    dtype: npt.DTypeLike = "float32",
    device: DeviceLike = None,
    *,
    narrow: bool = True,
) -> Tensor:
    """A tensor of zeros on a device. A 64-bit type becomes 32-bit, unless `narrow` is false."""
    sides = counts(shape, "shape")
    if isinstance(dtype, np.dtype) and dtype.subdtype:  # That of a vector, as NumPy takes it.
        sides, dtype = sides + dtype.shape, dtype.base
    kind = stored_dtype(dtype, narrow=narrow)
    result = _allocate(sides, kind, resolve_device(device), True, "shape")
    result._narrowed = kind.itemsize < np.dtype(dtype).itemsize
    return result


def empty(shape: Sequence[int], dtype: npt.DTypeLike, device: Device) -> Tensor:
    """A tensor of undefined content and of exactly this type, for a shape known to be valid."""
    kind = dtype if isinstance(dtype, np.dtype) else stored_dtype(dtype, narrow=False)
    return _allocate(tuple(shape), kind, device, False, "shape")


def sole_view(memory: Tensor, shape: Sequence[int], dtype: npt.DTypeLike) -> Tensor:
    """A view of memory that holds nothing else while the view is in use."""
    view = memory.view(shape, dtype)
    view._padded = True
    return view


def _allocate(
    shape: tuple[int, ...], dtype: DType, device: Device, zeroed: bool, name: str
) -> Tensor:
    nbytes = math.prod(shape) * dtype.itemsize
    if nbytes > device._max_buffer_bytes:
        raise UnsupportedOnDeviceError(
            f"{name}: a tensor of shape {shape} and {dtype} takes {nbytes} bytes, "
            f"and the device's max-buffer-size is {device.limits['max-buffer-size']}"
        )
    size = round_up(nbytes, 4) or 4
    lease = device._allocator.zeroed(size) if zeroed else device._allocator.uninitialized(size)
    lease.buffer.used = nbytes
    return Tensor(device, lease.buffer, lease, shape, dtype)
