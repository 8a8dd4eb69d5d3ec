"""The time that each layer of a network takes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from wgconv.execution.executor import TileCallback
from wgconv.ir import Shape
from wgconv.planning.compiled import CompiledGraph
from wgconv.planning.schedule import Schedule
from wgconv.planning.tiling import TileGroup


@dataclass(frozen=True)
class LayerTime:
    """One row of a profile. A layer that changes its data's layout has a "Convert" row too."""

    name: str
    operator: str
    shape: Shape
    """Of the layer's output."""

    milliseconds: float
    flops: float


@dataclass(frozen=True)
class OperatorTime:
    """The rows of one operator, added up."""

    operator: str
    layers: int
    milliseconds: float
    flops: float


class Profile(list[LayerTime]):
    """The device's time in each layer, in the order in which they first run."""

    @property
    def milliseconds(self) -> float:
        return sum(row.milliseconds for row in self)

    def totals(self) -> dict[str, OperatorTime]:
        """The time in each operator, by its name. The slowest comes first."""
        groups: dict[str, list[LayerTime]] = defaultdict(list)
        for row in self:
            groups[row.operator].append(row)
        totals = (
            OperatorTime(
                operator,
                len(rows),
                sum(row.milliseconds for row in rows),
                sum(row.flops for row in rows),
            )
            for operator, rows in groups.items()
        )
        slowest_first = sorted(totals, key=lambda total: -total.milliseconds)
        return {total.operator: total for total in slowest_first}


class Profiler:
    """Adds up the launches of all tiles and segments by layer."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, str], LayerTime] = {}
        self._seconds: dict[Schedule, list[float]] = {}

    @property
    def profile(self) -> Profile:
        return Profile(self._rows.values())

    def observer(self, compiled: CompiledGraph) -> TileCallback:
        return partial(self._add_tile, compiled.layer_shapes)

    def _add_tile(
        self, shapes: Mapping[str, Shape], group: TileGroup, timed: Callable[[], list[float]]
    ) -> None:
        schedule = group.schedule
        if schedule not in self._seconds:
            self._seconds[schedule] = timed()
        for launch, seconds in zip(schedule.launches, self._seconds[schedule], strict=True):
            key = launch.layer, launch.operator
            row = self._rows.get(key) or LayerTime(*key, shapes[launch.layer], 0.0, 0.0)
            flops = row.flops + launch.flops * launch.repeats
            self._rows[key] = replace(
                row, milliseconds=row.milliseconds + 1000 * seconds, flops=flops
            )
