"""Our own kernels, by the names that operators launch them with."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from wgconv.ops.base import Target
from wgconv.runtime import Device, TrustedKernel, load_kernel

_PACKAGE = Path(__file__).resolve().parents[1]
_IN_WHEEL = _PACKAGE / "shaders_glsl"

SHADERS = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parent / "shaders_glsl"
"""The folder of GLSL sources: inside the package in a wheel, beside it in a checkout."""


def kernel(
    device: Device,
    shader: str,
    defines: Mapping[str, int | str],
    constants: Mapping[str, int | float | bool],
) -> TrustedKernel:
    """One variant of a shader. The runtime keeps recent ones, and their translations on disk."""
    return load_kernel(SHADERS / f"{shader}.comp", device, defines, constants)


def target(device: Device) -> Target:
    """What operators may know of a device when they choose a kernel."""
    return Target(
        cpu=device.cpu,
        compute_units=132 if device.adapter.kind == "discrete GPU" else 16,
        limits=device.limits,
        features=device.features,
        max_buffer_bytes=device._max_binding_bytes,
        max_loop_iterations=device._max_loop_iterations,
    )
