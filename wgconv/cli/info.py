"""`wgconv info`: what a model takes, gives and costs, and what of it would be refused."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wgconv.cli.shapes import describe_shape, parse_shape
from wgconv.text import printable

if TYPE_CHECKING:
    from wgconv.execution.ports import Port
    from wgconv.frontends.census import Census
    from wgconv.ir import Shape

_LONGEST_TEXT = 70
"""Metadata may hold a whole vocabulary."""


def info(
    model: Annotated[Path, typer.Argument(help="An .onnx, ncnn .param or .mnn file.")],
    shapes: Annotated[
        list[str] | None,
        typer.Option(
            "--shape", metavar="NAME=1x3x224x224", help="The shape at which an input is counted."
        ),
    ] = None,
) -> None:
    """Show a model's ports, operators, weights and arithmetic, and what would be refused."""
    from wgconv.execution.steps import walk
    from wgconv.frontends import read
    from wgconv.frontends.census import take_census, usual_shapes
    from wgconv.frontends.files import describe

    imported = read(model)
    counted = usual_shapes(imported.inputs) | _given_shapes(shapes or [], imported.inputs)
    census = take_census(imported, counted)
    operators = Counter(step.type for step in walk(imported.steps))
    texts = {**imported.description, **imported.metadata}
    sections: dict[str, Sequence[Sequence[str]]] = {
        "inputs": _port_rows(imported.inputs, counted),
        "outputs": _port_rows(imported.outputs, census.outputs),
        "metadata": [(key, _shortened(str(text))) for key, text in texts.items() if text],
        "operators": [(name, f"{count:5,}") for name, count in operators.most_common()],
        "weights": [(f"{n:,}", dtype) for dtype, n in census.weights.most_common()] or [("none",)],
        "arithmetic": [(line,) for line in _arithmetic(census)],
        "refused": [(line,) for line in describe(imported.problems) or ["nothing"]],
    }
    print(printable(str(model)))
    for title, rows in sections.items():
        if rows:
            print(title, *_aligned(rows), sep="\n  ")


def _given_shapes(texts: Sequence[str], inputs: Sequence[Port]) -> dict[str, Shape]:
    from wgconv.execution.ports import check_shape

    ports, given = {port.name: port for port in inputs}, {}
    for name, shape in map(parse_shape, texts):
        if not name and len(ports) == 1:
            [name] = ports
        if name not in ports:
            message = f"name one of the inputs {', '.join(map(repr, ports))}"
            raise typer.BadParameter(message, param_hint="--shape")
        check_shape(ports[name], shape)
        given[name] = shape
    return given


def _port_rows(ports: Sequence[Port], counted: Mapping[str, Shape]) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for port in ports:
        declared = "any shape" if port.shape is None else describe_shape(port.shape, " x ")
        declared = f"sequence of {declared}" if port.sequence else declared
        shape = counted.get(port.name)
        remark = "" if shape in (None, port.shape) else f"here {describe_shape(shape or ())}"
        rows.append((port.name, port.dtype.name, declared, remark))
    return rows


def _arithmetic(census: Census) -> list[str]:
    from wgconv.frontends.files import describe

    count = census.multiply_adds
    unit, word = (1e9, "billion") if count >= 1e9 else (1e6, "million")
    amount = f"{count / unit:,.2f} {word}" if count >= unit else f"{count:,}"
    line = f"{amount} multiply-adds in convolutions and matrix products"
    if not census.is_complete:
        line = f"at least {line}; not every layer can be counted"
    misfits = [f"at these shapes, which --shape sets: {text}" for text in describe(census.misfits)]
    return [line, *misfits]


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_TEXT else f"{line[:_LONGEST_TEXT]}..."


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
