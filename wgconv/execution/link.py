"""The short way through a network of one input and one output, from a tensor to a tensor.

Such calls are queued and come in long chains, so that their cost is the Python that they run.
"""

from __future__ import annotations

import functools
from dataclasses import replace

import numpy as np

from wgconv.execution.deferred import Deferred
from wgconv.execution.plan import Plans
from wgconv.ir.graph import Graph, Value, subgraph
from wgconv.ir.op import Layout, Operand, stored_elements
from wgconv.ops.convert import Convert
from wgconv.planning.compiled import optimized
from wgconv.planning.config import LoweringConfig
from wgconv.planning.lowering import Form
from wgconv.planning.schedule import Schedule
from wgconv.runtime import CommandList, Device, Tensor, empty


class Link:
    """A network at one shape and form of its input. `schedules` is empty if there is no short way,
    as when the network needs tiles."""

    def __init__(
        self, graph: Graph, room: LoweringConfig, form: Form, defer: bool, device: Device
    ) -> None:
        graph = optimized(graph)
        (source,), (result,) = graph.inputs.values(), graph.outputs.values()
        self.shape = result.shape
        self.schedules: list[Schedule] = []
        if result.weight is not None or source.size == 0:
            return
        # A result that is deferred must also fit in a binding once it is unpacked.
        defer = defer and 4 * result.size <= room.target.max_buffer_bytes
        own_room = replace(room, forms={source: form}, leave_packed=defer)
        if schedule := own_room.try_lower(graph, [source]):
            self.schedules = [schedule]
            (output,) = schedule.outputs
            self._packed = output.layout is Layout.NHWC4
            self._stored = (stored_elements(self.shape, output.layout),)
            self._dtype = np.dtype(output.dtype)
            self._unpacking = functools.cache(lambda: _unpacking(output, room, device))

    def run(self, plans: Plans, source: Tensor, out: Tensor | None) -> Tensor:
        program = plans.get(self.schedules[0], direct=True).program
        if out is None:
            out = empty(self._stored if self._packed else self.shape, self._dtype, source.device)
        program.run(source, out)
        return Deferred(out, self.shape, self._unpacking) if self._packed else out


def _unpacking(packed: Operand, room: LoweringConfig, device: Device) -> CommandList:
    source, graph = Value(packed.shape), Graph({})
    result = graph.add(Convert(Layout.ROW_MAJOR), source)
    room = replace(room, half=packed.half, forms={source: (Layout.NHWC4, packed.half)})
    schedule = room.lower(subgraph(graph.nodes, [result]), [source])
    return Plans(device, None).get(schedule, direct=True).program
