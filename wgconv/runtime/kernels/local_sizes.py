"""The local size of each call, where a shader leaves it open."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from wgconv.compiler import Interface, Shader
from wgconv.runtime.engines.commands import Triple

_PICKED_INVOCATIONS = 128
# Their hosts set the size, and their shaders are written for any.
_HOST_SIZED_DIALECTS = ("ncnn", "mnn")


def declared_size(interface: Interface) -> Triple:
    """The local size with every override at its value."""
    values = {constant.name: constant.value for constant in interface.constants}
    x, y, z = (int(values[n]) if isinstance(n, str) else n for n in interface.workgroup_size)
    return x, y, z


class LocalSizes:
    """Chooses local sizes for one kernel. None stands for the shader's own."""

    def __init__(
        self,
        shader: Shader,
        constants: Mapping[Any, Any],
        given: Triple | None,
        limits: Mapping[str, int],
    ) -> None:
        self.for_groups = given
        self._limits = limits
        self._open_axes = (False, False, False)
        if given is not None or not any(shader.interface.open_axes):
            return
        interface = (shader.specialize(constants=constants) if constants else shader).interface
        if not any(interface.open_axes):
            return
        self._declared = declared_size(interface)
        host_sized = shader.dialect in _HOST_SIZED_DIALECTS
        by_id = any(
            one.id is not None and one.name in interface.workgroup_size
            for one in interface.constants
        )
        # In Vulkan such a shader has groups of one, so it need not guard against spare invocations.
        self._exact = not host_sized and not by_id
        if not interface.depends_on_local_size:
            self._open_axes = interface.open_axes
            self.for_groups = self.for_threads((2, 1, 1)) if host_sized else self._declared
        elif self._exact:
            self.for_groups = self._declared
        else:
            raise ValueError(
                f"{shader.name} leaves its local size open, and its result may depend on it: "
                "pass local_size=(x, y, z)"
            )

    def for_threads(self, threads: Triple) -> Triple | None:
        """Widen the open axes in turn, x most.

        An axis of one thread stays at one: a shader that ignores it would run twice.
        """
        if not any(self._open_axes):
            return self.for_groups
        axes = zip(self._open_axes, self._declared, strict=True)
        size = [1 if is_open else side for is_open, side in axes]
        free = [axis for axis in range(3) if self._open_axes[axis] and threads[axis] > 1]
        for axis in free * _PICKED_INVOCATIONS.bit_length():
            for factor in (2, 3, 5, 7) if self._exact else (2,):
                divides = threads[axis] % (size[axis] * factor) == 0
                if (divides or not self._exact) and self._fits(size, axis, factor):
                    size[axis] *= factor
                    break
        return size[0], size[1], size[2]

    def _fits(self, size: Sequence[int], axis: int, factor: int) -> bool:
        longest = self._limits[f"max-compute-workgroup-size-{'xyz'[axis]}"]
        most = min(_PICKED_INVOCATIONS, self._limits["max-compute-invocations-per-workgroup"])
        return size[axis] * factor <= longest and math.prod(size) * factor <= most
