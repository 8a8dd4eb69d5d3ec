"""The settings of `wgconv run`, and how they are read from the command line."""

from __future__ import annotations

import math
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


def parse_scale(scale: str, std: str | None) -> tuple[float, ...]:
    """The factors that `--scale` and `--std` give together."""
    factors, divisors = parse_numbers(scale, "--scale"), parse_numbers(std or "1", "--std")
    for option, numbers in (("--scale", factors), ("--std", divisors)):
        if 0 in numbers:
            raise typer.BadParameter("it must not be 0", param_hint=option)
    if std is None:
        return factors
    if factors != (1,):
        raise typer.BadParameter("give it or --scale, which is 1/std", param_hint="--std")
    return tuple(1 / divisor for divisor in divisors)


def parse_numbers(text: str, option: str) -> tuple[float, ...]:
    try:
        numbers = tuple(float(item) for item in text.split(","))
    except ValueError:
        numbers = ()
    if len(numbers) not in (1, 3, 4) or not all(map(math.isfinite, numbers)):
        message = f"expected a number, or one for each channel, and got {text!r}"
        raise typer.BadParameter(message, param_hint=option)
    return numbers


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
