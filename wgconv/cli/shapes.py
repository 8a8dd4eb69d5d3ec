"""Shapes as the command line takes and shows them."""

import re
from collections.abc import Mapping, Sequence

import typer


def parse_shape(text: str) -> tuple[str, tuple[int, ...]]:
    """The name, which may be empty, and the shape in a `--shape` such as x=1x3x224x224."""
    name, _, sizes = text.rpartition("=")
    if not re.fullmatch(r"[1-9]\d{0,9}([xX×,][1-9]\d{0,9})*", sizes):
        message = f"expected a shape such as x=1x3x224x224, and got {text!r}"
        raise typer.BadParameter(message, param_hint="--shape")
    return name, tuple(map(int, re.findall(r"\d+", sizes)))


def describe_shape(shape: Sequence[int | str | None], separator: str = "x") -> str:
    return separator.join("?" if size is None else str(size) for size in shape) or "scalar"


def describe_shapes(shapes: Mapping[str, Sequence[int]]) -> str:
    return ", ".join(f"{name} {describe_shape(shape)}" for name, shape in shapes.items())
