"""`wgconv export`: its options, and what it reports."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from wgconv.cli.picture_options import (
    Bgr,
    Mean,
    Scale,
    Std,
    parse_numbers,
    parse_scale,
    picture_option,
)
from wgconv.cli.shapes import parse_shape
from wgconv.cli.terminal import printable

Shape = tuple[int, ...]


def export(
    model: Annotated[Path, typer.Argument(help="A model's file, as for `wgconv run`.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the files go.")
    ],
    shape: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]1x3x224x224",
            help="An input's shape, or without a name that of every open one. Repeat it for more.",
        ),
    ] = None,
    tiled: Annotated[
        bool, typer.Option("--tiled", help="Take pictures of any size, in tiles of the shape.")
    ] = False,
    precision: Annotated[
        Literal["fp32", "fp16"], typer.Option(help="fp16 halves the weights.")
    ] = "fp32",
    outputs: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Stop at this value of the model. Repeat it for more."),
    ] = None,
    mean: Mean = "0",
    std: Std = None,
    scale: Scale = "1",
    bgr: Bgr = False,
    labels: Annotated[
        Path | None, picture_option(metavar="FILE", help="Names of classes: one a line, or JSON.")
    ] = None,
) -> None:
    """Write a model for the browser, with its player and a page. It needs no GPU."""
    import wgconv
    from wgconv.cli.run.classes import read_labels

    manifest = wgconv.export(
        model,
        output,
        _shape_sets(shape or []),
        tiled=tiled,
        precision=precision,
        outputs=outputs,
        mean=parse_numbers(mean, "--mean"),
        std=[1 / factor for factor in parse_scale(scale, std)],
        bgr=bgr,
        labels=read_labels(labels) if labels else None,
    )
    weights = sum(file["size"] for file in json.loads(manifest.read_bytes())["weights"])
    print(printable(f"{manifest}: {weights / 1e6:.1f} MB of weights"))
    print(printable(f"To try it: python -m http.server --bind localhost --directory {output}"))


def _shape_sets(texts: list[str]) -> list[Shape | dict[str, Shape]]:
    """The first shapes of all names make one set, the second ones the next. One serves in all."""
    by_name: dict[str, list[Shape]] = {}
    for name, shape in map(parse_shape, texts):
        by_name.setdefault(name, []).append(shape)
    count = max(map(len, by_name.values()), default=0)
    if "" in by_name and len(by_name) > 1:
        raise typer.BadParameter("name the input in all of them or in none", param_hint="--shape")
    if any(len(shapes) not in (1, count) for shapes in by_name.values()):
        raise typer.BadParameter(f"give each input one shape, or {count}", param_hint="--shape")
    if "" in by_name:
        return list(by_name[""])
    return [{name: each[n % len(each)] for name, each in by_name.items()} for n in range(count)]
