"""The callable that layers, Sequential and loaded models share."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from wgconv.execution import kernels
from wgconv.execution.deferred import Deferred
from wgconv.execution.executor import Data, Executor, Watch, copied
from wgconv.execution.link import Link
from wgconv.execution.ports import Dims, Port, accept, check_shape, in_order, places
from wgconv.execution.profile import LayerTime, Profile
from wgconv.execution.tuning import Tuner
from wgconv.ir.constants import Array, Shape
from wgconv.ir.graph import Graph, Value
from wgconv.ir.op import Layout
from wgconv.planning.compiled import CompiledGraph, prepare
from wgconv.planning.config import LoweringConfig
from wgconv.runtime import Device, Tensor, counts, default_device, overlap, tensor
from wgconv.text import printable

__all__ = ["Build", "Dims", "LayerTime", "Network", "Port", "Progress"]

Build = Callable[[Mapping[str, Shape], Mapping[str, Array]], Graph]
"""Makes the graph from the shapes of the ordinary inputs and the values of those on the host."""

Progress = Callable[[int, int], None]
"""Told how many tiles are done, and how many there are."""

PRECISIONS = ("fp32", "fp16")

_MOST_DEVICES = 4


class Network:
    """A function of arrays or tensors, fused and planned once for each shape of its inputs.

    precision      "fp16" stores weights and values as float16; sums are float32 either way
    device         by default that of the tensors in a call, else the default device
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
        self._one_to_one = len(inputs) == len(outputs) == 1 and not inputs[0].on_host
        self._executors: dict[Device, Executor] = {}
        self._lock = threading.Lock()

    @property
    def precision(self) -> str:
        return self._precision

    def __call__(
        self, /, *args: Any, out: Any = None, progress: Progress | None = None, **named: Any
    ) -> Any:
        """Arrays in give float32 arrays out, and tensors give tensors; several come as a dict.

        Inputs go by position, by name or in one dict. `out` is an array or a tensor to fill, or a
        dict of them. `progress(done, total)` is called before the first tile and after each.
        """
        if self._one_to_one and len(args) == 1 and not named and progress is None:
            on_device = isinstance(args[0], Tensor) and (out is None or isinstance(out, Tensor))
            if on_device and (linked := self._linked(args[0], out)) is not None:
                return linked
        if progress is not None and not callable(progress):
            raise TypeError(f"expected a function of (done, total) for progress, got {progress!r}")
        given, targets = self._accept(args, named), places(self.outputs, out)
        tensors = [item for item in (*given, *targets.values()) if isinstance(item, Tensor)]
        executor = self._executor(tensors)
        with executor.lock:
            job = self._job(executor, given)
            data = self._data(job, given)
            for name, target in targets.items():
                value = job.graph.outputs[name]
                if target.shape != value.shape:
                    raise ValueError(f"expected out of shape {value.shape}, got {target.shape}")
                if isinstance(target, Tensor) == bool(tensors) and not _overlaps(target, data):
                    data[value] = target
            watch = None if progress is None else _counter(job, progress)
            executor.run(job, data, bool(tensors), watch)
        results = {}
        for name, value in job.graph.outputs.items():
            result = data[value] if value.weight is None else _constant(value.weight.array())
            if name in targets:
                result = copied(result, targets[name])
            elif tensors and value.weight is not None and result.dtype == np.float32:
                result = tensor(result, executor.device)
            results[name] = result
        return results if len(results) != 1 else result

    def profile(self, /, *args: Any, **named: Any) -> list[LayerTime]:
        """Run once, and give the device's time in each layer that is left after fusion."""
        given = self._accept(args, named)
        executor = self._executor([item for item in given if isinstance(item, Tensor)])
        with executor.lock:
            job = self._job(executor, given)
            profile = Profile(job)
            executor.run(job, self._data(job, given), False, profile.add_tile)
        return profile.rows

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

    def _accept(self, args: Sequence[Any], named: Mapping[str, Any]) -> list[Data]:
        pairs = zip(self.inputs, in_order(self.inputs, args, named), strict=True)
        return [accept(port, item) for port, item in pairs]

    def _executor(self, tensors: Sequence[Tensor]) -> Executor:
        device = self._device or (tensors[0].device if tensors else default_device())
        if any(item.device is not device for item in tensors):
            raise ValueError(
                f"expected the input and out tensors on the device that {self._name} runs on "
                f"({device.name}), got a tensor of another device"
            )
        with self._lock:
            if device not in self._executors:
                if len(self._executors) == _MOST_DEVICES:
                    del self._executors[next(iter(self._executors))]
                self._executors[device] = Executor(device, self._budget)
            return self._executors[device]

    def _job(self, executor: Executor, given: list[Data]) -> CompiledGraph:
        key = tuple(map(_signature, self.inputs, given))
        return executor.prepared(key, lambda: self._prepare(executor.device, given))

    def _prepare(self, device: Device, given: list[Data]) -> CompiledGraph:
        pairs = list(zip(self.inputs, given, strict=True))
        shapes = {port.name: item.shape for port, item in pairs if not port.on_host}
        values = {port.name: np.array(item) for port, item in pairs if port.on_host}
        graph = self._graph(shapes, values)
        halves = [graph.inputs[port.name] for port, item in pairs if _is_half_tensor(item)]
        forms = dict.fromkeys(halves, (Layout.ROW_MAJOR, True))
        return prepare(graph, replace(self._room(device), forms=forms))

    def _linked(self, x: Tensor, out: Tensor | None) -> Tensor | None:
        """The result by the short way, or None where the call is unusual in any way."""
        executor = self._executors.get(x.device) or self._executor([x])
        source = packed if isinstance(x, Deferred) and (packed := x._packed) is not None else x
        if out is not None and (out is x or out.device is not x.device or overlap(out, source)):
            return None

        def make() -> Link:
            (port,) = self.inputs
            graph = self._graph({port.name: accept(port, x).shape}, {})
            form = Layout.ROW_MAJOR if source is x else Layout.NHWC4, _is_half_tensor(source)
            return Link(graph, self._room(x.device), form, out is None, x.device)

        with executor.lock:
            link = executor.prepared((x.shape, source.dtype, source is x, out is None), make)
            fits = out is None or (out.shape == link.shape and out.dtype == np.float32)
            if link.schedules and fits:
                return link.run(executor.plans, source, out)
        return None

    def _room(self, device: Device) -> LoweringConfig:
        half, tuner = self._precision == "fp16", Tuner(device) if self._autotune else None
        return LoweringConfig(kernels.target(device, half), half, budget=self._budget, tuner=tuner)

    def _graph(self, shapes: Mapping[str, Shape], values: Mapping[str, Array]) -> Graph:
        for port in self.inputs:
            if port.on_host and port.name not in values:
                raise ValueError(f"the shapes depend on the values of input {port.name!r}")
            check_shape(port, values[port.name].shape if port.on_host else shapes[port.name])
        return self._build(shapes, values)

    def _data(self, job: CompiledGraph, given: list[Data]) -> dict[Value, Data]:
        pairs = zip(self.inputs, given, strict=True)
        return {job.graph.inputs[port.name]: item for port, item in pairs if not port.on_host}


def _is_half_tensor(item: Data) -> bool:
    return isinstance(item, Tensor) and item.dtype == np.float16


def _signature(port: Port, item: Data) -> Hashable:
    """All that a job depends on in one input."""
    if port.on_host:
        return item.shape, item.dtype, np.asarray(item).tobytes()
    return item.shape, _is_half_tensor(item)


def _overlaps(target: Data, data: Mapping[Value, Data]) -> bool:
    """Whether writing a result straight to `target` could spoil what is still to be read."""
    if isinstance(target, Tensor):
        return any(isinstance(item, Tensor) and overlap(target, item) for item in data.values())
    return any(np.may_share_memory(target, item) for item in data.values())


def _constant(array: Array) -> Array:
    return np.array(array, np.float32 if array.dtype.kind == "f" else None)


def _counter(job: CompiledGraph, progress: Progress) -> Watch:
    total, done = sum(len(batch.tiles) for batch in job.batches), itertools.count(1)
    progress(0, total)
    return lambda batch, plan: progress(next(done), total)
