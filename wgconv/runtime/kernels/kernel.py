"""`Kernel`: a user's shader, ready to be called."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from wgconv.compiler import Capabilities, Shader, translate_file, variant
from wgconv.runtime.devices.defaults import DeviceLike, resolve_device
from wgconv.runtime.devices.device import with_device_lock
from wgconv.runtime.engines.commands import Triple
from wgconv.runtime.kernels import grid, pacing, timing
from wgconv.runtime.kernels.arguments import Arguments
from wgconv.runtime.kernels.blocks import RAW
from wgconv.runtime.kernels.dispatch import PreparedDispatch
from wgconv.runtime.kernels.local_sizes import LocalSizes, declared_size
from wgconv.runtime.kernels.pipeline import Translation, VariantKey, Variants
from wgconv.runtime.kernels.signature import Signature
from wgconv.runtime.kernels.structs import block_dtype
from wgconv.runtime.resources.images import Image
from wgconv.runtime.resources.tensors import Tensor, zeros
from wgconv.runtime.scheduling.costs import Cost, History, estimate
from wgconv.runtime.support.checks import DType, counts
from wgconv.runtime.support.lifetimes import BoundedCache, keep_alive

_PREPARED_CALLS = 256
_CHARACTERS_PER_OPERATION = 4


class Kernel:
    """A translated shader on a device. Calling it queues a dispatch.

    `constants` gives specialization constants by name or id, and `local_size` the size that the
    shader leaves open.
    """

    def __init__(
        self,
        shader: Shader,
        constants: Mapping[Any, Any] | None = None,
        local_size: Sequence[int] | None = None,
        device: DeviceLike = None,
    ) -> None:
        if not isinstance(shader, Shader):
            raise TypeError(
                f"shader must be what wgconv.translate returns, got {type(shader).__name__}"
            )
        if constants is not None and not isinstance(constants, Mapping):
            raise TypeError(f"constants must be a dict, got {type(constants).__name__}")
        self.shader = shader
        self.device = resolve_device(device)
        constants = dict(constants or {})
        size = None if local_size is None else grid.triple(local_size, "local_size")
        self._sizes = LocalSizes(shader, constants, size, self.device.limits)
        translate = functools.partial(_translate, shader, constants)
        self._variants = Variants(self.device, shader.name, translate, trusted=False)
        wgsl, interface = self._variants.translation(VariantKey(self._sizes.for_groups))
        self.local_size = declared_size(interface)
        """The workgroup's size in calls that give `groups`."""

        self._signature = Signature(interface, shader.name)
        self._blocks = [(at, one) for at, one in enumerate(self._signature.used) if one.block]
        self._has_loops = interface.has_loops
        self._reads_sizes = "arrayLength(" in wgsl or "textureDimensions(" in wgsl
        self._operations = len(wgsl) / _CHARACTERS_PER_OPERATION
        self._must_warn = (
            interface.has_loops and self.device.adapter.max_loop_iterations is not None
        )
        self._history = History()
        self._prepared: BoundedCache[PreparedDispatch] = BoundedCache(_PREPARED_CALLS)
        keep_alive(self, self._variants, self._prepared)

    @with_device_lock
    def __call__(
        self,
        /,
        *arguments: Any,
        push: Mapping[Any, Any] | bytes | None = None,
        groups: int | Sequence[int] | Tensor | None = None,
        threads: int | Sequence[int] | None = None,
        **named: Any,
    ) -> None:
        """Queue the kernel on a grid of `groups`, or of `threads` rounded up to groups.

        Arguments go in binding order, or by the shader's names. `groups` may be a tensor of three
        counts, which the device reads when it gets there.
        """
        dispatch = self._dispatch(arguments, named, push, groups, threads)
        if dispatch is not None:
            pacing.run(self.device, dispatch)

    @with_device_lock
    def time(
        self,
        /,
        *arguments: Any,
        push: Mapping[Any, Any] | bytes | None = None,
        groups: int | Sequence[int] | Tensor | None = None,
        threads: int | Sequence[int] | None = None,
        **named: Any,
    ) -> float:
        """Make one call, wait for it, and return the seconds that it took on the device."""
        dispatch = self._dispatch(arguments, named, push, groups, threads)
        return 0.0 if dispatch is None else timing.measure(self.device, [dispatch])[0]

    def dtype(self, name: str, length: int | None = None) -> DType:
        """The NumPy dtype of a block, with `length` elements in its array of open length.

        Without a length, a block that is nothing but such an array gives that of one element.
        """
        parameter = self._signature.named(name)
        aliases = [one for one in parameter.declared if name in (one.name, *one.source_names)]
        binding = (aliases or parameter.declared)[0]
        if not binding.members:
            raise ValueError(f"{self.shader.name}: {name!r} is not a block")
        return block_dtype(binding, None if length is None else counts(length, "length")[0])

    @functools.cached_property
    def subgroup_size(self) -> int | None:
        """The size of a subgroup at this local size, or None on a device without subgroups."""
        if "subgroups" not in self.device.features:
            return None
        probe = translate_file(Path(__file__).with_name("subgroup_size.comp"))
        size = zeros(1, "uint32", self.device)
        Kernel(probe, local_size=self.local_size, device=self.device)(size, groups=1)
        return int(size.numpy()[0])

    def _dispatch(
        self,
        arguments: Sequence[Any],
        named: Mapping[str, Any],
        push: Any,
        groups: Any,
        threads: Any,
    ) -> PreparedDispatch | None:
        """The dispatch of a call, or None if its grid is empty."""
        if (groups is None) == (threads is None):
            raise TypeError(
                f"{self.shader.name}: pass either groups=(x, y, z) or threads=(x, y, z)"
            )
        if threads is not None:
            unit, extent = "threads", grid.triple(threads, "threads")
        elif isinstance(groups, Tensor):
            unit, extent = "indirect", (1, 1, 1)
            self._load_grid(groups)
        else:
            unit, extent = "groups", grid.triple(groups, "groups")
        values = self._signature.match(arguments, named)
        if self._blocks:
            values = self._pack_blocks(values)
        packed = self._signature.pack_push(push)
        keys = [one._key if isinstance(one, _RESOURCES) else _plain_key(one) for one in values]
        key = (unit, extent, *keys)
        dispatch = self._prepared.get(key)
        if dispatch is None:
            return self._prepare(key, unit, extent, values, packed)
        if packed != dispatch.push:
            cost = self._cost(dispatch.grid, dispatch.local_size, packed, values)
            dispatch.change_push(packed, cost)
        return dispatch

    def _load_grid(self, groups: Tensor) -> None:
        if groups.size != 3 or groups.dtype not in ("uint32", "int32") or groups.offset % 4:
            raise ValueError(f"groups: expected three aligned uint32 or int32, got {groups}")
        if groups.device is not self.device:
            raise ValueError("groups is a tensor of another device")
        self.device._indirect.load(groups, self.shader.name)

    def _prepare(
        self, key: Hashable, unit: str, extent: Triple, values: Sequence[Any], push: bytes
    ) -> PreparedDispatch | None:
        arguments = Arguments(self.device, self._signature, values, push)
        size = self._sizes.for_threads(extent) if unit == "threads" else self._sizes.for_groups
        shape = grid.groups_for(extent, unit, size or self.local_size)
        if 0 in shape:
            return None
        if self._must_warn:
            self._must_warn = False
            warnings.warn(
                f"{self.shader.name} has loops, and this lavapipe ({self.device.adapter.driver}) "
                f"may end them in silence after {self.device.adapter.max_loop_iterations} "
                "iterations in one invocation, counted across nested loops. Mesa 26.2 has no "
                "such limit",
                RuntimeWarning,
                stacklevel=5,
            )
        cost = self._cost(shape, size, push, values)
        indirect = self.device._indirect.buffer if unit == "indirect" else None
        dispatch = PreparedDispatch(
            self.device, self._variants, arguments, shape, cost, size, indirect
        )
        if not arguments.shared and not arguments.temporaries:
            self._prepared.put(key, dispatch, arguments.owners)
        return dispatch

    def _pack_blocks(self, values: Sequence[Any]) -> list[Any]:
        packed = list(values)
        for at, parameter in self._blocks:
            if parameter.block is not None and isinstance(values[at], Mapping | RAW):
                packed[at] = parameter.block.pack(values[at], f"argument {parameter.name!r}")
        return packed

    def _cost(self, shape: Triple, size: Triple | None, push: bytes, values: Sequence[Any]) -> Cost:
        groups = math.prod(shape)
        if not self._has_loops:  # The length of its text bounds what an invocation can do.
            threads = groups * math.prod(size or self.local_size)
            ceiling = estimate(self.device.adapter.kind, threads * self._operations, threads)
            return self._history.cost((shape, size), groups, tuple, ceiling)

        blocks = [(one.block, values[at]) for at, one in self._blocks if one.block]
        uniforms = [data if isinstance(data, bytes) else b"" for _, data in blocks]
        sizes = [getattr(one, "nbytes", 0) for one in values] if self._reads_sizes else []

        def numbers() -> Iterator[float]:
            yield from (*shape, *sizes, *self._signature.push_numbers(push))
            for (block, _), data in zip(blocks, uniforms, strict=True):
                yield from block.numbers(data)

        return self._history.cost((shape, size, push, *uniforms, *sizes), groups, numbers, math.inf)

    def __repr__(self) -> str:
        return f"<wgconv.Kernel {self.shader.name} on {self.device.name}>"


_RESOURCES = (Tensor, Image)


def _plain_key(value: Any) -> bytes | None:
    return value if isinstance(value, bytes) else None


def _translate(
    shader: Shader, constants: Mapping[Any, Any], key: VariantKey, capabilities: Capabilities
) -> Translation:
    result = variant(
        shader,
        constants=constants,
        local_size=key.local_size,
        formats=dict(key.formats),
        capabilities=capabilities,
        fold_defaults=True,
        partitioned=key.partitioned,
        writable=key.writable,
        padding=key.padding,
    )
    return Translation(result.wgsl, result.interface)
