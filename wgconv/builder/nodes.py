"""Adding nodes to a graph, folded where all is constant."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from wgconv.builder.folding import fold_op
from wgconv.ir import (
    Graph,
    Op,
    UnsupportedError,
    Value,
)
from wgconv.ops.iterator import MAX_RANK

Result = TypeVar("Result")


class NodeBuilder:
    """Adds nodes to a graph. What is computed from constants alone becomes a constant."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.name = ""
        """The name that the next nodes get: that of the layer being read."""

        self._results: dict[Hashable, Any] = {}

    def add_all(self, op: Op, *inputs: Value) -> tuple[Value, ...]:
        """The results of an operator that may have several."""
        for value in inputs:
            if len(value.shape) > MAX_RANK:
                raise UnsupportedError(
                    f"tensors of rank {len(value.shape)} are not supported, only up to {MAX_RANK}"
                )
        return fold_op(op, inputs) or self.graph.add_node(op, *inputs, name=self.name).outputs

    def add(self, op: Op, *inputs: Value) -> Value:
        (result,) = self.add_all(op, *inputs)
        return result

    def once(self, function: Callable[..., Result], *arguments: Hashable) -> Result:
        """`function(self, *arguments)`, with the very same result whenever it is asked for."""
        key = function, *arguments
        if key not in self._results:
            self._results[key] = function(self, *arguments)
        result: Result = self._results[key]
        return result


def axis_of(x: Value, axis: int) -> int:
    """The axis counted from the front."""
    if not -len(x.shape) <= axis < len(x.shape):
        raise ValueError(f"there is no axis {axis} in the shape {x.shape}")
    return axis % len(x.shape)


def scalar(value: Value, rank: int) -> float | None:
    """The value's number, if it is a constant that broadcasts like one against this rank."""
    return value.scalar if len(value.shape) <= rank else None
