"""`wgconv run`: a model on arrays and pictures."""

import math
import re
from pathlib import Path
from typing import Annotated, Literal

import typer

_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}


def run(
    model: Annotated[
        Path, typer.Argument(help="An .onnx file, or an ncnn .param with its .bin beside it.")
    ],
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help=".npy files, pictures, or folders of them."),
    ],
    output: Annotated[
        str,
        typer.Option("--output", "-o", metavar="OUT", help="A picture, .npy, .npz, or a folder."),
    ],
    precision: Annotated[
        Literal["fp32", "fp16"], typer.Option(help="How tensors are stored on the device.")
    ] = "fp32",
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="TileRule of an adapter's name.")
    ] = None,
    mean: Annotated[
        str, typer.Option(metavar="R,G,B", help="Subtracted from a picture's 0..1 values.")
    ] = "0",
    scale: Annotated[
        str, typer.Option(metavar="R,G,B", help="Multiplies them after that: 1/std, or 255.")
    ] = "1",
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="Resize pictures to this first.")
    ] = None,
    bgr: Annotated[bool, typer.Option("--bgr", help="The model takes blue first.")] = False,
    memory_budget: Annotated[
        str | None, typer.Option(metavar="BYTES", help="Device memory to stay within, e.g. 2G.")
    ] = None,
    profile: Annotated[bool, typer.Option("--profile", help="Print each layer's time.")] = False,
) -> None:
    """Run an ONNX or ncnn model on arrays or pictures."""
    import wgconv
    from wgconv.cli.coding import Coding
    from wgconv.cli.jobs import plan_jobs
    from wgconv.cli.runner import run_jobs
    from wgconv.runtime import default_device

    coding = Coding(_numbers(mean, "--mean"), _numbers(scale, "--scale"), _size(size), bgr)
    if 0 in coding.scale:
        raise typer.BadParameter("it must not be 0", param_hint="--scale")
    if not output:
        raise typer.BadParameter("it must not be empty", param_hint="-o")
    network = wgconv.load(
        model,
        precision=precision,
        device=wgconv.Device(device) if device else None,
        memory_budget=_bytes(memory_budget),
    )
    jobs = plan_jobs(network, inputs, output)
    if not device:
        default_device()  # The lack of one is not the fault of each file in turn.
    if not run_jobs(network, jobs, coding, profile=profile):
        raise typer.Exit(1)


def _numbers(text: str, option: str) -> tuple[float, ...]:
    try:
        numbers = tuple(float(item) for item in text.split(","))
    except ValueError:
        numbers = ()
    if len(numbers) not in (1, 3, 4) or not all(map(math.isfinite, numbers)):
        message = f"expected a number, or one for each channel, and got {text!r}"
        raise typer.BadParameter(message, param_hint=option)
    return numbers


def _size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"([1-9]\d{0,4})(?:[xX,]([1-9]\d{0,4}))?", text)
    if not match:
        message = f"expected a size such as 640x480 or 224, and got {text!r}"
        raise typer.BadParameter(message, param_hint="--size")
    return int(match[1]), int(match[2] or match[1])


def _bytes(text: str | None) -> int | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmg]?)(?:i?b)?", text.lower())
    amount = int(float(match[1]) * _UNITS[match[2]]) if match else 0
    if not amount:
        message = f"expected an amount such as 512M or 2G, and got {text!r}"
        raise typer.BadParameter(message, param_hint="--memory-budget")
    return amount
