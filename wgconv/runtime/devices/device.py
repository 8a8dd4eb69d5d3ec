"""`Device`: one GPU, its queue and its memory."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from numbers import Real
from types import MappingProxyType
from typing import Any

from wgconv.runtime.devices.adapters import choose_adapter
from wgconv.runtime.devices.limits import lowered
from wgconv.runtime.engines.base import Engine
from wgconv.runtime.engines.registry import engine_class, engine_name
from wgconv.runtime.engines.wgpu_native import GPUDevice, WgpuEngine, as_wgpu
from wgconv.runtime.memory.allocator import Allocator
from wgconv.runtime.memory.indirect import IndirectGrids
from wgconv.runtime.memory.transfers import Transfers
from wgconv.runtime.scheduling.queue import Queue
from wgconv.runtime.scheduling.stats import Stats
from wgconv.runtime.scheduling.uniforms import Uniforms
from wgconv.runtime.support.lifetimes import BoundedCache, keep_alive
from wgconv.runtime.support.locks import locked

_MIB = 1 << 20
_LOADED_KERNELS = 256

with_device_lock = locked("device._lock")
"""For a function whose first argument has a `device`."""


class Device:
    """A GPU to run kernels on. Any thread may use it.

    `name` is part of an adapter's name, or its index; the default is $WGCONV_DEVICE, or else the
    best Vulkan adapter. `limits` lowers limits, by their WebGPU names. Long work is cut into
    submissions of about `max_submit_ms`. `engine` is "wgpu" or "dawn"; the default is
    $WGCONV_ENGINE, or else "wgpu".
    """

    def __init__(
        self,
        name: str | int | None = None,
        limits: Mapping[str, int] | None = None,
        max_submit_ms: float = 200,
        *,
        engine: str | None = None,
    ) -> None:
        _check_duration(max_submit_ms)
        adapter = choose_adapter(name, engine_name(engine))
        self._attach(engine_class(adapter.engine).open(adapter), limits, max_submit_ms)

    @classmethod
    def from_wgpu(
        cls,
        gpu_device: GPUDevice,
        limits: Mapping[str, int] | None = None,
        max_submit_ms: float = 200,
    ) -> Device:
        """Adopt the device of a wgpu-py program, with the features that it was made with."""
        _check_duration(max_submit_ms)
        device = cls.__new__(cls)
        device._attach(WgpuEngine(gpu_device), limits, max_submit_ms)
        return device

    def _attach(
        self, engine: Engine, limits: Mapping[str, int] | None, max_submit_ms: float
    ) -> None:
        self.engine = engine.name
        self.adapter = engine.adapter
        self.name = self.adapter.name
        self.cpu = self.adapter.kind == "CPU"
        self.limits: Mapping[str, int] = MappingProxyType(lowered(engine.limits, limits))
        self.features = engine.features
        self.stats = Stats()
        largest = self._max_buffer_bytes = self.limits["max-buffer-size"] // 4 * 4
        binding = self.limits["max-storage-buffer-binding-size"] // 4 * 4
        self.max_binding_bytes = min(binding, largest)
        """The largest tensor that a kernel can take."""

        # The rest of the runtime works on what follows; users do not.
        self._engine = engine
        self._lock = threading.RLock()
        alignment = self.limits["min-uniform-buffer-offset-alignment"]
        self._uniforms = Uniforms(engine, alignment, largest)
        seconds = float(max_submit_ms) / 1000
        self._queue = Queue(engine, self._uniforms, self.stats, seconds, self.cpu)
        spare, chunk = (32 * _MIB, 8 * _MIB) if self.cpu else (256 * _MIB, 64 * _MIB)
        self._allocator = Allocator(engine, self._queue, self.stats, self._lock, spare)
        self._transfers = Transfers(
            engine, self._queue, self._allocator, self.stats, min(chunk, largest)
        )
        groups = self.limits["max-compute-workgroups-per-dimension"]
        self._indirect = IndirectGrids(self._queue, self._allocator, self._transfers, groups)
        self._kernels: BoundedCache[Any] = BoundedCache(_LOADED_KERNELS)
        keep_alive(self, *vars(self).values())

    @property
    def max_submit_ms(self) -> float:
        return self._queue.max_seconds * 1000

    @property
    def wgpu(self) -> GPUDevice:
        """The wgpu-py device."""
        device: GPUDevice = as_wgpu(self._engine).wrapper
        return device

    @locked("_lock")
    def flush(self) -> None:
        """Submit the calls that are queued."""
        self._queue.flush()

    @locked("_lock")
    def wait(self) -> None:
        """Submit the calls that are queued, and return when all work is done."""
        self._queue.wait()
        if self._indirect.unchecked:
            self._indirect.check()

    def __reduce__(self) -> Any:
        raise TypeError("a device, and what lives on it, cannot be pickled or copied")

    def __repr__(self) -> str:
        engine = "" if self.engine == "wgpu" else f" on {self.engine}"
        return f"<wgconv.Device {self.adapter}{engine}>"


def _check_duration(max_submit_ms: object) -> None:
    if not isinstance(max_submit_ms, Real):
        raise TypeError(f"max_submit_ms must be a number, got {max_submit_ms!r}")
    if not float(max_submit_ms) > 0:
        raise ValueError(f"max_submit_ms must be positive, got {max_submit_ms}")
