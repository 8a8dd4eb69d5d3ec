"""Run one network's jobs on one device."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar, cast

import numpy as np

from wgconv.execution.link import Link
from wgconv.execution.plan import Plan, Plans
from wgconv.ir.constants import Array
from wgconv.ir.graph import Value
from wgconv.planning.compiled import CompiledGraph, host_array
from wgconv.planning.tile_graphs import whole, window
from wgconv.planning.tiling import Tile, TileGroup
from wgconv.runtime import Device, Tensor, copy_region, empty, tensor

Data = Array | Tensor

Watch = Callable[[TileGroup, Plan], None]
"""Called after each tile."""

Prepared = TypeVar("Prepared", CompiledGraph, Link)

_MOST_PREPARED = 32


class Executor:
    """Hold `lock` from `prepared` to the end of the run."""

    def __init__(self, device: Device, budget: int | None) -> None:
        self.device = device
        self.lock = threading.RLock()
        self.plans = Plans(device, budget)
        self._prepared: OrderedDict[Hashable, Any] = OrderedDict()

    def prepared(self, key: Hashable, prepare: Callable[[], Prepared]) -> Prepared:
        """What `prepare` makes, kept for the most recent keys."""
        known: Prepared | None = self._prepared.get(key)
        if known is None:
            known = self._prepared[key] = prepare()
            if len(self._prepared) > _MOST_PREPARED:
                _, oldest = self._prepared.popitem(last=False)
                self.plans.drop(oldest.schedules)
        self._prepared.move_to_end(key)
        return known

    def run(
        self, job: CompiledGraph, data: dict[Value, Data], on_device: bool, watch: Watch | None
    ) -> None:
        """Add the results to `data`, which holds the inputs and any places given for results.

        Results are tensors if `on_device`, else arrays; and so must their places be.
        """
        if not job.whole or watch:
            self._run_tiles(job, data, on_device, watch)
        elif on_device:
            self._run_on_tensors(job.batches[0], data)
        else:
            self._run_on_arrays(job.batches[0], cast("dict[Value, Array]", data))

    def _run_on_arrays(self, batch: TileGroup, data: dict[Value, Array]) -> None:
        plan = self.plans.get(batch.schedule, direct=False)
        results = plan.program.exchange(
            uploads=[(t, data[value]) for t, value in zip(plan.inputs, batch.inputs, strict=True)],
            downloads=plan.outputs,
            out=[data.get(value) for value in batch.outputs],
        )
        data.update(zip(batch.outputs, results, strict=True))

    def _run_on_tensors(self, batch: TileGroup, data: dict[Value, Data]) -> None:
        slots = []
        for value in batch.inputs + batch.outputs:
            item = data.get(value)
            if item is None:
                item = data[value] = empty(value.shape, "float32", self.device)
            elif not isinstance(item, Tensor):
                item = tensor(item.astype(np.float32, copy=False), self.device)
            slots.append(item)
        self.plans.get(batch.schedule, direct=True).program.run(*slots)

    def _run_tiles(
        self, job: CompiledGraph, data: dict[Value, Data], on_device: bool, watch: Watch | None
    ) -> None:
        """Values between stages are kept on the host, outside the budget, until their last use."""
        results = set(job.graph.outputs.values())
        last_reader = {value: step for step in job.steps for value in step.inputs}
        for step in job.steps:
            for value in step.outputs:
                if value not in data and on_device and value in results:
                    data[value] = empty(value.shape, "float32", self.device)
                elif value not in data:
                    data[value] = host_array(value)
            if isinstance(step, TileGroup):
                self._run_batch(step, data, watch)
            else:
                (source,), (value,) = step.inputs, step.outputs
                reshaped = np.asarray(data[source]).reshape(value.shape)
                data[value] = copied(reshaped, data[value]) if value in results else reshaped
            for value in step.inputs:
                if last_reader[value] is step and value not in results:
                    del data[value]

    def _run_batch(self, batch: TileGroup, data: Mapping[Value, Data], watch: Watch | None) -> None:
        plan = self.plans.get(batch.schedule, direct=False)
        sources, targets = ([data[v] for v in values] for values in (batch.inputs, batch.outputs))
        for tile in batch.tiles:
            _run_tile(plan, tile, sources, targets)
            if watch:
                watch(batch, plan)


def copied(result: Data, target: Data) -> Data:
    """`target`, holding the values of `result`."""
    if result is not target:
        if isinstance(target, Tensor):
            target.write(result)
        else:
            target[...] = result
    return target


def _run_tile(plan: Plan, tile: Tile, sources: list[Data], targets: list[Data]) -> None:
    uploads = []
    for source, region, place in zip(sources, tile.inputs, plan.inputs, strict=True):
        if isinstance(source, Tensor):
            copy_region(source, region, place, whole(place.shape))
        else:
            uploads.append((place, window(source, region)))
    ends = list(zip(plan.outputs, targets, tile.outputs, strict=True))
    downloads = [(result, window(t, r)) for result, t, r in ends if not isinstance(t, Tensor)]
    plan.program.exchange(
        uploads=uploads,
        downloads=[result for result, _ in downloads],
        out=[target for _, target in downloads],
    )
    for result, target, region in ends:
        if isinstance(target, Tensor):
            copy_region(result, whole(result.shape), target, region)
