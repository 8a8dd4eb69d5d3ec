"""A variant's kernels in WGSL, and its launches as the player dispatches them."""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wgconv.compiler import Capabilities, Interface
from wgconv.execution.kernels import SHADERS
from wgconv.exporter.variants import MOST_GROUPS
from wgconv.exporter.weights import WeightRange
from wgconv.planning.schedule import Launch
from wgconv.runtime import Signature, translate_kernel

# What an invocation costs beside its arithmetic, in operations.
_WORK_PER_THREAD = 40


@dataclass(frozen=True)
class ExportedKernel:
    number: int
    interface: Interface
    signature: Signature


class KernelTable:
    """The kernels of one variant, each translated once, and what they need of a device."""

    def __init__(self, capabilities: Capabilities) -> None:
        self.features: set[str] = set()
        self.limits: dict[str, int] = {}
        self._capabilities = capabilities
        self._kernels: dict[Hashable, ExportedKernel] = {}
        self._numbers: dict[str, int] = {}

    @property
    def texts(self) -> list[str]:
        return list(self._numbers)

    def need(self, limit: str, value: int) -> None:
        self.limits[limit] = max(self.limits.get(limit, 0), value)

    def kernel(
        self,
        shader: str,
        defines: Mapping[str, Any],
        constants: Mapping[str, Any],
        partitioned: bool = False,
    ) -> ExportedKernel:
        key = shader, frozenset(defines.items()), frozenset(constants.items()), partitioned
        if key not in self._kernels:
            path = SHADERS / f"{shader}.comp"
            text, interface = translate_kernel(
                path, self._capabilities, {**defines, "EXPORTED": 1}, constants, partitioned
            )
            self.features.update(interface.features)
            for limit, value in interface.limits.items():
                self.need(limit, value)
            number = self._numbers.setdefault(text, len(self._numbers))
            self._kernels[key] = ExportedKernel(number, interface, Signature(interface, shader))
        return self._kernels[key]

    def dispatches(self, launch: Launch, ranges: Sequence[WeightRange]) -> list[dict[str, Any]]:
        """One for each box of its grid that WebGPU takes at once."""
        kernel = self.kernel(launch.shader, launch.defines, launch.constants, partitioned=True)
        signature, grid = kernel.signature, kernel.interface._grid
        assert grid is not None
        storage = [
            (binding.binding, placed)
            for parameter, placed in zip(signature.used, signature.match(ranges, {}), strict=True)
            for binding in parameter.bindings
        ]
        uniforms = []
        if signature.push and (push := signature.pack_push(launch.push)):
            uniforms.append((signature.push.binding, struct.unpack(f"<{len(push) // 4}I", push)))
        threads = math.prod(map(int, kernel.interface.workgroup_size))
        group_work = launch.flops / max(math.prod(launch.groups), 1) + _WORK_PER_THREAD * threads

        whole, dispatches = [int(count) for count in launch.groups], []
        for origin in itertools.product(*(range(0, count, MOST_GROUPS) for count in whole)):
            groups = [min(n - at, MOST_GROUPS) for at, n in zip(origin, whole, strict=True)]
            dispatches.append(
                {
                    "kernel": kernel.number,
                    "storage": storage,
                    "uniforms": [*uniforms, (grid.binding, (*origin, 0, *whole, 0))],
                    "grid": grid.binding,
                    "groups": groups,
                    "work": round(group_work * math.prod(groups)),
                }
            )
        return dispatches
