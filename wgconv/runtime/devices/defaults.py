"""The devices of everything that is given no `Device`: one for each adapter and engine."""

from __future__ import annotations

import os
import threading
from numbers import Integral
from typing import TypeAlias

from wgconv.errors import DeviceError
from wgconv.runtime.devices.adapters import choose_adapter
from wgconv.runtime.devices.device import Device
from wgconv.runtime.engines.adapter import AdapterInfo
from wgconv.runtime.engines.registry import engine_name, installed_engines
from wgconv.runtime.support.locks import locked

DeviceLike: TypeAlias = Device | str | int | None
"""A device, an adapter's name or index, or None for the default device."""


class _Defaults:
    """Remembers what each name chose, and opens devices on first use."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._adapters: dict[tuple[str | int | None, str | None], AdapterInfo] = {}
        self._devices: dict[tuple[int, str], Device] = {}
        self._with_matrices: dict[str | int | None, bool] = {}

    @locked("_lock")
    def device(self, name: str | int | None, engine: str | None) -> Device:
        """It is replaced once it is lost."""
        adapter = self._adapter(name, engine)
        key = adapter.index, adapter.engine
        if key not in self._devices or self._devices[key]._engine.lost:
            self._devices[key] = Device(adapter.index, engine=adapter.engine)
        return self._devices[key]

    @locked("_lock")
    def has_matrices(self, name: str | int | None) -> bool:
        if name not in self._with_matrices:
            self._with_matrices[name] = "dawn" in installed_engines() and self._try_dawn(name)
        return self._with_matrices[name]

    def _try_dawn(self, name: str | int | None) -> bool:
        try:
            shapes = self._adapter(name, "dawn").matrix_shapes
            has_halves = any(shape.operand == "f16" for shape in shapes)
            return has_halves and "shader-f16" in self.device(name, "dawn").features
        except DeviceError:  # wgpu can still serve, or will say why not.
            return False

    def _adapter(self, name: str | int | None, engine: str | None) -> AdapterInfo:
        if (name, engine) not in self._adapters:
            self._adapters[name, engine] = choose_adapter(name, engine_name(engine))
        return self._adapters[name, engine]


_defaults = _Defaults()


def default_device() -> Device:
    """The device of everything that names none."""
    return _defaults.device(None, None)


def resolve_device(device: DeviceLike, engine: str | None = None) -> Device:
    """The device that a `device=` argument means. All names of one adapter share a device."""
    if isinstance(device, Device):
        return device
    if isinstance(device, bool) or not isinstance(device, str | Integral | None):
        raise TypeError(f"device must be a wgconv.Device, a name or an index, got {device!r}")
    return _defaults.device(device, engine)


def tensor_core_device(name: str | int | None = None) -> Device | None:
    """The shared Dawn device of an adapter that has matrices of halves.

    None if it has none, if Dawn is not installed, or if $WGCONV_ENGINE asks for wgpu.
    """
    if os.environ.get("WGCONV_ENGINE") == "wgpu" or not _defaults.has_matrices(name):
        return None
    return _defaults.device(name, "dawn")
