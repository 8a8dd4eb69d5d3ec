"""Compiling the variants of a shader, and binding resources to them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple, TypeAlias

import wgpu

from wgconv.compiler import Binding, Interface
from wgconv.runtime import limits, native
from wgconv.runtime.commands import Compiled, Dispatch, Range, View
from wgconv.runtime.device import Device
from wgconv.runtime.memo import BoundedCache

Source: TypeAlias = tuple[int, ...]
"""A set and a binding in the GLSL, and perhaps an element of an array there."""
Triple: TypeAlias = tuple[int, int, int]
Resources: TypeAlias = Mapping[Hashable, Range | View]
"""What to bind, by the `slot` of each binding."""

GRID = "grid"
PUSH = (None, "push", None)
_VARIANTS = 32
_STORAGE_ACCESS = {"read": "read-only", "write": "write-only", "read_write": "read-write"}


class Choice(NamedTuple):
    """What a call's arguments and grid settle about the shader."""

    local_size: Triple | None = None
    formats: tuple[tuple[str, str], ...] = ()
    writable: tuple[Source, ...] = ()
    """Read-only buffers that are also bound for writing: wgpu wants both bindings writable."""
    partitioned: bool = False


class Translation(NamedTuple):
    wgsl: str
    interface: Interface


def slot(binding: Binding) -> Hashable:
    """What identifies a binding in every variant of its shader."""
    return binding.source, binding.kind, binding.dimension


def local_size(interface: Interface) -> Triple:
    defaults = {constant.name: int(constant.value) for constant in interface.constants
                if constant.name in interface.workgroup_size}  # fmt: skip
    x, y, z = (defaults[n] if isinstance(n, str) else n for n in interface.workgroup_size)
    return x, y, z


class Pipeline:
    """One compiled variant."""

    def __init__(self, gpu: native.Gpu, translation: Translation, name: str, trusted: bool) -> None:
        self._gpu = gpu
        interface = translation.interface
        used = [
            (slot(one), one) for one in interface.bindings if one.used and one != interface._grid
        ]
        if interface._grid is not None:
            used.append((GRID, interface._grid))
        count = 1 + max((binding.group for _, binding in used), default=-1)
        groups = [[(key, one) for key, one in used if one.group == n] for n in range(count)]
        # Users' push values change from call to call, and a new bind group costs up to 100 us.
        self._moving = not trusted and PUSH in dict(groups[0] if groups else [])
        moving = PUSH if self._moving else None
        module = gpu.create_module(translation.wgsl, name, trusted)
        with gpu.attempt(f"build a pipeline for {name}") as device:
            layouts = [
                device.create_bind_group_layout(
                    entries=[_entry(one, key == moving) for key, one in group]
                )
                for group in groups
            ]
            pipeline = device.create_compute_pipeline(
                layout=device.create_pipeline_layout(bind_group_layouts=layouts),
                compute={"module": module, "entry_point": interface.entry_point},
            )
        self._native = Compiled(native.handle_of(pipeline))
        self._groups = [
            (native.handle_of(layout), [(one.binding, key) for key, one in group])
            for layout, group in zip(layouts, groups, strict=True)
        ]

    def dispatch(self, resources: Resources, groups: Triple) -> Dispatch:
        create, offset = self._gpu.create_bind_group, None
        if self._moving and isinstance(push := resources[PUSH], Range):
            resources, offset = {**resources, PUSH: push._replace(offset=0)}, push.offset
        bound = [
            (number, create(layout, [(binding, resources[key]) for binding, key in entries]))
            for number, (layout, entries) in enumerate(self._groups)
        ]
        return Dispatch(self._native, tuple(bound), *groups, offset)


def _entry(binding: Binding, dynamic: bool) -> dict[str, Any]:
    entry: dict[str, Any] = {"binding": binding.binding, "visibility": wgpu.ShaderStage.COMPUTE}
    match binding.kind:
        case "storage":
            kind = "read-only-storage" if binding.access == "read" else "storage"
            entry["buffer"] = {"type": kind, "min_binding_size": binding.min_size}
        case "uniform" | "push":
            entry["buffer"] = {"type": "uniform", "min_binding_size": binding.min_size}
            entry["buffer"]["has_dynamic_offset"] = dynamic
        case "texture":
            entry["texture"] = {
                "sample_type": binding.sample_type,
                "view_dimension": binding.dimension,
            }
        case "storage-texture":
            entry["storage_texture"] = {
                "access": _STORAGE_ACCESS[binding.access],
                "format": binding.format,
                "view_dimension": binding.dimension,
            }
        case "sampler":
            entry["sampler"] = {"type": binding.sampler_type}
    return entry


class Variants:
    """One shader on one device: its translations and pipelines, each made on first use.

    It does not refer to the `Device`, which keeps those of our own kernels.
    """

    def __init__(
        self, device: Device, name: str, translate: Callable[[Choice], Translation], trusted: bool
    ) -> None:
        self.name = name
        self._gpu, self._limits, self._features = device._gpu, device.limits, device.features
        self._translate = translate
        self._trusted = trusted
        self._translations: BoundedCache[Translation] = BoundedCache(_VARIANTS)
        self._pipelines: BoundedCache[Pipeline] = BoundedCache(_VARIANTS)

    def translation(self, choice: Choice) -> Translation:
        known = self._translations.get(choice)
        if known is None:
            known = self._translate(choice)
            size = local_size(known.interface)
            limits.check_shader(self.name, known.interface, size, self._limits)
            self._translations.put(choice, known)
        return known

    def pipeline(self, choice: Choice) -> Pipeline:
        known = self._pipelines.get(choice)
        if known is None:
            translation = self.translation(choice)
            limits.check_features(self.name, translation.interface.features, self._features)
            known = Pipeline(self._gpu, translation, self.name, self._trusted)
            self._pipelines.put(choice, known)
        return known

    def built(self, choice: Choice) -> bool:
        return self._pipelines.get(choice) is not None
