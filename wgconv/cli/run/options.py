"""The settings of `wgconv run`, and how they are read from the command line."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from wgconv.cli.pictures.frames import Size
    from wgconv.cli.run.preprocessing import Preprocessing


@dataclass(frozen=True)
class RunOptions:
    """What is done with each file. The fields are the options of the same names."""

    preprocessing: Preprocessing
    size: Size | None = None
    crop: bool = False
    white: float | None = None
    top: int | None = None
    """How many classes are reported; None where the model is not run as a classifier."""

    labels: tuple[str, ...] | None = None
    mask: bool = False
    codec: str | None = None
    quality: float | None = None
    profile: bool = False


def parse_size(text: str | None) -> Size | None:
    if text is None:
        return None
    match = re.fullmatch(r"([1-9]\d{0,4})(?:[xX×,]([1-9]\d{0,4}))?", text)
    if not match:
        message = f"expected a size such as 640x480 or 224, and got {text!r}"
        raise typer.BadParameter(message, param_hint="--size")
    return int(match[1]), int(match[2] or match[1])


def parse_budget(text: str | None) -> int | None:
    from wgconv.execution.budget import parse_bytes

    try:
        return None if text is None else parse_bytes(text)
    except ValueError:
        message = f"expected an amount such as 512M or 2G, and got {text!r}"
        raise typer.BadParameter(message, param_hint="--memory-budget") from None
