"""Finding the adapters of this machine, and choosing one."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral

import wgpu

from wgconv.errors import DeviceError
from wgconv.runtime import native
from wgconv.runtime.checks import RefusedError
from wgconv.runtime.limits import with_standard_names

NO_DRIVER = (
    "no Vulkan adapter was found. Install your GPU's Vulkan driver, or lavapipe, which runs on the "
    "CPU: `apt install mesa-vulkan-drivers` (Debian, Ubuntu), `dnf install mesa-vulkan-drivers` "
    "(Fedora) or `conda install -c conda-forge mesa-lavapipe libvulkan-loader`"
)

_KINDS = {"DiscreteGPU": "discrete GPU", "IntegratedGPU": "integrated GPU", "CPU": "CPU"}
_PREFERENCE = ("discrete GPU", "integrated GPU", "other", "CPU")
_listing = threading.Lock()


@dataclass(frozen=True)
class AdapterInfo:
    """A GPU, or a driver that stands in for one."""

    name: str
    kind: str
    """One of "discrete GPU", "integrated GPU", "CPU" and "other"."""
    backend: str
    driver: str
    vendor_id: int
    """The vendor's PCI id, such as 0x10DE for NVIDIA."""
    limits: Mapping[str, int] = field(compare=False, repr=False)
    features: frozenset[str] = field(compare=False, repr=False)
    _wgpu: wgpu.GPUAdapter = field(compare=False, repr=False)

    index: int = field(default=-1, repr=False)
    """Its place in `adapters`, which tells identical cards apart; -1 if it was adopted."""

    def __str__(self) -> str:
        return f"{self.name} ({self.kind}) via {self.backend}"

    @property
    def max_loop_iterations(self) -> int | None:
        """Iterations, counted across nested loops, after which the driver ends them in silence."""
        # Mesa 22.3 does, and 26.2 does not. Those between are assumed to.
        mesa = re.search(r"Mesa (\d+)\.(\d+)", self.driver)
        old = mesa is not None and (int(mesa[1]), int(mesa[2])) < (26, 2)
        return 65535 if old and "llvmpipe" in self.name else None


def max_loop_iterations(adapter: AdapterInfo) -> int | None:
    return adapter.max_loop_iterations


def describe(adapter: wgpu.GPUAdapter) -> AdapterInfo:
    info = adapter.info
    kind = _KINDS.get(info["adapter_type"], "other")
    return AdapterInfo(
        info["device"],
        kind,
        info["backend_type"],
        info["description"],
        info["vendor_id"],
        adapter.limits,
        with_standard_names(adapter.features),
        adapter,
    )


def adapters(opengl: bool = False) -> list[AdapterInfo]:
    """The adapters present, best first. OpenGL is slow to load, and is left alone unless asked."""
    if "XDG_RUNTIME_DIR" not in os.environ:
        # Mesa's device selection looks for a display, and complains on stderr without this folder.
        os.environ.setdefault("NODEVICE_SELECT", "1")
    with _listing:
        found = [describe(adapter) for adapter in native.list_adapters(opengl=False)]
        found.sort(key=lambda one: (one.backend != "Vulkan", _PREFERENCE.index(one.kind)))
        if opengl:
            found += map(describe, native.list_adapters(opengl=True))
    return [replace(adapter, index=index) for index, adapter in enumerate(found)]


def choose(name: str | int | None) -> AdapterInfo:
    """The best adapter whose description contains `name`, or else $WGCONV_DEVICE.

    A number of one or two digits is an index into `adapters`. A longer one may be a card's model.
    """
    if isinstance(name, bool) or not isinstance(name, str | Integral | None):
        raise TypeError(
            f"name must be part of an adapter's name, or its index, got {type(name).__name__}"
        )
    by_index = isinstance(name, Integral)
    argument = "WGCONV_DEVICE" if name in (None, "") else "name"
    name = os.environ.get("WGCONV_DEVICE", "") if name in (None, "") else str(name)
    by_index = by_index or re.fullmatch("[0-9]{1,2}", name) is not None
    for opengl in (False, True) if name else (False,):
        present = adapters(opengl)
        for index, adapter in enumerate(present):
            if index == int(name) if by_index else name.lower() in str(adapter).lower():
                return adapter
    if not name or not present:
        raise DeviceError(NO_DRIVER)
    listed = "; ".join(f"{index}: {adapter}" for index, adapter in enumerate(present))
    raise RefusedError(f"{argument}: no adapter matches {name!r}. Present: {listed}")
