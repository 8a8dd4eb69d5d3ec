"""The callable that layers, Sequential and loaded models share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wgconv.graph.ir import Graph
from wgconv.ops.weight import Array, Shape

Dims = tuple[int | str | None, ...]
"""A declared shape. A name or None stands for a size that each call may choose."""


@dataclass(frozen=True)
class Port:
    """An input or an output of a network, as far as it is known before a call."""

    name: str
    shape: Dims | None = None
    """None where even the rank is open."""

    on_host: bool = False
    """An input whose values decide the graph (sizes, axes): each new value is a new plan."""


@dataclass(frozen=True)
class LayerTime:
    """One row of a profile."""

    name: str
    operator: str
    shape: Shape
    milliseconds: float
    flops: float


Build = Callable[[Mapping[str, Shape], Mapping[str, Array]], Graph]
"""Makes the graph from the shapes of the ordinary inputs and the values of those on the host."""

Progress = Callable[[int, int], None]
"""Told how many tiles are done, and how many there are."""


class Network:
    def __init__(
        self,
        inputs: Sequence[Port],
        outputs: Sequence[Port],
        layers: Sequence[str],
        build: Build,
        *,
        name: str = "Network",
        precision: str = "fp32",
        device: Any = None,
        memory_budget: int | None = None,
        autotune: bool = False,
    ) -> None:
        self.inputs = tuple(inputs)
        self.outputs = tuple(outputs)

    def __call__(
        self, /, *args: Any, out: Any = None, progress: Progress | None = None, **named: Any
    ) -> Any:
        raise NotImplementedError

    def profile(self, /, *args: Any, **named: Any) -> list[LayerTime]:
        raise NotImplementedError
