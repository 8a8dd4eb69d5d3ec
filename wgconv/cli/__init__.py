"""The command line. Exit status: 0, 1 for bad input, 2 for bad usage."""

import sys
from typing import Annotated

import typer

import wgconv
from wgconv.cli import devices, run, translate
from wgconv.cli.terminal import report

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(translate.translate)
app.command()(run.run)
app.command()(devices.devices)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"wgconv {wgconv.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Translate Vulkan GLSL compute shaders to WGSL, and run networks on any GPU."""


def main() -> None:
    """Run a command, and end on a message and not a traceback where its input is at fault."""
    try:
        app(prog_name="wgconv")
    except (wgconv.Error, OSError, ValueError, MemoryError) as error:
        report(error)
        sys.exit(1)
