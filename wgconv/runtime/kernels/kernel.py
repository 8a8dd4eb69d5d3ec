"""`Kernel`: a user's shader, ready to be called."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from wgconv.compiler import Capabilities, Shader, variant
from wgconv.runtime.devices.defaults import DeviceLike, resolve_device
from wgconv.runtime.devices.device import with_device_lock
from wgconv.runtime.engines.commands import Triple
from wgconv.runtime.kernels import grid, pacing, pipeline
from wgconv.runtime.kernels.arguments import Arguments
from wgconv.runtime.kernels.dispatch import PreparedDispatch
from wgconv.runtime.kernels.pipeline import Choice, Translation, Variants
from wgconv.runtime.kernels.signature import Signature
from wgconv.runtime.resources.images import Image
from wgconv.runtime.resources.tensors import Tensor
from wgconv.runtime.scheduling.costs import Cost, History, guess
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
        self._open_axes = (False, False, False)
        if size is None and any(shader.interface.open_axes):
            size = self._find_open_axes(constants)
        translate = functools.partial(_translate, shader, constants)
        self._variants = Variants(self.device, shader.name, translate, trusted=False)
        self._given_size = size
        wgsl, interface = self._variants.translation(Choice(size))
        self.local_size = pipeline.local_size(interface)
        """The workgroup's size. One that was picked here holds for calls that give `groups`."""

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

    def _find_open_axes(self, constants: Mapping[Any, Any]) -> Triple | None:
        """Returns the local size that is picked for them, if there are any."""
        shader = self.shader.specialize(constants=constants) if constants else self.shader
        interface = shader.interface
        if not any(interface.open_axes):
            return None
        if interface.depends_on_local_size:
            raise ValueError(
                f"{shader.name} leaves its local size open, and its result may depend on it: "
                "pass local_size=(x, y, z)"
            )
        self._open_axes = interface.open_axes
        self.local_size = pipeline.local_size(interface)
        return self._pick((2, 1, 1))

    def _pick(self, threads: Triple) -> Triple:
        """An axis of one thread stays at one: a shader that ignores it would run twice."""
        axes = list(zip(self._open_axes, threads, self.local_size, strict=True))
        x, y, z = (1 if is_open else size for is_open, _, size in axes)
        free = [is_open and count > 1 for is_open, count, _ in axes]
        return grid.pick_local_size((x, y, z), free, self.device.limits)

    @with_device_lock
    def __call__(
        self,
        /,
        *arguments: Any,
        push: Mapping[str, Any] | None = None,
        groups: int | Sequence[int] | None = None,
        threads: int | Sequence[int] | None = None,
        **named: Any,
    ) -> None:
        """Queue the kernel on a grid of `groups`, or of `threads` rounded up to groups.

        Arguments go in binding order, or by the shader's names.
        """
        if (groups is None) == (threads is None):
            raise TypeError(
                f"{self.shader.name}: pass either groups=(x, y, z) or threads=(x, y, z)"
            )
        unit = "groups" if threads is None else "threads"
        extent = grid.triple(groups if threads is None else threads, unit)
        values = self._signature.match(arguments, named)
        if self._blocks:
            values = self._pack_blocks(values)
        packed = self._signature.pack_push(push)
        keys = [one._key if isinstance(one, _RESOURCES) else _plain_key(one) for one in values]
        key = (unit, extent, *keys)
        dispatch = self._prepared.get(key)
        if dispatch is None:
            dispatch = self._prepare(key, unit, extent, values, packed)
        elif packed != dispatch.push:
            dispatch.change_push(
                packed, self._cost(dispatch.grid, dispatch.local_size, packed, values)
            )
        if dispatch is not None:
            pacing.run(self.device, dispatch)

    def _prepare(
        self, key: Hashable, unit: str, extent: Triple, values: Sequence[Any], push: bytes
    ) -> PreparedDispatch | None:
        """The dispatch of a call, or None if its grid is empty."""
        arguments = Arguments(self.device, self._signature, values, push)
        size = (
            self._pick(extent) if unit == "threads" and any(self._open_axes) else self._given_size
        )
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
                stacklevel=4,
            )
        cost = self._cost(shape, size, push, values)
        dispatch = PreparedDispatch(self.device, self._variants, arguments, shape, cost, size)
        if not arguments.shared and not arguments.temporaries:
            self._prepared.put(key, dispatch, arguments.owners)
        return dispatch

    def _pack_blocks(self, values: Sequence[Any]) -> list[Any]:
        packed = list(values)
        for at, parameter in self._blocks:
            if parameter.block is not None and isinstance(values[at], Mapping | bytes):
                packed[at] = parameter.block.pack(values[at], f"argument {parameter.name!r}")
        return packed

    def _cost(self, shape: Triple, size: Triple | None, push: bytes, values: Sequence[Any]) -> Cost:
        groups = math.prod(shape)
        if not self._has_loops:  # The length of its text bounds what an invocation can do.
            threads = groups * math.prod(size or self.local_size)
            ceiling = guess(self.device.adapter.kind, threads * self._operations, threads)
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
    shader: Shader, constants: Mapping[Any, Any], choice: Choice, capabilities: Capabilities
) -> Translation:
    result = variant(
        shader,
        constants=constants,
        local_size=choice.local_size,
        formats=dict(choice.formats),
        capabilities=capabilities,
        fold_defaults=True,
        partitioned=choice.partitioned,
        writable=choice.writable,
    )
    return Translation(result.wgsl, result.interface)
