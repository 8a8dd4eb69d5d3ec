"""The short way through a network of one input and one output, from a tensor to a tensor.

Such calls are queued and come in long chains, so that their cost is the Python that they run.
"""

from __future__ import annotations

import functools
from dataclasses import replace

import numpy as np

from wgconv.graph.deferred import Deferred
from wgconv.graph.ir import Graph, Value, subgraph
from wgconv.graph.job import optimized
from wgconv.graph.lower import Form
from wgconv.graph.plan import Plans
from wgconv.graph.room import Room
from wgconv.graph.schedule import Schedule
from wgconv.ops.base import Layout, Operand, stored_elements
from wgconv.ops.convert import Convert
from wgconv.runtime import Device, Program, Tensor, empty


class Link:
    """A network at one shape and form of its input. `schedules` is empty if there is no short way,
    as when the network needs tiles."""

    def __init__(self, graph: Graph, room: Room, form: Form, defer: bool, device: Device) -> None:
        graph = optimized(graph)
        (source,), (result,) = graph.inputs.values(), graph.outputs.values()
        self.shape = result.shape
        self.schedules: list[Schedule] = []
        if result.weight is not None or source.size == 0:
            return
        # A result that is deferred must also fit in a binding once it is unpacked.
        defer = defer and 4 * result.size <= room.target.max_buffer_bytes
        own_room = replace(room, forms={source: form}, leave_packed=defer)
        if schedule := own_room.fitted(graph, [source]):
            self.schedules = [schedule]
            (output,) = schedule.outputs
            self._packed = output.layout is Layout.PACKED
            self._stored = (stored_elements(self.shape, output.layout),)
            self._dtype = np.dtype(output.dtype)
            self._unpacking = functools.cache(lambda: _unpacking(output, room, device))

    def run(self, plans: Plans, source: Tensor, out: Tensor | None) -> Tensor:
        program = plans.get(self.schedules[0], direct=True).program
        if out is None:
            out = empty(self._stored if self._packed else self.shape, self._dtype, source.device)
        program.run(source, out)
        return Deferred(out, self.shape, self._unpacking) if self._packed else out


def _unpacking(packed: Operand, room: Room, device: Device) -> Program:
    source, graph = Value(packed.shape), Graph({})
    result = graph.add(Convert(Layout.PLAIN), source)
    room = replace(room, half=packed.half, forms={source: (Layout.PACKED, packed.half)})
    schedule = room.lower(subgraph(graph.nodes, [result]), [source])
    return Plans(device, None).get(schedule, direct=True).program
