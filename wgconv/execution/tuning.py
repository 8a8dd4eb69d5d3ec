"""The autotuner: time each kernel that an operator offers, and remember the fastest on disk."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wgconv.execution.plan import Plans
from wgconv.ir import Node, Op, subgraph
from wgconv.planning.config import LoweringConfig
from wgconv.planning.schedule import Launch, Schedule
from wgconv.runtime import Device, disk_cache
from wgconv.version import __version__

# Each candidate is a pipeline to compile, and the winner is nearly always among the rule's first.
_CANDIDATES = 12
_RUNS = 4
_REPEATS = 16
_LONG_SECONDS = 1e-3

# The rule's choice is kept unless another is faster by more than the noise of a timing.
_WORTH_CHANGING = 0.97


class Tuner:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._winners: dict[str, int] = {}

    def __call__(self, node: Node, config: LoweringConfig) -> Op:
        """The fastest variant of a node's operator among those that fit."""
        schedules = {}
        for op in node.op.variants(node.shapes, config.offered)[:_CANDIDATES]:
            graph = subgraph([replace(node, op=op)], node.outputs)
            schedule = config.lower(graph, graph.inputs.values())
            if not config.excess(schedule):
                schedules[op] = schedule
        if len(schedules) < 2:
            return node.op
        return list(schedules)[self._winner(list(schedules.values()), config.budget)]

    def _winner(self, schedules: list[Schedule], budget: int | None) -> int:
        # The launches tell problems apart, and leave out the weights, which do not matter.
        launches = [[_described(launch) for launch in one.launches] for one in schedules]
        key = f"tuning {__version__} {self._device.adapter!r} {launches}"
        winner = self._winners.get(key, disk_cache.get(key))
        if not isinstance(winner, int) or winner not in range(len(schedules)):
            plans = Plans(self._device, budget)
            seconds = [seconds_per_run(plans, schedule) for schedule in schedules]
            seconds[0] *= _WORTH_CHANGING
            winner = seconds.index(min(seconds))
            disk_cache.put(key, winner)
        self._winners[key] = winner
        return winner


def _described(launch: Launch) -> object:
    sizes = [allocation.nbytes for allocation in launch.allocations]
    return launch.shader, launch.groups, dict(launch.constants), dict(launch.defines), sizes


def seconds_per_run(plans: Plans, schedule: Schedule) -> float:
    """The time of one operator's launches, without the conversions around them.

    Short work is repeated, as timestamps around it would take longer than it does.
    """
    own = [launch for launch in schedule.launches if launch.operator != "Convert"]

    def least(repeats: int) -> float:
        plan = plans.get(Schedule(own * repeats, [], []), direct=False)
        for buffer in plan.workspace:  # Some kernels take far longer over wild values.
            buffer.write(np.zeros(buffer.shape, buffer.dtype))
        return min(plan.commands.time() for _ in range(_RUNS))

    once = least(1)
    if once > _LONG_SECONDS:
        return once
    return max(least(1 + _REPEATS) - once, 0.0) / _REPEATS
