"""A graph as a list of kernel launches on allocations of memory."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from wgconv.ir import Constant, DType, Operand
from wgconv.ir.records import record


class StoredConstant(NamedTuple):
    constant: Constant
    dtype: DType


@record(eq=False)
class Allocation:
    """Memory for one tensor, for scratch, or for a constant."""

    nbytes: int
    constant: StoredConstant | None = None


@record()
class Launch:
    """The arguments of `Emitter.launch`, and the layer that made it."""

    layer: str
    operator: str
    shader: str
    allocations: tuple[Allocation, ...]
    groups: tuple[int, int, int]
    push: Mapping[str, Any] | None
    constants: Mapping[str, int | float | bool]
    defines: Mapping[str, int | str]
    flops: float
    repeats: int


@dataclass(frozen=True, eq=False)
class Schedule:
    """Launches in order, from the inputs to the outputs."""

    launches: list[Launch]
    inputs: list[Operand]
    outputs: list[Operand]
    """Each in an allocation of its own."""

    status: Allocation | None = None
    """A word in which a kernel leaves the number of one of `failures`, counted from 1."""

    failures: Sequence[str] = ()

    @cached_property
    def ends(self) -> list[Allocation]:
        """The allocations of the inputs, then those of the outputs."""
        return [allocation_of(operand) for operand in self.inputs + self.outputs]

    @cached_property
    def allocations(self) -> list[Allocation]:
        used = (allocation for launch in self.launches for allocation in launch.allocations)
        return list(dict.fromkeys((*self.ends, *used)))

    @property
    def weight_bytes(self) -> int:
        return sum(allocation.nbytes for allocation in self.allocations if allocation.constant)

    @property
    def workspace_bytes(self) -> int:
        return sum(sharers[0].nbytes for sharers in self.buffers(with_ends=True))

    def buffers(self, with_ends: bool) -> list[list[Allocation]]:
        """Groups of allocations that can share a buffer, since no two of them are alive at once.

        The first allocation of a group is its largest. They share whole buffers, and never parts of
        one arena, because wgpu does not let a dispatch bind one buffer to read and to write.
        """
        alive = self._lifetimes()
        ends = set() if with_ends else set(self.ends)
        allocations = [each for each in self.allocations if not each.constant and each not in ends]
        groups: list[list[Allocation]] = []
        busy: list[int] = []
        for allocation in sorted(allocations, key=lambda allocation: -allocation.nbytes):
            free = next(
                (i for i, times in enumerate(busy) if not times & alive[allocation]), len(busy)
            )
            if free == len(busy):
                groups.append([])
                busy.append(0)
            groups[free].append(allocation)
            busy[free] |= alive[allocation]
        return groups

    def _lifetimes(self) -> dict[Allocation, int]:
        """For each allocation, one bit for each step from its first use to its last."""
        steps = [
            self.ends[: len(self.inputs)],
            *(launch.allocations for launch in self.launches),
            self.ends[len(self.inputs) :],
        ]
        uses: dict[Allocation, list[int]] = defaultdict(list)
        for time, allocations in enumerate(steps):
            for allocation in allocations:
                uses[allocation].append(time)
        return {
            allocation: (2 << times[-1]) - (1 << times[0]) for allocation, times in uses.items()
        }


def allocation_of(operand: Operand) -> Allocation:
    assert isinstance(operand.buffer, Allocation)
    return operand.buffer
