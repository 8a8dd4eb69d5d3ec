"""The callable that layers, Sequential and loaded models share."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any, TypeVar, cast

import numpy as np

from wgconv.execution.budget import parse_bytes
from wgconv.execution.engine_choice import repays_tensor_cores
from wgconv.execution.executor import Data, Executor, TileCallback, copied, signature
from wgconv.execution.half_range import HalfRangeCheck
from wgconv.execution.ports import (
    Dims,
    Port,
    PortData,
    accept,
    as_place,
    by_output,
    check_place,
    check_shape,
    in_order,
    tensors_in,
)
from wgconv.execution.profile import LayerTime, Profile, Profiler
from wgconv.execution.program import DataDependentError, Program
from wgconv.execution.segmented import SegmentedCall
from wgconv.ir import Array, Graph, Shape, Value
from wgconv.planning.compiled import CompiledGraph
from wgconv.runtime import (
    Device,
    DeviceLike,
    Tensor,
    counts,
    locked,
    overlap,
    resolve_device,
    tensor,
    tensor_core_device,
)
from wgconv.text import printable

__all__ = ["Build", "Dims", "LayerTime", "Network", "Port", "Progress"]

Build = Callable[[Mapping[str, Shape], Mapping[str, Array]], Graph]
"""Makes the graph from the shapes of the ordinary inputs and the values of those on the host.

