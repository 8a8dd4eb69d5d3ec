"""`wgconv devices`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from wgconv.cli.terminal import printable
from wgconv.errors import DeviceError

if TYPE_CHECKING:
    from wgconv.runtime import AdapterInfo

_FEATURES = ("shader-f16", "subgroups", "timestamp-query")


def devices() -> None:
    """List the adapters. The one marked * is used unless another is named."""
    from wgconv.runtime import adapters, choose_adapter

    present = adapters(opengl=True)
    try:
        default = present.index(choose_adapter(None))
    except DeviceError:
        for adapter in present:
            _describe(adapter, " ")
        raise
    for position, adapter in enumerate(present):
        _describe(adapter, "*" if position == default else " ")


def _describe(adapter: AdapterInfo, mark: str) -> None:
    limits, features = adapter.limits, adapter.features
    details = {
        "driver": adapter.driver,
        "largest binding": f"{limits['max-storage-buffer-binding-size'] / 2**20:,.0f} MiB",
        "largest buffer": f"{limits['max-buffer-size'] / 2**20:,.0f} MiB",
        "features": ", ".join(name for name in _FEATURES if name in features) or "none",
    }
    if adapter.backend.startswith("OpenGL"):
        details["note"] = "used only when it is named"
    elif most := adapter.max_loop_iterations:
        details["note"] = f"may end a shader's loops after {most} iterations"
    print(printable(f"{mark} {adapter}"))
    for label, text in details.items():
        print(printable(f"    {label + ':':17}{text}"))
