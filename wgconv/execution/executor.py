"""Run one network's compiled graphs on one device."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar, cast

import numpy as np

from wgconv.errors import OutOfMemoryError
from wgconv.execution import kernels
from wgconv.execution.graph_cache import GraphCache
from wgconv.execution.plan import Plan, Plans
from wgconv.execution.tuning import Tuner
from wgconv.ir import HALF, Array, Graph, Value
from wgconv.ir.regions import crop, whole
from wgconv.ir.types import element_type
from wgconv.planning.compiled import CompiledGraph, compile_graph, host_array
from wgconv.planning.config import LoweringConfig
from wgconv.planning.launch_cache import LaunchCache
from wgconv.planning.schedule import Schedule
from wgconv.planning.tiling import Tile, TileGroup
from wgconv.runtime import Device, Tensor, copy_region, empty, locked, tensor
from wgconv.text import printable

Data = Array | Tensor

TileCallback = Callable[[TileGroup, Callable[[], list[float]]], None]
"""Called after each tile, with a function that runs it again for the seconds of each launch."""

Result = TypeVar("Result")


class Executor:
    """A network's compiled graphs and plans on a device."""

    def __init__(
        self, device: Device, half: bool, budget: int | None, autotune: bool, open_sizes: bool
    ) -> None:
        self.device, self.budget = device, budget
        self._half, self._autotune, self._given_budget = half, autotune, budget
        self._target = replace(kernels.target(device, half), open_sizes=open_sizes)
        self._lock = threading.RLock()
        self._plans = Plans(device, budget)
        self._compiled, self._launch_cache = GraphCache(), LaunchCache()
        self.kept_weights: dict[Value, Tensor] = {}
        """Those that steps outside graphs read."""

    def expect_segments(self) -> None:
        """Keep more workspace from now on, since each call goes through many."""
        self._plans.take_turns = True

    def execute(
        self,
        key: Hashable,
        build: Callable[[], Graph],
        inputs: Mapping[str, Data],
        run: Callable[[CompiledGraph, dict[Value, Data]], Result],
    ) -> Result:
        """Call `run` with the graph that is kept for `key`, or else built, and its inputs' data.

        While the device runs out of memory, that is tried again in ever smaller tiles.
        """
        with self._lock:
            try:
                compiled = self._lookup(key, build, inputs)
            except ValueError:
                if self.budget == self._given_budget:
                    raise
                # The budget that suited another graph must not keep this one from running.
                self._restart(self._given_budget)
                compiled = self._lookup(key, build, inputs)
            while True:
                try:
                    return run(compiled, {v: inputs[n] for n, v in compiled.graph.inputs.items()})
                except OutOfMemoryError as error:
                    # Its traceback would keep the failed plan's memory alive.
                    failure = error.with_traceback(None)
                needed = (one.weight_bytes + one.workspace_bytes for one in compiled.schedules)
                self._restart(max(needed, default=0) // 2)
                try:
                    compiled = self._lookup(key, build, inputs)
                except ValueError:
                    self._restart(self._given_budget)
                    raise failure from None

    def repeat(self, x: Data) -> Data | None:
        """Run a graph of one input and one output that is compiled for such data, if any is."""
        with self._lock:
            compiled = self._compiled.get(((x.shape, x.dtype),))
            if compiled is None or not compiled.is_plain_function:
                return None
            schedule = compiled.tile_groups[0].schedule
            (source,), (output,) = schedule.inputs, schedule.outputs
            on_device = isinstance(x, Tensor)
            if x.dtype != source.dtype or (
                self._half and not on_device and compiled.float32_inputs
            ):
                return None
            try:
                plan = self._plans.get(schedule, direct=on_device)
                if not isinstance(x, Tensor):
                    return plan.commands.exchange([(plan.inputs[0], x)], plan.outputs)[0]
                result = empty(output.shape, output.dtype, self.device)
                plan.commands.run(x, result)
            except OutOfMemoryError:
                return None
            return result

    def _lookup(
        self, key: Hashable, build: Callable[[], Graph], inputs: Mapping[str, Data]
    ) -> CompiledGraph:
        # Tuning may take minutes, which is too long to leave garbage lying.
        add = self._add if self._autotune else self._add_without_collecting
        return self._compiled.get(key) or add(key, build, inputs)

    def _add(
        self, key: Hashable, build: Callable[[], Graph], inputs: Mapping[str, Data]
    ) -> CompiledGraph:
        compiled = self._compile(build(), inputs)
        self._plans.drop(self._compiled.put(key, compiled, self._plans.weights))
        return compiled

    # Planning's thousands of short-lived objects would bring on full collections, which take
    # longer than a plan does.
    _add_without_collecting = locked("_lock")(_add)

    def _compile(self, graph: Graph, inputs: Mapping[str, Data]) -> CompiledGraph:
        config = LoweringConfig(
            self._target,
            self._half,
            frozenset(v for name, v in graph.inputs.items() if _is_half_tensor(inputs[name])),
            self.budget,
            tuner=Tuner(self.device) if self._autotune else None,
            known_constants=self._plans.weights,
            launch_cache=self._launch_cache,
        )
        return compile_graph(graph, config).without_nodes()

    def _restart(self, budget: int | None) -> None:
        """Free all device memory, and keep within another budget from now on."""
        self.budget, self._plans = budget, Plans(self.device, budget)
        self._compiled, self.kept_weights = GraphCache(), {}
        self.device.wait()

    def run(
        self,
        compiled: CompiledGraph,
        data: dict[Value, Data],
        on_device: bool,
        after_tile: TileCallback | None,
    ) -> None:
        """Add the results to `data`, which holds the inputs and any places given for results.

        Results are tensors if `on_device`, else arrays; and so must their places be. Only what
        `execute` calls may call this.
        """
        if not compiled.whole or after_tile:
            self._run_tiles(compiled, data, on_device, after_tile)
        elif on_device:
            self._run_on_tensors(compiled.tile_groups[0], data)
        else:
            self._run_on_arrays(compiled.tile_groups[0], cast("dict[Value, Array]", data))

    def run_segment(
        self, compiled: CompiledGraph, data: dict[Value, Data], to_host: Collection[Value]
    ) -> None:
        """As `run`, with the results in `to_host` as arrays, and the others as tensors.

        Tensors are copied to and from the plan's own memory. That costs less than binding new ones
        and recording the commands again, and what is read back comes in the same submission.
        """
        if not compiled.whole:
            data.update((value, host_array(value)) for value in to_host)
            self._run_tiles(compiled, data, True, None)
            return
        (group,) = compiled.tile_groups
        plan = self._plans.get(group.schedule, direct=False)
        uploads = []
        for place, value in zip(plan.inputs, group.inputs, strict=True):
            if isinstance(given := data[value], Tensor):
                place.write(given)
            else:
                uploads.append((place, given))
        places = dict(zip(group.outputs, plan.outputs, strict=True))
        downloads = [places.pop(value) for value in to_host]
        arrays = _exchange(group.schedule, plan, uploads, downloads, [None] * len(downloads))
        data.update(zip(to_host, arrays, strict=True))
        data.update((value, tensor(place, narrow=False)) for value, place in places.items())

    def _run_on_arrays(self, group: TileGroup, data: dict[Value, Array]) -> None:
        plan = self._plans.get(group.schedule, direct=False)
        uploads = [(t, data[value]) for t, value in zip(plan.inputs, group.inputs, strict=True)]
        places = [data.get(value) for value in group.outputs]
        results = _exchange(group.schedule, plan, uploads, plan.outputs, places)
        data.update(zip(group.outputs, results, strict=True))

    def _run_on_tensors(self, group: TileGroup, data: dict[Value, Data]) -> None:
        slots = []
        for value in group.inputs + group.outputs:
            item = data.get(value)
            if item is None:
                item = data[value] = empty(value.shape, value.dtype, self.device)
            elif not isinstance(item, Tensor):
                item = tensor(item.astype(value.dtype, copy=False), self.device, narrow=False)
            slots.append(item)
        plan = self._plans.get(group.schedule, direct=True)
        plan.commands.run(*slots)
        if plan.status is not None:
            _raise_failure(group.schedule, plan.status, plan.status.numpy())

    def _run_tiles(
        self,
        compiled: CompiledGraph,
        data: dict[Value, Data],
        on_device: bool,
        after_tile: TileCallback | None,
    ) -> None:
        """Values between stages are kept on the host, outside the budget, until their last use."""
        results = set(compiled.graph.outputs.values())
        last_reader = {value: step for step in compiled.steps for value in step.inputs}
        for step in compiled.steps:
            for value in step.outputs:
                if value not in data and on_device and value in results:
                    data[value] = empty(value.shape, value.dtype, self.device)
                elif value not in data:
                    data[value] = host_array(value)
            if isinstance(step, TileGroup):
                self._run_group(step, data, after_tile)
            else:
                (source,), (value,) = step.inputs, step.outputs
                reshaped = np.asarray(data[source]).reshape(value.shape)
                data[value] = copied(reshaped, data[value]) if value in results else reshaped
            for value in step.inputs:
                if last_reader[value] is step and value not in results:
                    del data[value]

    def _run_group(
        self, group: TileGroup, data: Mapping[Value, Data], after_tile: TileCallback | None
    ) -> None:
        plan = self._plans.get(group.schedule, direct=False)
        sources, targets = ([data[v] for v in values] for values in (group.inputs, group.outputs))
        for tile in group.tiles:
            _run_tile(group.schedule, plan, tile, sources, targets)
            if after_tile:
                after_tile(group, partial(_time_tile, plan, tile, sources))


def signature(item: Data) -> Hashable:
    """All that a compiled graph depends on in an input's data."""
    return item.shape, HALF if _is_half_tensor(item) else element_type(item.dtype)


def _is_half_tensor(item: Data) -> bool:
    return isinstance(item, Tensor) and item.dtype == HALF


def copied(result: Data, target: Data) -> Data:
    """`target`, holding the values of `result`."""
    if result is not target:
        if isinstance(target, Tensor):
            target.write(result)
        else:
            target[...] = result
    return target


def _run_tile(
    schedule: Schedule, plan: Plan, tile: Tile, sources: list[Data], targets: list[Data]
) -> None:
    uploads = _place_inputs(plan, tile, sources)
    ends = list(zip(plan.outputs, targets, tile.outputs, strict=True))
    downloads = [(result, crop(t, r)) for result, t, r in ends if not isinstance(t, Tensor)]
    _exchange(schedule, plan, uploads, [t for t, _ in downloads], [a for _, a in downloads])
    for result, target, region in ends:
        if isinstance(target, Tensor):
            copy_region(result, whole(result.shape), target, region)


def _time_tile(plan: Plan, tile: Tile, sources: list[Data]) -> list[float]:
    """A run has reused the inputs' memory, and some kernels take far longer over wild values."""
    for place, array in _place_inputs(plan, tile, sources):
        place.write(array)
    return plan.commands.profile()


def _place_inputs(plan: Plan, tile: Tile, sources: list[Data]) -> list[tuple[Tensor, Array]]:
    """Copy in the tile's parts of tensors, and give the parts of arrays to be uploaded."""
    uploads = []
    for source, region, place in zip(sources, tile.inputs, plan.inputs, strict=True):
        if isinstance(source, Tensor):
            copy_region(source, region, place, whole(place.shape))
        else:
            uploads.append((place, crop(source, region)))
    return uploads


def _exchange(
    schedule: Schedule,
    plan: Plan,
    uploads: Sequence[tuple[Tensor, Array]],
    downloads: Sequence[Tensor],
    out: Sequence[Array | None],
) -> list[Array]:
    """Upload, run and download. The word for failures comes back in the same submission."""
    if plan.status is None:
        return plan.commands.exchange(uploads, downloads, out=out)
    *results, code = plan.commands.exchange(uploads, [*downloads, plan.status], out=[*out, None])
    _raise_failure(schedule, plan.status, code)
    return results


def _raise_failure(schedule: Schedule, status: Tensor, code: Array) -> None:
    if number := int(code[0]):
        status.write(np.zeros_like(code))
        raise ValueError(printable(schedule.failures[number - 1]))
