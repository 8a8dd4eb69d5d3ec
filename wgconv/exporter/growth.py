"""How the tensors of a picture-to-picture network grow with the picture."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from wgconv.ir import Graph, Node, Shape, UnsupportedError, Value

Sides = tuple[int, int]
"""A height and a width."""

GraphAt = Callable[[Sides], Graph]
"""The optimised graph for a picture. Raises ValueError if the network does not take its size."""

FAR = 2048
"""Over this distance, a period that is nearly right drifts by a whole step."""

_PERIODS = (*range(1, 17), 20, 24, 28, 32, 48, 56, 64, 96, 128, 256)


class Stretch(NamedTuple):
    """The axis of a tensor that follows one side of the picture, and what a period adds to it."""

    axis: int
    step: int


@dataclass(frozen=True)
class Growth:
    """A picture that is longer by whole periods gives the same graph on longer tensors."""

    period: int
    stretches: list[tuple[Stretch, ...]]
    """For each of the graph's `computed` values, by height and then by width."""

    def of(self, graph: Graph) -> dict[Value, tuple[Stretch, ...]]:
        return dict(zip(computed(graph), self.stretches, strict=True))

    def longer(self, sides: Sides, periods: int) -> Sides:
        return sides[0] + periods * self.period, sides[1] + periods * self.period


def computed(graph: Graph) -> list[Value]:
    return [*graph.inputs.values(), *(value for node in graph.nodes for value in node.outputs)]


def untileable(node: Node, reason: str) -> UnsupportedError:
    return UnsupportedError(f"layer {node.name!r} ({type(node.op).__name__}) {reason}")


def find_growth(graph_at: GraphAt, sides: Sides) -> Growth:
    """Raises UnsupportedError unless every tensor has a height and a width that grow in step."""
    try:
        graph, (height, width) = graph_at(sides), sides
    except ValueError as error:
        raise UnsupportedError(str(error)) from None
    reason = "its layers differ from one size to another"
    for period in _PERIODS:
        try:
            pictures = (height + period, width), (height, width + period)
            taller, wider = (_shapes(graph_at(picture), graph) for picture in pictures)
            stretches = [
                (_stretch(graph, value, down), _stretch(graph, value, across))
                for value, down, across in zip(computed(graph), taller, wider, strict=True)
            ]
            growth = Growth(period, list(stretches))
            for periods in (2, FAR // period + 1):
                _check_steady(growth, graph, graph_at(growth.longer(sides, periods)), periods)
        except ValueError as error:
            # Most periods fail for not being the network's. Powers of two say most.
            reason = str(error) if period.bit_count() == 1 else reason
        else:
            return growth
    raise UnsupportedError(reason)


def _shapes(graph: Graph, like: Graph) -> list[Shape]:
    if [type(node.op) for node in graph.nodes] != [type(node.op) for node in like.nodes]:
        raise ValueError("its layers differ from one size to another")
    return [value.shape for value in computed(graph)]


def _stretch(graph: Graph, value: Value, grown: Shape) -> Stretch:
    sizes = enumerate(zip(value.shape, grown, strict=True))
    changes = [Stretch(axis, new - old) for axis, (old, new) in sizes if new != old]
    if len(changes) != 1 or changes[0].step < 0:
        raise _not_in_step(graph, value)
    return changes[0]


def _check_steady(growth: Growth, graph: Graph, larger: Graph, periods: int) -> None:
    shapes = _shapes(larger, graph)
    for (value, stretches), shape in zip(growth.of(graph).items(), shapes, strict=True):
        steps = dict(stretches)
        expected = tuple(n + periods * steps.get(axis, 0) for axis, n in enumerate(value.shape))
        if shape != expected or len(steps) != 2:
            raise _not_in_step(graph, value)


def _not_in_step(graph: Graph, value: Value) -> UnsupportedError:
    node = next(node for node in graph.nodes if value in node.outputs)
    return untileable(node, "gives a result that does not grow with the picture's height and width")
