"""Messages for a terminal, in which users' text stays text."""

import sys

from wgconv.errors import TranslationError


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, but for line ends and tabs."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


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
