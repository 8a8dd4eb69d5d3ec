"""The table of MNN operators, and the conventions that they share.

A row reads a node's parameters and weights, once, and returns the function that adds the node to a
graph. That function is given the inputs listed as `deciders` as tuples of their numbers. MNN holds
booleans and 64-bit integers as int32, and so do the values here.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from wgconv.builder import Builder
from wgconv.execution.steps import Step, Traced
from wgconv.frontends.mnn.external import ExternalWeights
from wgconv.frontends.mnn.fields import Fields, choose
from wgconv.ir import FLOAT, INT32, DType, Shape, Value

Ints = tuple[int, ...]
Numbers = tuple[Any, ...]
Apply = Callable[..., Traced | Sequence[Traced]]
"""Takes the builder and the node's inputs."""

# What MNN computes each declared type in: floats and doubles, integers and booleans, and bytes.
ELEMENT_TYPES = {
    **dict.fromkeys((1, 2, 14, 19), FLOAT),
    **dict.fromkeys((3, 9, 10), INT32),
    **{4: np.dtype("uint8"), 6: np.dtype("int8")},
}


class Format(Enum):
    """What a tensor's axes mean. The shape of one in NC4HW4 is that of NCHW."""

    NCHW = 0
    NHWC = 1
    NC4HW4 = 2

    @staticmethod
    def of(code: int) -> Format:
        return choose(code, "the tensor format", list(Format))


@dataclass(frozen=True)
class Calibration:
    """The bytes that a calibrated model keeps a tensor in."""

    scale: float
    zero: float
    lowest: float
    highest: float


@dataclass
class FileNode:
    """An operator in the file. Its tensors go by their names."""

    code: int
    type: str
    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    parameters: Fields
    parameters_code: int
    """Which kind of table its parameters are, for the few operators that can have several."""
    default_format: Format
    external: ExternalWeights
    calibrations: Mapping[str, Calibration]
    """Of all its graph's tensors that have one."""
    description: Fields
    """Of its first output."""
    static_shape: Shape | None
    """That of its first output, in a static model."""
    format: Format = Format.NCHW
    """That of its data."""

    @property
    def label(self) -> str:
        return f"{self.type} operator {self.name!r}"

    def step(
        self,
        inputs: Iterable[str],
        outputs: Iterable[str],
        apply: Callable[..., Any],
        kind: Callable[..., Step] = Step,
        **fields: Any,
    ) -> Step:
        return kind(self.type, self.name, self.label, (*inputs,), (*outputs,), apply, **fields)


Row = Callable[[FileNode], Apply]


@dataclass(frozen=True)
class TableRow:
    name: str
    read: Row
    deciders: Container[int] = ()
    """The positions of the inputs that decide shapes, and are read back if they depend on data."""
    sequences: Container[int] = ()
    """Those of the inputs that are sequences of tensors."""
    fractions: Container[int] = ()
    """Those of the deciders that need not be whole numbers."""


OPERATORS: dict[int, TableRow] = {}
"""By the number of the operator's type."""


def operator(
    deciders: Container[int] = (),
    sequences: Container[int] = (),
    fractions: Container[int] = (),
    **codes: int,
) -> Callable[[Row], Row]:
    """Enter a row under each given name and number."""

    def enter(read: Row) -> Row:
        for name, code in codes.items():
            OPERATORS[code] = TableRow(name, read, deciders, sequences, fractions)
        return read

    return enter


def element_type(code: int) -> DType:
    return choose(code, "the element type", ELEMENT_TYPES)


def channels_first(g: Builder, x: Value) -> Value:
    rank = len(x.shape)
    return g.transpose(x, (0, rank - 1, *range(1, rank - 1))) if rank > 2 else x


def channels_last(g: Builder, x: Value) -> Value:
    rank = len(x.shape)
    return g.transpose(x, (0, *range(2, rank), 1)) if rank > 2 else x


def on_images(node: FileNode, g: Builder, x: Value, function: Callable[[Value], Value]) -> Value:
    """A function of NCHW on a tensor of any format. One of fewer axes has a width of 1."""
    rank, is_nhwc = len(x.shape), node.format is Format.NHWC
    x = channels_first(g, x) if is_nhwc else x
    y = function(g.reshape(x, x.shape + (1,) * (4 - rank)))
    y = g.reshape(y, y.shape[:rank])
    return channels_last(g, y) if is_nhwc else y
