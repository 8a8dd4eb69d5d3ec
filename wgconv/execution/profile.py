"""The time that each layer of a network takes."""

from __future__ import annotations

from dataclasses import dataclass, replace

from wgconv.execution.plan import Plan
from wgconv.ir import Shape
from wgconv.planning.compiled import CompiledGraph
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


class Profile:
    """Adds up the launches of all tiles by layer."""

    def __init__(self, compiled: CompiledGraph) -> None:
        self._shapes = {node.name: node.outputs[0].shape for node in compiled.graph.nodes}
        self._rows: dict[tuple[str, str], LayerTime] = {}
        self._seconds: dict[int, list[float]] = {}

    @property
    def rows(self) -> list[LayerTime]:
        return list(self._rows.values())

    def add_tile(self, group: TileGroup, plan: Plan) -> None:
        if id(group) not in self._seconds:
            self._seconds[id(group)] = plan.commands.profile()
        for launch, seconds in zip(group.schedule.launches, self._seconds[id(group)], strict=True):
            key = launch.layer, launch.operator
            row = self._rows.get(key) or LayerTime(*key, self._shapes[launch.layer], 0.0, 0.0)
            self._rows[key] = replace(
                row, milliseconds=row.milliseconds + 1000 * seconds, flops=row.flops + launch.flops
            )
