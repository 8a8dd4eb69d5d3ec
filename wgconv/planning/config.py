"""What lowering aims at: a device, a precision, and the memory that a schedule may take."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from wgconv.ir import FLOAT, HALF, Graph, Node, Op, Target, Value
from wgconv.planning.launch_cache import LaunchCache
from wgconv.planning.lowering import lower
from wgconv.planning.schedule import Schedule, StoredConstant


@dataclass(frozen=True)
class LoweringConfig:
    """A device's limits, a user's budget, and the precision that decides what fits in them."""

    target: Target
    half: bool

    half_inputs: frozenset[Value] = frozenset()
    """The network's inputs that come as float16."""

    budget: int | None = None
    """Bytes for weights and workspace together."""

    workspace: int | None = None
    """Bytes for the workspace alone."""

    tuner: Callable[[Node, LoweringConfig], Op] | None = None

    known_constants: Mapping[StoredConstant, StoredConstant] = field(default_factory=dict)
    """Those of earlier schedules. A schedule keeps these in place of its own equal recipes."""

    launch_cache: LaunchCache = field(default_factory=LaunchCache)

    def __str__(self) -> str:
        binding = f"a max-storage-buffer-binding-size of {self.target.max_buffer_bytes}"
        return binding if self.budget is None else f"a memory_budget of {self.budget} and {binding}"

    @property
    def offered(self) -> Target:
        """The target as operators see it. They trade memory for speed up to its buffer size."""
        if self.budget is None:
            return self.target
        most = min(self.target.max_buffer_bytes, self.budget // 8)
        return replace(self.target, max_buffer_bytes=most)

    def lower(self, graph: Graph, sources: Collection[Value]) -> Schedule:
        """`sources` are the values of the whole network that the graph's inputs are cut from."""
        stored = [HALF if source in self.half_inputs else source.dtype for source in sources]
        return lower(
            graph, self.offered, self.half, stored, self.known_constants, self.launch_cache
        )

    def try_lower(self, graph: Graph, sources: Collection[Value]) -> Schedule | None:
        """The schedule to run, tuned if there is a tuner, or None if the graph does not fit."""
        if self.least_excess(graph):
            return None
        schedule = self.lower(graph, sources)
        if self.excess(schedule):
            return None
        if self.tuner is None:
            return schedule
        nodes = [replace(node, op=self.tuner(node, self)) for node in graph.nodes]
        tuned = self.lower(replace(graph, nodes=nodes), sources)
        return schedule if self.excess(tuned) else tuned

    def excess(self, schedule: Schedule, growth: int = 1) -> int:
        """The bytes by which a schedule passes the limits, with all but its weights grown so."""
        binding = self.target.max_buffer_bytes
        sizes = (each.nbytes * (1 if each.constant else growth) for each in schedule.allocations)
        excess = sum(size - binding for size in sizes if size > binding)
        if self.budget is not None:
            total = schedule.weight_bytes + growth * schedule.workspace_bytes
            excess += max(total - self.budget, 0)
        if self.workspace is not None:
            excess += max(growth * schedule.workspace_bytes - self.workspace, 0)
        return excess

    def least_excess(self, graph: Graph) -> int:
        """Above 0 only for graphs that cannot fit. Lowering one that is far too large is slow."""
        excess, most = 0, min(self.budget or math.inf, self.workspace or math.inf)
        for node in graph.nodes:
            if not node.op.is_view:
                read = max((self._nbytes(v) for v in node.inputs if v.constant is None), default=0)
                written = [self._nbytes(value) for value in node.outputs]
                excess += max(max(written) - self.target.max_buffer_bytes, 0)
                excess += int(max(read + sum(written) - most, 0))
        return excess

    def describe_overflow(self, schedule: Schedule) -> str:
        """What a schedule that does not fit needs, and the limit that this passes."""
        largest = max(allocation.nbytes for allocation in schedule.allocations)
        binding = self.target.max_buffer_bytes
        if largest > binding:
            return (
                f"{largest} bytes in one buffer, but the device's "
                f"max-storage-buffer-binding-size is {binding}"
            )
        total = schedule.weight_bytes + schedule.workspace_bytes
        return f"{total} bytes of device memory, but memory_budget is {self.budget}"

    def _nbytes(self, value: Value) -> int:
        return value.size * (HALF if self.half and value.dtype == FLOAT else value.dtype).itemsize
