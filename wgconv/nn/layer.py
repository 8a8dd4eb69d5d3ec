"""What all layers share, and the layer that chains others."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypedDict, Unpack

from wgconv.builder import Builder
from wgconv.execution.custom import CustomOperator, call_custom
from wgconv.execution.network import Build, Network, Port
from wgconv.execution.program import Program
from wgconv.execution.steps import EagerStep, Step
from wgconv.ir import Array, Graph, Op, Shape, Value
from wgconv.nn.pickling import pickled, recording_arguments
from wgconv.runtime import DeviceLike

Apply = Callable[[Builder, Value], Value]
"""Adds a layer's nodes to a graph. It holds no reference to the layer, so that a layer's device
memory is freed as soon as the layer is dropped."""


class LayerOptions(TypedDict, total=False):
    """How a layer runs when it is called. Inside a Sequential, the outermost one's options hold."""

    precision: str
    device: DeviceLike
    memory_budget: int | str | None
    autotune: bool


class Layer(Network):
    """A network with one input and one output. A pickle holds its constructor's arguments."""

    _custom: CustomOperator | None = None
    """What runs in place of `apply`, between the graphs of the layers around it."""

    def __init_subclass__(cls) -> None:
        if "__init__" in vars(cls):
            cls.__init__ = recording_arguments(cls.__init__)  # type: ignore[method-assign]

    def __init__(
        self,
        apply: Apply | Op,
        shown: Mapping[str, object],
        options: LayerOptions,
        parts: Sequence[Layer] | None = None,
    ) -> None:
        name = type(self).__name__
        if unknown := [key for key in options if key not in LayerOptions.__annotations__]:
            raise TypeError(f"{name}() got an unexpected keyword argument {unknown[0]!r}")
        self._apply = _adding(apply) if isinstance(apply, Op) else apply
        self._summary = f"{name}({', '.join(f'{key}={item}' for key, item in shown.items())})"
        parts = parts or [self]
        lines = [f"{i}: {part._summary}" for i, part in enumerate(parts)]
        has_custom = any(part._custom is not None for part in parts)
        build = _program(name, parts) if has_custom else _one_graph(self._apply)
        super().__init__([Port("input")], [Port("output")], lines, build, name=name, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled(self)

    def __repr__(self) -> str:
        return self._summary


class Sequential(Layer):
    """Layers applied in turn. They are fused, and what lies between them stays on the device."""

    def __init__(self, *layers: Layer, **options: Unpack[LayerOptions]) -> None:
        for i, layer in enumerate(layers):
            if not isinstance(layer, Layer):
                hint = "; nn.Custom makes one of a function of tensors" * callable(layer)
                raise TypeError(f"expected a wgconv.nn layer at position {i}, got {layer!r}{hint}")
        self._children, self._options = layers, options
        self._flat: list[Layer] = [
            part
            for layer in layers
            for part in (layer._flat if isinstance(layer, Sequential) else [layer])
        ]
        super().__init__(_chain(self._flat), {}, options, self._flat)

    def __len__(self) -> int:
        return len(self._children)

    def __iter__(self) -> Iterator[Layer]:
        return iter(self._children)

    def __getitem__(self, index: int | slice) -> Layer:
        if isinstance(index, slice):
            return Sequential(*self._children[index], **self._options)
        return self._children[index]

    __repr__ = Network.__repr__


class Custom(Layer):
    """A function of your own from one device tensor to another, such as a call of a `Kernel`."""

    def __init__(self, function: CustomOperator, **options: Unpack[LayerOptions]) -> None:
        if not callable(function):
            raise TypeError(f"expected a function of a tensor, got {function!r}")
        self._custom = function
        shown = {"function": getattr(function, "__name__", type(function).__name__)}
        super().__init__(lambda g, x: x, shown, options)


def _one_graph(apply: Apply) -> Build:
    def build(shapes: Mapping[str, Shape], values: Mapping[str, Array]) -> Graph:
        graph = Graph({"input": Value(shapes["input"])})
        graph.outputs["output"] = apply(Builder(graph), graph.inputs["input"])
        return graph

    return build


def _program(name: str, layers: Sequence[Layer]) -> Program:
    names = ["input", *map(str, range(len(layers) - 1)), "output"]
    steps = []
    for i, layer in enumerate(layers):
        kind, label, outputs = type(layer).__name__, f"layer {i}, {layer!r}", (names[i + 1],)
        fields = kind, f"{i}: {kind}", label, (names[i],), outputs
        if layer._custom is None:
            steps.append(Step(*fields, layer._apply))
        else:
            steps.append(EagerStep(*fields, partial(call_custom, layer._custom, label, outputs)))
    return Program(name, [Port("input")], [Port("output")], steps)


def _adding(op: Op) -> Apply:
    return lambda g, x: g.add(op, x)


def _chain(layers: Sequence[Layer]) -> Apply:
    def apply(g: Builder, x: Value) -> Value:
        for i, layer in enumerate(layers):
            g.name = f"{i}: {type(layer).__name__}"
            try:
                x = layer._apply(g, x)
            except ValueError as error:
                raise ValueError(f"layer {i}, {layer!r}: {error}") from None
        return x

    return apply
