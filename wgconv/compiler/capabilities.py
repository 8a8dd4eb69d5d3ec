"""What a target can do. Passes ask this, and never for the target's name."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True, slots=True)
class Capabilities:
    """The WGSL that a compiler takes and a device runs. The defaults are standard WebGPU.

    Equal capabilities give equal translations, and have equal reprs.
    """

    # What a device may or may not have: see `FEATURES`.
    float16: bool = True
    """Whether it has f16. Without it, halves can still be loaded and stored."""
    float16_is_rare: bool = True
    """Whether the precision fp16-storage is no sign that the device has f16."""
    int64: bool = False
    """Whether it has i64 and u64. Without them, each is a pair of words."""
    int64_atomics: bool = False
    float64: bool = False
    coherent_memory: bool = False
    volatile_memory: bool = False
    subgroup_matrices: bool = False
    subgroup_sizes: tuple[int, int] = (8, 128)
    """The least and the most that a subgroup may have, where there are subgroup matrices."""
    checks_bounds: bool = True
    """Whether it keeps a shader inside its arrays and images. If not, the WGSL does."""
    robust_buffers: bool = False
    """Whether the driver keeps a shader inside its buffers even with those checks turned off."""

    # What follows from the WGSL compiler.
    subgroup_directive: bool = True
    """Whether subgroup functions need `enable subgroups`."""
    subgroup_barrier: bool = False
    subgroup_ids_in_3d: bool = True
    """Whether a workgroup of more than one dimension has the subgroup ids."""
    checks_uniformity: bool = True
    """Whether a barrier must stand where the whole workgroup provably arrives."""
    uniformity_directive: bool = False
    """Whether a directive turns that check off."""
    zero_outside_images: bool = False
    """Whether a load outside an image gives zero."""
    adapter_formats: bool = False
    """Whether storage images may have any format and access that the adapter has."""
    max_array_length: int | None = 65535

    @staticmethod
    def preset(target: str) -> Capabilities:
        """Those of a target, on the best of its devices."""
        if not isinstance(target, str) or target not in _PRESETS:
            raise ValueError(f"target must be 'wgpu', 'browser' or 'dawn', not {target!r}")
        return _PRESETS[target]

    def narrowed(
        self, features: Collection[str], subgroup_sizes: tuple[int, int] | None = None
    ) -> Capabilities:
        """These capabilities, on a device that has only these features and sizes of subgroup."""
        missing: dict[str, Any] = {
            name: False for name, feature in FEATURES.items() if feature not in features
        }
        if "int64" in missing:  # The bits of a double are reached through a u64.
            missing |= {"float64": False, "int64_atomics": False}
        return replace(self, subgroup_sizes=subgroup_sizes or self.subgroup_sizes, **missing)


FEATURES = {
    "float16": "shader-f16",
    "int64": "shader-int64",
    "int64_atomics": "shader-int64-atomic-all-ops",
    "float64": "shader-f64",
    "coherent_memory": "memory-decoration-coherent",
    "volatile_memory": "memory-decoration-volatile",
    "subgroup_matrices": "chromium-experimental-subgroup-matrix",
}
"""The device's feature for each capability that depends on one."""

_PRESETS = {
    "wgpu": Capabilities(
        float16_is_rare=False,
        int64=True,
        int64_atomics=True,
        float64=True,
        coherent_memory=True,
        volatile_memory=True,
        subgroup_directive=False,
        subgroup_barrier=True,
        subgroup_ids_in_3d=False,
        checks_uniformity=False,
        zero_outside_images=True,
        adapter_formats=True,
        max_array_length=None,
    ),
    "browser": Capabilities(),
    "dawn": Capabilities(float16_is_rare=False, subgroup_matrices=True, uniformity_directive=True),
}
TARGETS = tuple(_PRESETS)
