"""The table of ncnn layers, and the conventions that they share.

A row reads a layer's parameters and weights, once, and returns the function that adds the layer to
a graph. ncnn's blobs have no batch axis; here each has one in front: (n, w), (n, h, w),
(n, c, h, w) or (n, c, d, h, w). So ncnn's first axis is always axis 1.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from wgconv.builder import Builder
from wgconv.frontends.ncnn.param import Layer, Settings
from wgconv.frontends.ncnn.weights import Weights
from wgconv.ir import Value

Apply = Callable[..., Value | Sequence[Value]]
"""Takes the builder and the layer's input blobs."""

Row = Callable[[Layer, Weights], Apply]
Choice = TypeVar("Choice")

LAYERS: dict[str, Row] = {}
MOST_OUTPUTS: dict[str, float] = {}
LETTERS = {2: "w", 3: "hw", 4: "chw", 5: "cdhw"}
"""ncnn's names for the axes after the batch, by rank."""


def layer(*types: str, outputs: float = 1) -> Callable[[Row], Row]:
    def enter(row: Row) -> Row:
        LAYERS.update(dict.fromkeys(types, row))
        MOST_OUTPUTS.update(dict.fromkeys(types, outputs))
        return row

    return enter


def choose(
    p: Settings, key: int, what: str, choices: Mapping[int, Choice] | Sequence[Choice]
) -> Choice:
    """What a parameter that defaults to 0 selects."""
    table = choices if isinstance(choices, Mapping) else dict(enumerate(choices))
    if p.integer(key) not in table:
        raise ValueError(f"{what} {p.integer(key)} (parameter {key}) is not supported")
    return table[p.integer(key)]


def forbid(p: Settings, features: Mapping[int, str]) -> None:
    """Refuse parameters that switch on something unsupported."""
    found = [f"{what} (parameter {key})" for key, what in features.items() if p.integer(key)]
    if found:
        raise ValueError(f"{' and '.join(found)} is not supported")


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


def fused_activation(p: Settings) -> Callable[[Builder, Value], Value]:
    kinds = ("", "relu", "leaky_relu", "clip", "sigmoid", "mish", "hard_swish")
    kind, arguments = choose(p, 9, "the activation", kinds), p.numbers(10)
    needed = {"leaky_relu": 1, "clip": 2, "hard_swish": 2}.get(kind, 0)
    if len(arguments) < needed:
        raise ValueError(f"its {kind} needs {needed} numbers in parameter 10")
    return lambda g, x: g.apply(kind, x, *arguments[:needed]) if kind else x
