"""A graph as a list of kernel launches on blocks of memory. Nothing here touches a device."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wgconv.ir.constants import Constant
from wgconv.ir.op import Operand


@dataclass(frozen=True, eq=False)
class Allocation:
    """Memory for one tensor, for scratch, or for a weight."""

    nbytes: int
    weight: tuple[Constant, str] | None = None
    """A constant's values, and the dtype that they are stored in."""


@dataclass(frozen=True)
class Launch:
    """The arguments of `Emitter.launch`, and the layer that made it."""

    layer: str
    operator: str
    shader: str
    blocks: tuple[Allocation, ...]
    groups: tuple[int, int, int]
    push: Mapping[str, Any] | None
    constants: Mapping[str, int | float | bool]
    defines: Mapping[str, int | str]
    flops: float


@dataclass(frozen=True, eq=False)
class Schedule:
    launches: list[Launch]
    inputs: list[Operand]
    outputs: list[Operand]
    """Each in a block of its own."""

    @cached_property
    def ends(self) -> list[Allocation]:
        """The blocks of the inputs, then those of the outputs."""
        return [allocation_of(operand) for operand in self.inputs + self.outputs]

    @cached_property
    def blocks(self) -> list[Allocation]:
        used = (block for launch in self.launches for block in launch.blocks)
        return list(dict.fromkeys((*self.ends, *used)))

    @property
    def weight_bytes(self) -> int:
        return sum(block.nbytes for block in self.blocks if block.weight)

    @property
    def workspace_bytes(self) -> int:
        return sum(sharers[0].nbytes for sharers in self.buffers(with_ends=True))

    def buffers(self, with_ends: bool) -> list[list[Allocation]]:
        """Groups of blocks that can share a buffer, since no two of them are alive at once.

        The first block of a group is its largest. Blocks share whole buffers, and never parts of
        one arena, because wgpu does not let a dispatch bind one buffer to read and to write.
        """
        alive = self._lifetimes()
        blocks = [b for b in self.blocks if not b.weight and (with_ends or b not in self.ends)]
        groups: list[list[Allocation]] = []
        busy: list[int] = []
        for block in sorted(blocks, key=lambda block: -block.nbytes):
            free = next((i for i, times in enumerate(busy) if not times & alive[block]), len(busy))
            if free == len(busy):
                groups.append([])
                busy.append(0)
            groups[free].append(block)
            busy[free] |= alive[block]
        return groups

    def _lifetimes(self) -> dict[Allocation, int]:
        """For each block, one bit for each step from its first use to its last."""
        steps = [
            self.ends[: len(self.inputs)],
            *(launch.blocks for launch in self.launches),
            self.ends[len(self.inputs) :],
        ]
        uses: dict[Allocation, list[int]] = defaultdict(list)
        for time, blocks in enumerate(steps):
            for block in blocks:
                uses[block].append(time)
        return {block: (2 << times[-1]) - (1 << times[0]) for block, times in uses.items()}


def allocation_of(operand: Operand) -> Allocation:
    assert isinstance(operand.buffer, Allocation)
    return operand.buffer
