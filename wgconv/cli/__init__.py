"""The command line. Exit status: 0, 1 for bad input, 2 for bad usage."""

import io
import signal
import sys
import warnings
from typing import Annotated

import typer

import wgconv
from wgconv.cli.devices import devices as devices_command
from wgconv.cli.export import export as export_command
from wgconv.cli.info import info as info_command
from wgconv.cli.run.command import run as run_command
from wgconv.cli.terminal import INPUT_ERRORS, note, report
from wgconv.cli.translate.command import translate as translate_command

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(translate_command)
app.command()(info_command)
app.command()(run_command)
app.command()(export_command)
app.command()(devices_command)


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
    if isinstance(sys.stdout, io.TextIOWrapper):  # No name may stop a run by being unprintable.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Unwinding removes the part of an output that has been written.
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(str(message))
            app(prog_name="wgconv")
    except INPUT_ERRORS as error:
        report(error)
        sys.exit(1)
    finally:
        signal.signal(signal.SIGTERM, previous)
