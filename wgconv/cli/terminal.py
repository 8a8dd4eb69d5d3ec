"""Messages and progress bars for a terminal, in which users' text stays text."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Protocol

from wgconv.errors import Error, TranslationError
from wgconv.text import printable as escaped

if TYPE_CHECKING:
    from rich.progress import Progress

INPUT_ERRORS = (Error, OSError, ValueError, MemoryError)
"""What bad input raises, as opposed to a bug."""


class TaskProgress(Protocol):
    def __call__(self, done: int, total: int | None, rate: str = "") -> None:
        """Told how many tiles or frames of a file are done."""


def printable(message: str) -> str:
    """A message may span lines, so its line ends and tabs stay."""
    return escaped(message, keep="\n\t")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


def note(text: str) -> None:
    """Tell of something that is no error, on standard error."""
    print(printable(f"note: {text}"), file=sys.stderr)


def describe(error: BaseException, subject: object = None) -> str:
    """An error's message. It opens with `subject`, unless the error names its own file."""
    prefix = "error: " if subject is None else f"error: {subject}: "
    match error:
        case TranslationError(file=str()):
            # It opens with file:line:column, where editors look for it.
            return str(error)
        case OSError(filename=str() as path, strerror=str() as cause):
            return f"error: {path}: {cause}"
        case MemoryError():
            return f"{prefix}out of memory. {error}".rstrip()
    if isinstance(error, (*INPUT_ERRORS, TypeError)):
        return f"{prefix}{error}"
    return f"{prefix}unexpected {type(error).__name__}: {error}"


def report(error: BaseException | str, subject: object = None) -> None:
    """Print an error, or what `describe` made of one, to standard error."""
    message = error if isinstance(error, str) else describe(error, subject)
    print(printable(message), file=sys.stderr)


def progress_bars() -> Progress:
    """Bars on standard error, if that is a terminal. A task's field `rate` is shown beside it."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    # While a bar is live rich takes over both streams, which is right only on one terminal.
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[rate]}"),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=sys.stdout.isatty(),
    )
