"""Compiling the variants of a shader, and binding resources to them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from wgconv.compiler import Binding, Capabilities, Interface
from wgconv.runtime.devices import limits
from wgconv.runtime.devices.device import Device
from wgconv.runtime.engines.base import Engine
from wgconv.runtime.engines.commands import BufferRange, Dispatch, Handle, Resource, Triple
from wgconv.runtime.kernels.local_sizes import declared_size
from wgconv.runtime.kernels.opengl import check_opengl
from wgconv.runtime.support.lifetimes import BoundedCache

Source: TypeAlias = tuple[int, ...]
"""A set and a binding in the GLSL, and perhaps an element of an array there."""
Resources: TypeAlias = Mapping[Hashable, Resource]
"""What to bind, by the `slot` of each binding."""

GRID = "grid"
PUSH = (None, "push", None)
_VARIANTS = 32


class VariantKey(NamedTuple):
    """Which variant of a shader a call needs, as its arguments and grid decide."""

    local_size: Triple | None = None
    formats: tuple[tuple[str, str], ...] = ()
    writable: tuple[Source, ...] = ()
    """Read-only buffers that are also bound for writing: WebGPU wants both bindings writable."""
    partitioned: bool = False
    unfiltered: tuple[Source, ...] = ()
    """Textures that the device cannot filter, and the samplers that do not ask it to."""
    padding: tuple[tuple[Source, int], ...] = ()
    """The bytes that are bound beyond a tensor's end, and that `length()` must not count."""


PLAIN = VariantKey()


class Translation(NamedTuple):
    wgsl: str
    interface: Interface


def slot(binding: Binding) -> Hashable:
    """What identifies a binding in every variant of its shader."""
    return binding.source, binding.kind, binding.dimension


class Pipeline:
    """One compiled variant."""

    def __init__(self, engine: Engine, translation: Translation, name: str, trusted: bool) -> None:
        self._engine = engine
        interface = translation.interface
        used = [
            (slot(one), one) for one in interface.bindings if one.used and one != interface._grid
        ]
        if interface._grid is not None:
            used.append((GRID, interface._grid))
        count = 1 + max((binding.group for _, binding in used), default=-1)
        groups = [[(key, one) for key, one in used if one.group == n] for n in range(count)]
        # Users' push values change from call to call, and a new bind group costs up to 100 us.
        dynamic = None if trusted or not groups else dict(groups[0]).get(PUSH)
        self._dynamic_push = dynamic is not None
        bindings = [[binding for _, binding in group] for group in groups]
        is_safe = trusted or interface._checks_own_bounds
        self._pipeline = engine.create_pipeline(
            name, translation.wgsl, interface.entry_point, bindings, dynamic, is_safe
        )
        self._groups = [
            (layout, [(binding.binding, key) for key, binding in group])
            for layout, group in zip(self._pipeline.layouts, groups, strict=True)
        ]

    def dispatch(self, resources: Resources, groups: Triple, indirect: Handle = None) -> Dispatch:
        create, offset = self._engine.create_bind_group, None
        if self._dynamic_push and isinstance(push := resources[PUSH], BufferRange):
            resources, offset = {**resources, PUSH: push._replace(offset=0)}, push.offset
        bound = [
            (number, create(layout, [(binding, resources[key]) for binding, key in entries]))
            for number, (layout, entries) in enumerate(self._groups)
        ]
        return Dispatch(self._pipeline, tuple(bound), *groups, offset, indirect)


def _unfiltered(translation: Translation, sources: Collection[Source]) -> Translation:
    """With a layout that promises to filter nothing through these bindings."""
    bindings = []
    for binding in translation.interface.bindings:
        if binding.source in sources and binding.sample_type == "float":
            binding = replace(binding, sample_type="unfilterable-float")
        elif binding.source in sources and binding.sampler_type == "filtering":
            binding = replace(binding, sampler_type="non-filtering")
        bindings.append(binding)
    return translation._replace(interface=replace(translation.interface, bindings=tuple(bindings)))


class Variants:
    """One shader on one device: its translations and pipelines, each made on first use.

    It does not refer to the `Device`, which keeps those of our own kernels.
    """

    def __init__(
        self,
        device: Device,
        name: str,
        translate: Callable[[VariantKey, Capabilities], Translation],
        trusted: bool,
    ) -> None:
        self.name = name
        self._engine, self._limits, self._features = device._engine, device.limits, device.features
        self._translate = translate
        self._trusted = trusted
        self._capabilities = device._engine.capabilities(trusted)
        self._translations: BoundedCache[Translation] = BoundedCache(_VARIANTS)
        self._pipelines: BoundedCache[Pipeline] = BoundedCache(_VARIANTS)

    def translation(self, key: VariantKey) -> Translation:
        known = self._translations.get(key)
        if known is None:
            known = self._translate(key, self._capabilities)
            size = declared_size(known.interface)
            limits.check_shader(self.name, known.interface, size, self._limits)
            if self._engine.adapter.backend.startswith("OpenGL"):
                check_opengl(self.name, *known)
            self._translations.put(key, known)
        return known

    def pipeline(self, key: VariantKey) -> Pipeline:
        known = self._pipelines.get(key)
        if known is None:
            translation = self.translation(key)
            limits.check_features(self.name, translation.interface.features, self._features)
            translation = _unfiltered(translation, key.unfiltered)
            known = Pipeline(self._engine, translation, self.name, self._trusted)
            self._pipelines.put(key, known)
        return known

    def built(self, key: VariantKey) -> bool:
        return self._pipelines.get(key) is not None
