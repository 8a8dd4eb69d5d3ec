"""Our own kernels, by the names that operators launch them with."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from wgconv.execution.compute_units import compute_units
from wgconv.ir import Target
from wgconv.runtime import Device, TrustedKernel, load_kernel

_PACKAGE = Path(__file__).resolve().parents[1]
_IN_WHEEL = _PACKAGE / "shaders_glsl"

SHADERS = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parent / "shaders_glsl"
"""The folder of GLSL sources: inside the package in a wheel, beside it in a checkout."""

_NVIDIA = 0x10DE
# Vulkan lets a GPU flush small halves to zero, which would ruin sums of small products. These
# vendors' GPUs were seen not to.
_KEEP_SUBNORMAL_HALVES = {_NVIDIA}
# These give an invocation the registers that winograd_fused.comp needs.
_HAVE_MANY_REGISTERS = {_NVIDIA}


def kernel(
    device: Device,
    shader: str,
    defines: Mapping[str, int | str],
    constants: Mapping[str, int | float | bool],
) -> TrustedKernel:
    """One variant of a shader. The runtime keeps recent ones, and their translations on disk."""
    return load_kernel(_path(shader), device, defines, constants)


@cache
def _path(shader: str) -> Path:
    return SHADERS / f"{shader}.comp"


def target(device: Device, half: bool = False) -> Target:
    """What operators may know when they choose a kernel. `half` is whether tensors are float16."""
    vendor = device.adapter.vendor_id
    return Target(
        cpu=device.cpu,
        compute_units=compute_units(device.adapter),
        limits=device.limits,
        features=device.features,
        max_buffer_bytes=device.max_binding_bytes,
        max_loop_iterations=device.adapter.max_loop_iterations,
        half=half,
        subnormal_halves=vendor in _KEEP_SUBNORMAL_HALVES,
        many_registers=vendor in _HAVE_MANY_REGISTERS,
        matrix_shape=_matrix_shape(device, "f16", "f32"),
        byte_matrix_shape=_matrix_shape(device, "i8", "i32"),
        subgroup_size=max(device.adapter.subgroup_sizes or (), default=None),
    )


def _matrix_shape(device: Device, operand: str, result: str) -> tuple[int, int, int] | None:
    """The largest for those types."""
    shapes = device.adapter.matrix_shapes
    sizes = [(s.m, s.n, s.k) for s in shapes if (s.operand, s.result) == (operand, result)]
    return max(sizes, key=math.prod, default=None)
