"""How much memory a schedule may take on a device."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from wgconv.ir.graph import Graph, Node, Value
from wgconv.ir.op import Op, Target
from wgconv.ops.movement import Reshape
from wgconv.planning.lowering import FLOAT32, Form, lower
from wgconv.planning.schedule import Schedule


@dataclass(frozen=True)
class LoweringConfig:
    """A device's limits, a user's budget, and the precision that decides what fits in them."""

    target: Target
    half: bool

    forms: Mapping[Value, Form] = field(default_factory=dict)
    """Of the network's inputs that are not row-major float32."""

    leave_packed: bool = False

    budget: int | None = None
    """Bytes for weights and workspace together."""

    workspace: int | None = None
    """Bytes for the workspace alone."""

    tuner: Callable[[Node, LoweringConfig], Op] | None = None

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
        forms = [self.forms.get(source, FLOAT32) for source in sources]
        return lower(graph, self.offered, self.half, forms, self.leave_packed)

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

    def excess(self, schedule: Schedule) -> int:
        """The bytes by which a schedule passes the limits: 0 if it fits."""
        binding = self.target.max_buffer_bytes
        excess = sum(max(block.nbytes - binding, 0) for block in schedule.blocks)
        if self.budget is not None:
            excess += max(schedule.weight_bytes + schedule.workspace_bytes - self.budget, 0)
        if self.workspace is not None:
            excess += max(schedule.workspace_bytes - self.workspace, 0)
        return excess

    def least_excess(self, graph: Graph) -> int:
        """Above 0 only for graphs that cannot fit. Lowering one that is far too large is slow."""
        itemsize, excess = 2 if self.half else 4, 0
        most = min(self.budget or math.inf, self.workspace or math.inf)
        for node in graph.nodes:
            if not isinstance(node.op, Reshape):
                read = max((v.size for v in node.inputs if v.weight is None), default=0)
                excess += max(itemsize * node.output.size - self.target.max_buffer_bytes, 0)
                excess += int(max(itemsize * (read + node.output.size) - most, 0))
        return excess

    def describe_overflow(self, schedule: Schedule) -> str:
        """What a schedule that does not fit needs, and the limit that this passes."""
        largest, binding = max(b.nbytes for b in schedule.blocks), self.target.max_buffer_bytes
        if largest > binding:
            return (
                f"{largest} bytes in one buffer, but the device's "
                f"max-storage-buffer-binding-size is {binding}"
            )
        total = schedule.weight_bytes + schedule.workspace_bytes
        return f"{total} bytes of device memory, but memory_budget is {self.budget}"
