"""`Device`: one GPU, its queue and its memory."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from numbers import Integral, Real
from types import MappingProxyType
from typing import Any, TypeAlias

import wgpu as wgpu_py

from wgconv.errors import DeviceError
from wgconv.runtime.adapter import choose, describe, max_loop_iterations
from wgconv.runtime.limits import WANTED_FEATURES, lowered, with_standard_names
from wgconv.runtime.memo import BoundedCache, keep_alive
from wgconv.runtime.memory import Allocator
from wgconv.runtime.native import Gpu
from wgconv.runtime.queue import Queue
from wgconv.runtime.stats import Stats
from wgconv.runtime.transfers import Transfers
from wgconv.runtime.uniforms import Uniforms

_MIB = 1 << 20
_LOADED_KERNELS = 256


class Device:
    """A GPU to run kernels on. Any thread may use it.

    `name` is part of an adapter's name, or its index; the default is $WGCONV_DEVICE, or else the
    best Vulkan adapter. `limits` lowers limits, by their WebGPU names. Long work is cut into
    submissions of about `max_submit_ms`.
    """

    def __init__(
        self,
        name: str | int | None = None,
        limits: Mapping[str, int] | None = None,
        max_submit_ms: float = 200,
    ) -> None:
        _check_duration(max_submit_ms)
        adapter = choose(name)
        try:
            device = adapter._wgpu.request_device_sync(
                required_features=sorted(WANTED_FEATURES & adapter._wgpu.features),
            )
        except RuntimeError as error:
            raise DeviceError(f"cannot open {adapter}: {error}") from None
        self._attach(device, limits, max_submit_ms)
        self.adapter = adapter

    @classmethod
    def from_wgpu(
        cls,
        gpu_device: wgpu_py.GPUDevice,
        limits: Mapping[str, int] | None = None,
        max_submit_ms: float = 200,
    ) -> Device:
        """Adopt the device of a wgpu-py program, with the features that it was made with."""
        if not isinstance(gpu_device, wgpu_py.GPUDevice):
            raise TypeError(f"gpu_device must be a wgpu.GPUDevice, got {type(gpu_device).__name__}")
        _check_duration(max_submit_ms)
        device = cls.__new__(cls)
        device._attach(gpu_device, limits, max_submit_ms)
        return device

    def _attach(
        self, device: wgpu_py.GPUDevice, limits: Mapping[str, int] | None, max_submit_ms: float
    ) -> None:
        gpu = self._gpu = Gpu(device)
        gpu.check()
        self.adapter = describe(device.adapter)
        self.name = self.adapter.name
        self.cpu = self.adapter.kind == "CPU"
        self.limits: Mapping[str, int] = MappingProxyType(lowered(device.limits, limits))
        self.features = with_standard_names(device.features)
        self.stats = Stats()

        # The rest of the runtime works on what follows; users do not.
        self._max_loop_iterations = max_loop_iterations(self.adapter)
        largest = self._max_buffer_bytes = self.limits["max-buffer-size"] // 4 * 4
        binding = self.limits["max-storage-buffer-binding-size"] // 4 * 4
        self._max_binding_bytes = self.max_binding_bytes = min(binding, largest)
        self._lock = threading.RLock()
        self._uniforms = Uniforms(gpu, self.limits["min-uniform-buffer-offset-alignment"], largest)
        self._queue = Queue(gpu, self._uniforms, self.stats, float(max_submit_ms) / 1000, self.cpu)
        spare, chunk = (32 * _MIB, 8 * _MIB) if self.cpu else (256 * _MIB, 32 * _MIB)
        self._allocator = Allocator(gpu, self._queue, self.stats, self._lock, spare)
        self._transfers = Transfers(
            gpu, self._queue, self._allocator, self.stats, min(chunk, largest)
        )
        self._kernels: BoundedCache[Any] = BoundedCache(_LOADED_KERNELS)
        keep_alive(self, *vars(self).values())

    @property
    def max_submit_ms(self) -> float:
        return self._queue.max_seconds * 1000

    @property
    def wgpu(self) -> wgpu_py.GPUDevice:
        """The wgpu-py device."""
        device: wgpu_py.GPUDevice = self._gpu.wrapper
        return device

    def flush(self) -> None:
        """Submit the calls that are queued."""
        with self._lock:
            self._queue.flush()

    def wait(self) -> None:
        """Submit the calls that are queued, and return when all work is done."""
        with self._lock:
            self._queue.wait()

    def __reduce__(self) -> Any:
        raise TypeError("a device, and what lives on it, cannot be pickled or copied")

    def __repr__(self) -> str:
        return f"<wgconv.Device {self.adapter}>"


def _check_duration(max_submit_ms: object) -> None:
    if not isinstance(max_submit_ms, Real):
        raise TypeError(f"max_submit_ms must be a number, got {max_submit_ms!r}")
    if not float(max_submit_ms) > 0:
        raise ValueError(f"max_submit_ms must be positive, got {max_submit_ms}")


_shared: dict[int, Device] = {}
"""The device of each adapter, by its index, for everything that names no `Device` object."""
_indices: dict[str | int | None, int] = {}
_default_lock = threading.Lock()


def default_device() -> Device:
    """The device of everything that names none. It is replaced once it is lost."""
    return _shared_device(None)


def _shared_device(name: str | int | None) -> Device:
    with _default_lock:
        if name not in _indices:
            _indices[name] = choose(name).index
        index = _indices[name]
        if index not in _shared or _shared[index]._gpu.lost:
            _shared[index] = Device(index)
        return _shared[index]


DeviceLike: TypeAlias = Device | str | int | None
"""A device, an adapter's name or index, or None for the default device."""


def resolve(device: DeviceLike) -> Device:
    """The device that a `device=` argument means. All names of one adapter share a device."""
    if isinstance(device, Device):
        return device
    if device is None:
        return default_device()
    if isinstance(device, bool) or not isinstance(device, str | Integral):
        raise TypeError(f"device must be a wgconv.Device, a name or an index, got {device!r}")
    return _shared_device(device)
