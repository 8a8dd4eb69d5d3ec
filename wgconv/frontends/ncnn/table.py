"""The table of ncnn layers, and the conventions that they share.

A row reads a layer's parameters and weights, once, and returns the function that adds the layer to
a graph. ncnn's blobs have no batch axis; here each has one in front: (n, w), (n, h, w),
(n, c, h, w) or (n, c, d, h, w). So ncnn's first axis is always axis 1.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from wgconv.builder import Builder
from wgconv.frontends.ncnn.param import ParamLayer, Settings
from wgconv.frontends.ncnn.weights import Weights
from wgconv.ir import Array, Value

Apply = Callable[..., Value | Sequence[Value]]
"""Takes the builder and the layer's input blobs."""

Row = Callable[[ParamLayer, Weights], Apply]
Cut = Callable[..., Sequence[Array]]
Choice = TypeVar("Choice")


@dataclass(frozen=True)
class LayerType:
    """One row of the table."""

    read: Row
    most_outputs: float
    then_on_host: Cut | None
    """Cuts the results to a size that depends on its data."""


LAYERS: dict[str, LayerType] = {}
LETTERS = {2: "w", 3: "hw", 4: "chw", 5: "cdhw"}
"""ncnn's names for the axes after the batch, by rank."""


def layer(*types: str, outputs: float = 1, then_on_host: Cut | None = None) -> Callable[[Row], Row]:
    def enter(row: Row) -> Row:
        LAYERS.update(dict.fromkeys(types, LayerType(row, outputs, then_on_host)))
        return row

    return enter


def choose(
    p: Settings,
    key: int,
    what: str,
    choices: Mapping[int, Choice] | Sequence[Choice],
    default: int = 0,
) -> Choice:
    """What a parameter selects."""
    table = choices if isinstance(choices, Mapping) else dict(enumerate(choices))
    if (code := p.integer(key, default)) not in table:
        raise ValueError(f"{what} {code} (parameter {key}) is not supported")
    return table[code]


def blob_axis(x: Value, axis: int) -> int:
    """The axis of `x` that ncnn's number means."""
    dims = len(x.shape) - 1
    if not -dims <= axis < dims:
        raise ValueError(f"there is no axis {axis} in a blob of shape {x.shape[1:]}")
    return axis % dims + 1


def blob_axes(x: Value) -> dict[str, int]:
    if len(x.shape) not in LETTERS:
        raise ValueError(f"expected a batch of blobs with 1 to 4 axes, got the shape {x.shape}")
    return {letter: axis for axis, letter in enumerate(LETTERS[len(x.shape)], 1)}


def blob_sizes(x: Value) -> dict[str, int]:
    """The size for each of ncnn's letters; 1 for an axis that the blob lacks."""
    axes = {"n": 0} | blob_axes(x)
    return dict.fromkeys("whdc", 1) | {letter: x.shape[axis] for letter, axis in axes.items()}


def with_channels(g: Builder, x: Value, spatial_axes: int = 2) -> Value:
    """The blob as layers that work on channels see it: one of fewer axes is a single channel."""
    sizes = blob_sizes(x)
    letters = LETTERS[max(len(x.shape), spatial_axes + 2)]
    return g.reshape(x, [sizes[letter] for letter in "n" + letters])


def same_batch(g: Builder, blobs: Sequence[Value]) -> list[Value]:
    """A blob of the model's own is repeated for each item of the others' batch."""
    batch = next((blob.shape[0] for blob in blobs if blob.shape[0] != 1), 1)
    return [g.expand(blob, (batch, *blob.shape[1:])) for blob in blobs]


def fused_activation(p: Settings, key: int = 9) -> Callable[[Builder, Value], Value]:
    kinds = ("", "relu", "leaky_relu", "clip", "sigmoid", "mish", "hard_swish")
    kind, arguments = choose(p, key, "the activation", kinds), p.numbers(key + 1)
    needed = {"leaky_relu": 1, "clip": 2, "hard_swish": 2}.get(kind, 0)
    if len(arguments) < needed:
        raise ValueError(f"its {kind} needs {needed} numbers in parameter {key + 1}")
    return lambda g, x: g.apply(kind, x, *arguments[:needed]) if kind else x
