"""Messages for a terminal, in which users' text stays text."""

import sys

from wgconv.errors import TranslationError
from wgconv.text import printable as escaped


def printable(message: str) -> str:
    """A message may span lines, so its line ends and tabs stay."""
    return escaped(message, keep="\n\t")


def note(text: str) -> None:
    """Tell of something that is no error, on standard error."""
    print(printable(f"note: {text}"), file=sys.stderr)


def report(error: BaseException | str) -> None:
    """Print an error to standard error."""
    match error:
        case TranslationError():
            # It opens with file:line:column, where editors look for it.
            message = str(error)
        case OSError(filename=str() as path, strerror=str() as cause):
            message = f"error: {path}: {cause}"
        case MemoryError():
            message = f"error: out of memory. {error}".rstrip()
        case _:
            message = f"error: {error}"
    print(printable(message), file=sys.stderr)
