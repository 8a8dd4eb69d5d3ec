"""The autotuner: time each kernel that an operator offers, and remember the fastest on disk."""

from __future__ import annotations

import statistics
from dataclasses import replace

import numpy as np

from wgconv.graph.ir import Node, subgraph
from wgconv.graph.plan import Plans
from wgconv.graph.room import Room
from wgconv.graph.schedule import Launch, Schedule
from wgconv.ops.base import Op
from wgconv.runtime import Device, disk_cache
from wgconv.version import __version__

_RUNS = 7

# The rule's choice is kept unless another is faster by more than the noise of a timing.
_WORTH_CHANGING = 0.97


class Tuner:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._winners: dict[str, int] = {}

    def __call__(self, node: Node, room: Room) -> Op:
        """The fastest variant of a node's operator among those that fit in the room."""
        schedules = {}
        for op in node.op.variants(node.shapes, room.offered):
            graph = subgraph([replace(node, op=op)], [node.output])
            schedule = room.lower(graph, graph.inputs.values())
            if not room.excess(schedule):
                schedules[op] = schedule
        if len(schedules) < 2:
            return node.op
        return list(schedules)[self._winner(list(schedules.values()), room.budget)]

    def _winner(self, schedules: list[Schedule], budget: int | None) -> int:
        # The launches tell problems apart, and leave out the weights, which do not matter.
        launches = [[_described(launch) for launch in one.launches] for one in schedules]
        key = f"tuning {__version__} {self._device.identity} {launches}"
        winner = self._winners.get(key, disk_cache.get(key))
        if not isinstance(winner, int) or winner not in range(len(schedules)):
            plans = Plans(self._device, budget)
            seconds = [_seconds(plans, schedule) for schedule in schedules]
            seconds[0] *= _WORTH_CHANGING
            winner = seconds.index(min(seconds))
            disk_cache.put(key, winner)
        self._winners[key] = winner
        return winner


def _described(launch: Launch) -> object:
    sizes = [block.nbytes for block in launch.blocks]
    return launch.shader, launch.groups, dict(launch.constants), dict(launch.defines), sizes


def _seconds(plans: Plans, schedule: Schedule) -> float:
    """The time of the operator's own launches, without the conversions around them."""
    plan = plans.get(schedule, direct=False)
    own = [launch.operator != "Convert" for launch in schedule.launches]
    ones = [(tensor, np.broadcast_to(1.0, tensor.shape)) for tensor in plan.inputs]
    runs = []
    for _ in range(_RUNS):
        for tensor, values in ones:  # A run reuses its inputs' buffers.
            tensor.write(values)
        runs.append(float(np.dot(plan.program.profile(), own)))
    return statistics.median(runs)
