"""Finding the adapters of this machine, and choosing one."""

from __future__ import annotations

import os
import re
import threading
from dataclasses import replace
from numbers import Integral

from wgconv.errors import DeviceError
from wgconv.runtime.engines.adapter import AdapterInfo
from wgconv.runtime.engines.registry import engine_class
from wgconv.runtime.support.checks import UnsupportedOnDeviceError

NO_DRIVER = (
    "no Vulkan adapter was found. Install your GPU's Vulkan driver, or lavapipe, which runs on the "
    "CPU: `apt install mesa-vulkan-drivers` (Debian, Ubuntu), `dnf install mesa-vulkan-drivers` "
    "(Fedora) or `conda install -c conda-forge mesa-lavapipe libvulkan-loader`"
)

_PREFERENCE = ("discrete GPU", "integrated GPU", "other", "CPU")
_listing = threading.RLock()


def adapters(opengl: bool = False, engine: str = "wgpu") -> list[AdapterInfo]:
    """The adapters present, best first. OpenGL is slow to load, and is left alone unless asked.

    Dawn lists those that it can drive, each with the index that it has on wgpu.
    """
    if "XDG_RUNTIME_DIR" not in os.environ:
        # Mesa's device selection looks for a display, and complains on stderr without this folder.
        os.environ.setdefault("NODEVICE_SELECT", "1")
    with _listing:
        wgpu = engine_class("wgpu")
        found = wgpu.list_adapters(opengl=False)
        found.sort(key=lambda one: (one.backend != "Vulkan", _PREFERENCE.index(one.kind)))
        if opengl:
            found += wgpu.list_adapters(opengl=True)
        found = [replace(adapter, index=index) for index, adapter in enumerate(found)]
        if engine == "wgpu":
            return found
        return _match(found, engine_class(engine).list_adapters(opengl=False))


def _match(numbered: list[AdapterInfo], others: list[AdapterInfo]) -> list[AdapterInfo]:
    """Give another engine's adapters our indices. Identical cards come in the driver's order."""
    matched = []
    for adapter in numbered:
        for at, other in enumerate(others):
            if (other.name, other.backend) == (adapter.name, adapter.backend):
                matched.append(replace(others.pop(at), index=adapter.index))
                break
    return matched


def choose_adapter(name: str | int | None = None, engine: str = "wgpu") -> AdapterInfo:
    """The best adapter whose description contains `name`, or else $WGCONV_DEVICE.

    A number of one or two digits is an index into `adapters`. A longer one may be a card's model.
    Every engine gets the same card.
    """
    chosen = _choose(name)
    if engine == chosen.engine:
        return chosen
    for adapter in adapters(engine=engine):
        if adapter.index == chosen.index:
            return adapter
    raise UnsupportedOnDeviceError(
        f"the engine {engine} cannot drive {chosen}, with {chosen.driver}"
    )


def _choose(name: str | int | None) -> AdapterInfo:
    if isinstance(name, bool) or not isinstance(name, str | Integral | None):
        raise TypeError(
            f"name must be part of an adapter's name, or its index, got {type(name).__name__}"
        )
    given = name not in (None, "")
    wanted = str(name) if given else os.environ.get("WGCONV_DEVICE", "")
    by_index = isinstance(name, Integral) or re.fullmatch("[0-9]{1,2}", wanted)
    for opengl in (False, True) if wanted else (False,):
        present = adapters(opengl)
        for adapter in present:
            if by_index and adapter.index == int(wanted):
                return adapter
            if not by_index and wanted.lower() in str(adapter).lower():
                return adapter
    if not wanted or not present:
        raise DeviceError(NO_DRIVER)
    origin = "" if given else "WGCONV_DEVICE: "
    problem = f"has the index {wanted}" if by_index else f"matches {wanted!r}"
    listed = "; ".join(f"{adapter.index}: {adapter}" for adapter in present)
    raise UnsupportedOnDeviceError(f"{origin}no adapter {problem}. Present: {listed}")