If it is a Program, its sizes and branches may depend on data too.
"""

Progress = Callable[[int, int], None]
"""Told how many tiles are done, and how many there are."""

Result = TypeVar("Result")

PRECISIONS = ("fp32", "fp16")

_MOST_DEVICES = 4


class Network:
    """A function of arrays or tensors, fused and planned once for each shape of its inputs.

    precision      "fp16" stores floats as float16; sums are float32 either way
    device         a Device, or an adapter's name or index; by default that of the tensors in a
                   call, else the default adapter. In fp16, and for a quantised model whose
                   first call is large, it is opened with Dawn where that reaches tensor cores
    memory_budget  device memory for weights and working memory, in bytes or as in "2G"; tiles
                   keep within it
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
        device: DeviceLike = None,
        memory_budget: int | str | None = None,
        autotune: bool = False,
    ) -> None:
        if precision not in PRECISIONS:
            raise ValueError(f"expected a precision among {PRECISIONS}, got {precision!r}")
        if isinstance(device, bool) or not isinstance(device, Device | str | Integral | None):
            raise TypeError(
                f"expected a wgconv.Device, a name or an index for device, got {device!r}"
            )
        if not isinstance(autotune, bool | np.bool_):
            raise TypeError(f"expected True or False for autotune, got {autotune!r}")
        self.inputs, self.outputs = tuple(inputs), tuple(outputs)
        self._name, self._layers, self._build = name, tuple(layers), build
        self._precision, self._device = precision, device
        self._budget = None if memory_budget is None else parse_bytes(memory_budget)
        self._autotune = autotune
        self._segmented = any(port.sequence for port in (*inputs, *outputs))
        self._called = False
        self._wants_tensor_cores = precision == "fp16"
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
        arguments = in_order(self.inputs, args, named)
        plain = len(arguments) == 1 and out is None and progress is None
        if plain and (result := self._repeat(arguments[0])) is not None:
            return result
        wanted = by_output(self.outputs, out)
        targets = {name: as_place(item) for name, item in wanted.items()}
        given = list(map(accept, self.inputs, arguments))
        pairs = zip(self.inputs, arguments, strict=True)
        placed = (*(item for port, item in pairs if not port.on_host), *targets.values())
        tensors = tensors_in(placed)
        executor = self._executor(given, tensors)
        check = None
        if self._precision == "fp16":
            # Later calls on tensors must be queued without a wait.
            check = HalfRangeCheck(self.inputs, given, read_back=not self._called)
        self._called = True

        def run(compiled: CompiledGraph, data: dict[Value, Data]) -> dict[str, PortData]:
            if check:
                check.exempt = compiled.float32_inputs
            for name, target in targets.items():
                value = compiled.graph.outputs[name]
                check_place(target, value)
                if isinstance(target, Tensor) == bool(tensors) and not _overlaps(target, data):
                    data[value] = target
            after_tile = None if progress is None else _counter(compiled, progress)
            executor.run(compiled, data, bool(tensors), after_tile)
            results: dict[str, PortData] = {}
            for name, value in compiled.graph.outputs.items():
                result = data[value] if value.constant is None else _constant(value)
                if name in targets:
                    result = copied(result, targets[name])
                elif tensors and value.constant is not None:
                    result = tensor(result, executor.device, narrow=False)
                results[name] = result
            return results

        results = self._run_whole(executor, given, run)
        if results is None:
            call = SegmentedCall(self._program, executor, given)
            results = call.run(targets, bool(tensors), progress)
            if check:
                check.exempt = call.float32_inputs
        if check:
            check.warn()
        results.update(wanted)
        return results if len(results) != 1 else results.popitem()[1]

    def _repeat(self, x: Any) -> Data | None:
        """The short way for one input like an earlier one: Python is much of a call's cost."""
        if isinstance(x, Tensor):
            known = self._executors.get(x.device)
            return known.repeat(x) if known else None
        known = self._executors.get(self._chosen_device(())) if type(x) is np.ndarray else None
        if known is None:
            return None
        check = HalfRangeCheck(self.inputs, [x], False) if self._precision == "fp16" else None
        result = known.repeat(x)
        if check and result is not None:
            check.warn()
        return result

    def profile(self, /, *args: Any, **named: Any) -> Profile:
        """Run once, and give the device's time in each layer that is left after fusion."""
        given = list(map(accept, self.inputs, in_order(self.inputs, args, named)))
        executor = self._executor(given, tensors_in(given))

        def run(compiled: CompiledGraph, data: dict[Value, Data]) -> Profiler:
            profiler = Profiler()
            executor.run(compiled, data, False, profiler.observer(compiled))
            return profiler

        profiler = self._run_whole(executor, given, run)
        if profiler is None:
            profiler = Profiler()
            SegmentedCall(self._program, executor, given, profiler).run({}, False, None)
        return profiler.profile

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
    def _executor(self, given: list[PortData], tensors: Sequence[Tensor]) -> Executor:
        if not (self._executors or self._wants_tensor_cores or tensors):
            self._wants_tensor_cores = self._repays_tensor_cores(given)
        device = self._chosen_device(tensors)
        if any(item.device is not device for item in tensors):
            raise ValueError(
                f"expected the input and out tensors on the device that {self._name} runs on "
                f"({device.name}), got a tensor of another device"
            )
        if device not in self._executors:
            if len(self._executors) == _MOST_DEVICES:
                del self._executors[next(iter(self._executors))]
            half = self._precision == "fp16"
            sizes = (size for port in self.inputs for size in (port.shape or ())[1:])
            varied = not all(isinstance(size, int) for size in sizes)
            self._executors[device] = Executor(device, half, self._budget, self._autotune, varied)
        return self._executors[device]

    def _chosen_device(self, tensors: Sequence[Tensor]) -> Device:
        if isinstance(self._device, Device):
            return self._device
        if tensors and self._device is None:
            return tensors[0].device
        if tensors:
            return resolve_device(self._device, tensors[0].device.engine)
        with_tensor_cores = tensor_core_device(self._device) if self._wants_tensor_cores else None
        return with_tensor_cores or resolve_device(self._device)

    def _repays_tensor_cores(self, given: list[PortData]) -> bool:
        program, adapter = self._build, self._device
        if self._segmented or isinstance(adapter, Device) or not isinstance(program, Program):
            return False
        data, on_host = self._by_place(given)
        self._check_shapes(_shapes(data), on_host)
        return repays_tensor_cores(program, _shapes(data), on_host, adapter)

    def _by_place(self, given: list[PortData]) -> tuple[dict[str, Data], dict[str, Array]]:
        """The inputs that the device reads, and those that the host does."""
        pairs = list(zip(self.inputs, cast("list[Data]", given), strict=True))
        data = {port.name: item for port, item in pairs if not port.on_host}
        return data, {port.name: np.array(item, port.dtype) for port, item in pairs if port.on_host}

    def _run_whole(
        self,
        executor: Executor,
        given: list[PortData],
        run: Callable[[CompiledGraph, dict[Value, Data]], Result],
    ) -> Result | None:
        """Run the network as one graph, or give None if it turns out to take several."""
        if self._segmented:
            return None
        data, on_host = self._by_place(given)
        signatures = map(signature, cast("list[Data]", given))
        key = *signatures, *(array.tobytes() for array in on_host.values())
        try:
            return executor.execute(key, lambda: self._graph(_shapes(data), on_host), data, run)
        except DataDependentError:
            self._segmented = True
            return None

    @property
    def _program(self) -> Program:
        if not isinstance(self._build, Program):
            raise DataDependentError(f"{self._name} has sizes or branches that depend on its data")
        return self._build

    def _graph(self, shapes: Mapping[str, Shape], values: Mapping[str, Array]) -> Graph:
        self._check_shapes(shapes, values)
        return self._build(shapes, values)

    def _check_shapes(self, shapes: Mapping[str, Shape], values: Mapping[str, Array]) -> None:
        for port in self.inputs:
            if port.sequence or (port.on_host and port.name not in values):
                raise ValueError(f"the shapes depend on the values of input {port.name!r}")
            check_shape(port, values[port.name].shape if port.on_host else shapes[port.name])


def _shapes(data: Mapping[str, Data]) -> dict[str, Shape]:
    return {name: item.shape for name, item in data.items()}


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
    return lambda *_: progress(next(done), total)
