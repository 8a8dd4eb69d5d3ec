"""The options that say how a model takes pictures, which `run` and `export` share."""

import math
from functools import partial
from typing import Annotated, Any

import typer

picture_option: Any = partial(typer.Option, rich_help_panel="Pictures")

Mean = Annotated[
    str, picture_option(metavar="R,G,B", help="Subtracted from a picture's 0..1 values.")
]
Std = Annotated[str | None, picture_option(metavar="R,G,B", help="Divides them after that.")]
Scale = Annotated[str, picture_option(metavar="R,G,B", help="Or multiplies them: 1/std, or 255.")]
Bgr = Annotated[bool, picture_option("--bgr", help="The model takes blue first.")]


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
