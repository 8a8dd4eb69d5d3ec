"""The kinds of device that an export is planned for. The player takes the first that fits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from wgconv.compiler import Capabilities
from wgconv.ir import Target

BINDING_BYTES = 128 << 20
"""The largest binding, and the next the largest buffer, that every WebGPU device allows."""
BUFFER_BYTES = 256 << 20
MOST_GROUPS = 65535

_DEFAULT_LIMITS = {
    "max-compute-invocations-per-workgroup": 256,
    "max-compute-workgroup-size-x": 256,
    "max-compute-workgroup-size-y": 256,
    "max-compute-workgroup-size-z": 64,
    "max-compute-workgroup-storage-size": 16384,
    "max-compute-workgroups-per-dimension": MOST_GROUPS,
    "max-storage-buffers-per-shader-stage": 8,
    "max-storage-buffer-binding-size": BINDING_BYTES,
    "max-buffer-size": BUFFER_BYTES,
}
# What desktop GPUs have on Direct3D, Metal and Vulkan alike.
_DESKTOP_LIMITS = _DEFAULT_LIMITS | {
    "max-compute-invocations-per-workgroup": 1024,
    "max-compute-workgroup-size-x": 1024,
    "max-compute-workgroup-size-y": 1024,
    "max-compute-workgroup-storage-size": 32768,
    "max-storage-buffer-binding-size": 1 << 30,
    "max-buffer-size": 1 << 30,
}


@dataclass(frozen=True)
class Variant:
    """What a plan may use. It asks a device only for what its kernels turn out to need."""

    name: str
    limits: Mapping[str, int]
    compute_units: int
    """A browser does not tell, so it is a number that is usual for such devices."""

    features: frozenset[str] = frozenset()
    adapter: Mapping[str, str | bool] = field(default_factory=dict)
    """What GPUAdapterInfo must say."""

    @property
    def half(self) -> bool:
        """Whether its tensors are float16. If not, it widens weights that are."""
        return "shader-f16" in self.features

    @property
    def target(self) -> Target:
        is_nvidia = self.adapter.get("vendor") == "nvidia"
        return Target(
            cpu="isFallbackAdapter" in self.adapter,
            compute_units=self.compute_units,
            limits=self.limits,
            features=self.features,
            max_buffer_bytes=self.limits["max-storage-buffer-binding-size"],
            max_loop_iterations=None,
            half=self.half,
            subnormal_halves=is_nvidia,
            many_registers=is_nvidia,
        )

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities.preset("browser").narrowed(self.features)

    def with_f16(self) -> Variant:
        return replace(self, name=f"{self.name}-f16", features=self.features | {"shader-f16"})


_SUBGROUPS = frozenset({"subgroups"})
_SOFTWARE = Variant("software", _DEFAULT_LIMITS, 4, adapter={"isFallbackAdapter": True})
_GPUS = (
    # NVIDIA's have from 20 to 170. Planning for too many costs less than planning for too few.
    Variant("nvidia", _DESKTOP_LIMITS, 128, _SUBGROUPS, {"vendor": "nvidia"}),
    Variant("desktop-subgroups", _DESKTOP_LIMITS, 32, _SUBGROUPS),
    Variant("desktop", _DESKTOP_LIMITS, 32),
    Variant("baseline", _DEFAULT_LIMITS, 16),
)

VARIANTS = {
    "fp32": (_SOFTWARE, *_GPUS),
    "fp16": (_SOFTWARE, *(one for gpu in _GPUS for one in (gpu.with_f16(), gpu))),
}
"""For each precision, the best first. The last runs on every device."""

WrittenProgram = tuple[dict[str, Any], bytes]
"""A variant's entry in the manifest, and the text of its program."""


def distinct(programs: Sequence[WrittenProgram]) -> list[WrittenProgram]:
    """Without those that the next repeats, for the same devices or more."""
    return [
        (needs, text)
        for (needs, text), after in zip(programs, [*programs[1:], None], strict=True)
        if not (after and after[1] == text and after[0]["adapter"] in ({}, needs["adapter"]))
    ]
