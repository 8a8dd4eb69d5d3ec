"""The steps of a program: what a model's reader makes of each node of its file."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wgconv.builder.padded import Padded, Sizes
from wgconv.ir import Value
from wgconv.text import printable

Item = Value | tuple[Value, ...]
"""A tensor, or a sequence of them."""

Traced = Item | Padded | Sizes
"""What a name stands for while a graph is built."""


@dataclass(frozen=True, eq=False)
class Step:
    """A node or a layer, which adds to a graph once the shapes of its inputs are known."""

    type: str
    name: str
    label: str
    """How messages refer to it."""

    inputs: tuple[str, ...]
    """Names of values. An optional input that is left out has the empty name, and comes as None."""

    outputs: tuple[str, ...]
    apply: Callable[..., Any]
    """From the builder and the inputs to a Value, or to a list with an item for each output."""

    deciders: tuple[str, ...] = ()
    """The inputs that it needs as constants, since they decide sizes, axes or a branch."""

    inner: tuple[Step, ...] = ()
    """The steps of its branches or its body."""

    problems: tuple[str, ...] = ()
    """Why it cannot run, whatever its inputs are."""

    apply_padded: Callable[..., Any] | None = None
    """As `apply`, where an input is Padded or Sizes. It gives None if it needs that exact."""

    most_capacity: float = math.inf
    """Past this, padding costs it so much that it waits for a capacity that fits the count."""

    @cached_property
    def needs(self) -> frozenset[str]:
        """The names of the inputs that are not left out."""
        return frozenset(filter(None, self.inputs))

    @property
    def summary(self) -> str:
        flow = f"{', '.join(filter(None, self.inputs))} -> {', '.join(filter(None, self.outputs))}"
        return printable(f"{self.type} {self.name}: {flow}")


class Branch(Step):
    """A step whose `apply` takes its one decider, as a bool, and gives the steps to replace it."""


class Block(Step):
    """A step that stands for its `inner` ones, which replace it if its `apply` gives None."""


class HostStep(Step):
    """A step whose results' sizes depend on data. Its `apply` takes and gives NumPy arrays."""


class EagerStep(Step):
    """A step that runs between graphs. Its `apply` takes the interpreter, then the inputs' data."""


def walk(steps: Iterable[Step]) -> Iterator[Step]:
    """The steps, each followed by those inside it."""
    for step in steps:
        yield step
        yield from walk(step.inner)
