"""Lowering a device's limits, and checking what a shader needs against them."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping, Sequence
from numbers import Integral

from wgconv.compiler import Interface
from wgconv.errors import DeviceError
from wgconv.runtime.support.checks import UnsupportedOnDeviceError, unknown

_COUNTED = {
    ("storage",): "storage-buffers",
    ("uniform", "push"): "uniform-buffers",
    ("texture",): "sampled-textures",
    ("storage-texture",): "storage-textures",
    ("sampler",): "samplers",
}
_SMALLEST_BUFFER = 256


def lowered(best: Mapping[str, int], limits: Mapping[str, int] | None) -> dict[str, int]:
    """An adapter's limits, with those that the caller lowered."""
    if limits is not None and not isinstance(limits, Mapping):
        raise TypeError(f"limits must be a dict of WebGPU's limit names, got {limits!r}")
    result = dict(best)
    names = {_letters(name): name for name in best}
    for given, value in (limits or {}).items():
        name = names.get(_letters(str(given)))
        if name is None:
            raise ValueError(f"limits: {unknown('limit', given, list(best))}")
        if not isinstance(value, Integral) or isinstance(value, bool):
            raise TypeError(f"limits: {name} must be an integer, got {value!r}")
        result[name] = _checked(name, int(value), best[name])
    return result


def _letters(name: str) -> str:
    """What max-buffer-size, max_buffer_size and maxBufferSize have in common."""
    return re.sub(r"[-_]", "", name).lower()


def _checked(name: str, value: int, best: int) -> int:
    if name.startswith("min-"):
        if not best <= value <= 256 or value.bit_count() != 1:
            raise ValueError(f"limits: {name} must be a power of two in {best}..256, got {value}")
        return value
    least = _SMALLEST_BUFFER if name == "max-buffer-size" else min(1, best)
    if value < least:
        raise ValueError(f"limits: {name} must be at least {least}, got {value}")
    if value > best:
        raise UnsupportedOnDeviceError(
            f"limits: {name} can only be lowered: the adapter has {best}, got {value}"
        )
    return value


def check_features(name: str, needed: Collection[str], present: Collection[str]) -> None:
    missing = [feature for feature in needed if feature not in present]
    if missing:
        raise DeviceError(f"{name} needs a device with the feature {' and '.join(missing)}")


def check_shader(
    name: str, interface: Interface, size: Sequence[int], limits: Mapping[str, int]
) -> None:
    """wgpu lets some of these pass, and the driver then does anything."""
    needs = [
        (f"a workgroup of local_size {tuple(size)}", extent, f"max-compute-workgroup-size-{axis}")
        for axis, extent in zip("xyz", size, strict=True)
    ]
    needs += [
        (
            f"a workgroup of local_size {tuple(size)}",
            math.prod(size),
            "max-compute-invocations-per-workgroup",
        ),
        (
            "its workgroup's shared memory",
            interface.workgroup_bytes,
            "max-compute-workgroup-storage-size",
        ),
    ]
    used = [binding for binding in interface.bindings if binding.used]
    for kinds, things in _COUNTED.items():
        count = sum(binding.kind in kinds for binding in used)
        needs.append(("its interface", count, f"max-{things}-per-shader-stage"))
    for binding in used:
        needs.append((f"{binding.name!r}", binding.group + 1, "max-bind-groups"))
        if binding.kind == "uniform":
            block = binding.min_size or 0
            needs.append((f"{binding.name!r}", block, "max-uniform-buffer-binding-size"))
    for what, needed, limit in needs:
        if needed > limits[limit]:
            raise UnsupportedOnDeviceError(
                f"{name} is beyond the device's limits: {what} needs {needed}, "
                f"and {limit} is {limits[limit]}"
            )
