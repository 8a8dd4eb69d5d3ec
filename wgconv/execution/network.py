"""The callable that layers, Sequential and loaded models share."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from wgconv.errors import OutOfMemoryError
from wgconv.execution import kernels
from wgconv.execution.executor import Data, Executor, TileCallback, copied
from wgconv.execution.half_range import HalfRangeCheck
from wgconv.execution.ports import Dims, Port, accept, check_place, check_shape, in_order, places
from wgconv.execution.profile import LayerTime, Profile
from wgconv.execution.tuning import Tuner
from wgconv.ir import HALF, Array, Graph, Shape, Value
from wgconv.planning.compiled import CompiledGraph, compile_graph
from wgconv.planning.config import LoweringConfig
from wgconv.runtime import (
    Device,
    Tensor,
    counts,
    default_device,
    locked,
    overlap,
    tensor,
    tensor_core_device,
)
from wgconv.text import printable

__all__ = ["Build", "Dims", "LayerTime", "Network", "Port", "Progress"]

Build = Callable[[Mapping[str, Shape], Mapping[str, Array]], Graph]
"""Makes the graph from the shapes of the ordinary inputs and the values of those on the host."""

Progress = Callable[[int, int], None]
"""Told how many tiles are done, and how many there are."""

Result = TypeVar("Result")

PRECISIONS = ("fp32", "fp16")

_MOST_DEVICES = 4


class Network:
    """A function of arrays or tensors, fused and planned once for each shape of its inputs.

    precision      "fp16" stores floats as float16; sums are float32 either way
    device         by default that of the tensors in a call, else the default device; in fp16
                   that is Dawn's, where Dawn is installed and reaches tensor cores
    memory_budget  bytes of device memory for weights and working memory; tiles keep within it
    autotune       time each layer's kernels on first use, instead of choosing by rule
    """

    def __init__(
        self,
        inputs: Sequence[Port],
        outputs: Sequence[Port],
        layers: Sequence[str],
        build: Build,
        *,
        name: str = "Network",
        precision: str = "fp32",
        device: Device | None = None,
        memory_budget: int | None = None,
        autotune: bool = False,
    ) -> None:
        if precision not in PRECISIONS:
            raise ValueError(f"expected a precision among {PRECISIONS}, got {precision!r}")
        if device is not None and not isinstance(device, Device):
            raise TypeError(f"expected a wgconv.Device for device, got {device!r}")
        if memory_budget is not None and not isinstance(memory_budget, Integral):
            raise TypeError(
                f"expected a whole number of bytes for memory_budget, got {memory_budget!r}"
            )
        if memory_budget is not None and memory_budget < 1:
            raise ValueError(f"expected a positive memory_budget, got {memory_budget}")
        if not isinstance(autotune, bool | np.bool_):
            raise TypeError(f"expected True or False for autotune, got {autotune!r}")
        self.inputs, self.outputs = tuple(inputs), tuple(outputs)
        self._name, self._layers, self._build = name, tuple(layers), build
        self._precision, self._device = precision, device
        self._budget = None if memory_budget is None else int(memory_budget)
        self._autotune = autotune
        self._executors: dict[Device, Executor] = {}
        self._lock = threading.RLock()

    @property
    def precision(self) -> str:
        return self._precision

    def __call__(
        self, /, *args: Any, out: Any = None, progress: Progress | None = None, **named: Any
    ) -> Any:
        """Arrays in give arrays out, and tensors give tensors; several come as a dict.

        Inputs go by position, by name or in one dict. `out` is an array or a tensor to fill, or a
        dict of them. `progress(done, total)` is called before the first tile and after each.
        """
        if progress is not None and not callable(progress):
            raise TypeError(f"expected a function of (done, total) for progress, got {progress!r}")
        arguments, targets = in_order(self.inputs, args, named), places(self.outputs, out)
        given = list(map(accept, self.inputs, arguments))
        pairs = zip(self.inputs, arguments, strict=True)
        placed = (*(item for port, item in pairs if not port.on_host), *targets.values())
        tensors = [item for item in placed if isinstance(item, Tensor)]
        executor = self._executor(tensors)

        def run(compiled: CompiledGraph) -> dict[str, Data]:
            data = self._data(compiled, given)
            for name, target in targets.items():
                value = compiled.graph.outputs[name]
                check_place(target, value)
                if isinstance(target, Tensor) == bool(tensors) and not _overlaps(target, data):
                    data[value] = target
            after_tile = None if progress is None else _counter(compiled, progress)
            executor.run(compiled, data, bool(tensors), after_tile)
            results = {}
            for name, value in compiled.graph.outputs.items():
                result = data[value] if value.constant is None else _constant(value)
                if name in targets:
                    result = copied(result, targets[name])
                elif tensors and value.constant is not None:
                    result = tensor(result, executor.device, narrow=False)
                results[name] = result
            return results

        check = HalfRangeCheck(self.inputs, given) if self._precision == "fp16" else None
        results = self._within_memory(executor, given, run)
        if check:
            check.warn()
        return results if len(results) != 1 else results.popitem()[1]

    def profile(self, /, *args: Any, **named: Any) -> list[LayerTime]:
        """Run once, and give the device's time in each layer that is left after fusion."""
        given = list(map(accept, self.inputs, in_order(self.inputs, args, named)))
        executor = self._executor([item for item in given if isinstance(item, Tensor)])

        def run(compiled: CompiledGraph) -> list[LayerTime]:
            profile = Profile(compiled)
            executor.run(compiled, self._data(compiled, given), False, profile.add_tile)
            return profile.rows

        return self._within_memory(executor, given, run)

    def output_shapes(self, *input_shapes: Sequence[int]) -> dict[str, Shape]:
        """The shape of each output, by its name. This needs no device."""
        pairs = zip(self.inputs, in_order(self.inputs, input_shapes, {}), strict=True)
        graph = self._graph({port.name: counts(shape, "shape") for port, shape in pairs}, {})
        return {name: value.shape for name, value in graph.outputs.items()}

    def __repr__(self) -> str:
        lines = [f"{self._name} ({self._precision})"]
        for title, items in (("inputs", self.inputs), ("outputs", self.outputs)):
            lines += [f"  {title}", *(f"    {item}" for item in items)]
        lines += ["  layers", *(f"    {layer}" for layer in self._layers)]
        # Names come from model files, and must not be able to steer a terminal.
        return "\n".join(map(printable, lines))

    @locked("_lock")
    def _executor(self, tensors: Sequence[Tensor]) -> Executor:
        device = self._device or (tensors[0].device if tensors else self._default_device())
        if any(item.device is not device for item in tensors):
            raise ValueError(
                f"expected the input and out tensors on the device that {self._name} runs on "
                f"({device.name}), got a tensor of another device"
            )
        if device not in self._executors:
            if len(self._executors) == _MOST_DEVICES:
                del self._executors[next(iter(self._executors))]
            self._executors[device] = Executor(device, self._budget)
        return self._executors[device]

    def _default_device(self) -> Device:
        with_tensor_cores = tensor_core_device() if self._precision == "fp16" else None
        return with_tensor_cores or default_device()

    def _within_memory(
        self, executor: Executor, given: list[Data], run: Callable[[CompiledGraph], Result]
    ) -> Result:
        """Run the graph for these inputs, in ever smaller tiles while device memory runs out."""
        key = tuple(map(_signature, self.inputs, given))
        with executor.lock:
            compiled = executor.compiled(key, lambda: self._compile(executor, given))
            while True:
                try:
                    return run(compiled)
                except OutOfMemoryError as error:
                    # Its traceback would keep the failed plan's memory alive.
                    failure = error.with_traceback(None)
                needed = (one.weight_bytes + one.workspace_bytes for one in compiled.schedules)
                executor.restart(max(needed, default=0) // 2)
                try:
                    compiled = executor.compiled(key, lambda: self._compile(executor, given))
                except ValueError:
                    executor.restart(self._budget)
                    raise failure from None

    def _compile(self, executor: Executor, given: list[Data]) -> CompiledGraph:
        pairs = list(zip(self.inputs, given, strict=True))
        shapes = {port.name: item.shape for port, item in pairs if not port.on_host}
        values = {port.name: np.array(item) for port, item in pairs if port.on_host}
        graph = self._graph(shapes, values)
        half = self._precision == "fp16"
        config = LoweringConfig(
            kernels.target(executor.device, half),
            half,
            frozenset(graph.inputs[port.name] for port, item in pairs if _is_half_tensor(item)),
            executor.budget,
            tuner=Tuner(executor.device) if self._autotune else None,
        )
        return compile_graph(graph, config)

    def _graph(self, shapes: Mapping[str, Shape], values: Mapping[str, Array]) -> Graph:
        for port in self.inputs:
            if port.on_host and port.name not in values:
                raise ValueError(f"the shapes depend on the values of input {port.name!r}")
            check_shape(port, values[port.name].shape if port.on_host else shapes[port.name])
        return self._build(shapes, values)

    def _data(self, compiled: CompiledGraph, given: list[Data]) -> dict[Value, Data]:
        pairs = zip(self.inputs, given, strict=True)
        return {compiled.graph.inputs[port.name]: item for port, item in pairs if not port.on_host}


def _is_half_tensor(item: Data) -> bool:
    return isinstance(item, Tensor) and item.dtype == HALF


def _signature(port: Port, item: Data) -> Hashable:
    """All that a compiled graph depends on in one input."""
    if port.on_host:
        return item.shape, item.dtype, np.asarray(item).tobytes()
    return item.shape, _is_half_tensor(item)


def _overlaps(target: Data, data: Mapping[Value, Data]) -> bool:
    """Whether writing a result straight to `target` could spoil what is still to be read."""
    if isinstance(target, Tensor):
        return any(isinstance(item, Tensor) and overlap(target, item) for item in data.values())
    return any(np.may_share_memory(target, item) for item in data.values())


def _constant(value: Value) -> Array:
    assert value.constant is not None
    return np.array(value.constant.array(), value.dtype)


def _counter(compiled: CompiledGraph, progress: Progress) -> TileCallback:
    total, done = sum(len(group.tiles) for group in compiled.tile_groups), itertools.count(1)
    progress(0, total)
    return lambda group, plan: progress(next(done), total)
