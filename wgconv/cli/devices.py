"""`wgconv devices`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from wgconv.cli.terminal import printable
from wgconv.extras import install_line

if TYPE_CHECKING:
    from wgconv.runtime import AdapterInfo

_FEATURES = ("shader-f16", "shader-int64", "subgroups", "timestamp-query")


def devices() -> None:
    """List the adapters. The one marked * is used unless another is named."""
    from wgconv.runtime import adapters, choose_adapter, installed_engines

    present = adapters(opengl=True)
    has_dawn = "dawn" in installed_engines()
    on_dawn = {one.index: one for one in adapters(engine="dawn")} if has_dawn else None
    default = None
    try:
        default = choose_adapter(None).index
    finally:  # The list is of most use when none can be chosen.
        for adapter in present:
            print(printable(f"{'*' if adapter.index == default else ' '} {adapter}"))
            for label, text in _details(adapter, on_dawn).items():
                print(printable(f"    {label + ':':17}{text}"))


def _details(adapter: AdapterInfo, on_dawn: Mapping[int, AdapterInfo] | None) -> dict[str, str]:
    """`on_dawn` has the adapters as Dawn sees them, by index, if Dawn is installed."""
    limits, dawn = adapter.limits, (on_dawn or {}).get(adapter.index)
    details = {
        "index": str(adapter.index),
        "driver": adapter.driver,
        "largest binding": f"{limits['max-storage-buffer-binding-size'] / 2**20:,.0f} MiB",
        "largest buffer": f"{limits['max-buffer-size'] / 2**20:,.0f} MiB",
        "features": ", ".join(name for name in _FEATURES if name in adapter.features) or "none",
        "engines": "wgpu, dawn" if dawn else "wgpu",
        "tensor cores": _tensor_cores(dawn) if dawn else "none that Dawn can reach",
    }
    if adapter.backend.startswith("OpenGL"):
        details["note"] = "used only when it is named"
        return details
    if on_dawn is None:
        details["tensor cores"] = f"if it has them, they need Dawn: {install_line('dawn')}"
    if most := adapter.max_loop_iterations:
        details["note"] = f"may end a shader's loops after {most} iterations"
    return details


def _tensor_cores(adapter: AdapterInfo) -> str:
    """The shapes of its subgroup matrices, by the type of their factors."""
    shapes: dict[str, dict[str, None]] = {}
    for shape in adapter.matrix_shapes:
        shapes.setdefault(shape.operand, {})[f"{shape.m}x{shape.n}x{shape.k}"] = None
    text = "; ".join(f"{operand} {', '.join(sizes)}" for operand, sizes in shapes.items())
    return f"{text} (emulated)" if text and adapter.kind == "CPU" else text or "none"
