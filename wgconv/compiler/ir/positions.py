"""Places in the source, and the errors that point at them."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from wgconv.errors import TranslationError

MAX_ERRORS = 20
_SHOWN_WIDTH = 120
_SHOWN_NOTES = 8
_UNPRINTABLE = re.compile(r"[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")


@dataclass(slots=True, eq=False)
class Source:
    """One file's text, with "\\n" for its line ends."""

    name: str
    text: str
    included_from: Position | None = None
    builtin: bool = False
    """Whether wgconv wrote it (a dialect's prelude), so that errors should not show it."""
    binary: bool = False
    """Whether it is SPIR-V, which has no text, and whose offsets count words."""
    _line_ends: list[int] | None = None

    def line_of(self, offset: int) -> int:
        if self._line_ends is None:
            self._line_ends = [match.start() for match in re.finditer("\n", self.text)]
        return bisect_left(self._line_ends, offset) + 1


@dataclass(slots=True, eq=False)
class Expansion:
    """One use of a macro."""

    macro: str
    site: Position


@dataclass(slots=True, eq=False, repr=False)
class Position:
    """A place in a source and, inside a macro's body, the use of the macro that led there."""

    source: Source
    offset: int
    expansion: Expansion | None

    @property
    def line(self) -> int:
        return self.source.line_of(self.offset)

    @property
    def column(self) -> int:
        return self.offset - self.source.text.rfind("\n", 0, self.offset)

    @property
    def outermost(self) -> Position:
        """Where the outermost macro was used, or this place if it is in no macro."""
        place = self
        while place.expansion is not None:
            place = place.expansion.site
        return place

    @property
    def in_prelude(self) -> bool:
        """Whether this belongs to a dialect's own declarations rather than to the user's."""
        return self.outermost.source.builtin

    def __repr__(self) -> str:
        if self.source.binary:
            return f"{printable(self.source.name)}: word {self.offset}"
        return f"{printable(self.source.name)}:{self.line}:{self.column}"


NOWHERE = Position(Source("<generated>", "", builtin=True), 0, None)
"""The position of code that the compiler made up and cannot tie to the user's text."""


def error(position: Position, cause: str) -> TranslationError:
    """Make the error for a mistake at a position: `raise error(node.position, "...")`.

    The message has file:line:column, the cause, the line with a caret, and a note for each macro
    and include on the way there. It starts from the text that the user wrote.
    """
    place = position.outermost
    if place is NOWHERE:
        return TranslationError(printable(cause))
    if place.source.binary:
        return TranslationError(f"{place}: {printable(cause)}", place.source.name)
    notes = []
    inner = position
    while inner.expansion is not None:
        macro = inner.expansion.macro
        if not inner.source.builtin:
            notes.append(f"{inner}: note: in the macro {macro}\n{_excerpt(inner)}")
        elif not inner.expansion.site.source.builtin:
            notes.append(f"note: in the predefined macro {macro}")
        inner = inner.expansion.site
    notes = notes[:_SHOWN_NOTES][::-1]
    includes = []
    includer = place.source.included_from
    while includer is not None:
        includes.append(f"{includer}: note: included from here")
        includer = includer.source.included_from
    lines = [f"{place}: {printable(cause)}", _excerpt(place), *notes, *includes[:_SHOWN_NOTES]]
    return TranslationError("\n".join(lines), place.source.name, place.line, place.column)


def combined(errors: Sequence[TranslationError]) -> TranslationError:
    """One error that reports several, and has the place of the first."""
    first = errors[0]
    messages = list(dict.fromkeys(map(str, errors)))
    if len(messages) > MAX_ERRORS:
        messages[MAX_ERRORS:] = [f"note: only the first {MAX_ERRORS} errors are shown"]
    return TranslationError("\n".join(messages), first.file, first.line, first.column)


def printable(text: str) -> str:
    """Blank the characters that a terminal or WGSL would obey: controls, line breaks, bidi."""
    return _UNPRINTABLE.sub(" ", text)


def _excerpt(place: Position) -> str:
    text = place.source.text
    start = place.offset - place.column + 1
    end = text.find("\n", place.offset)
    end = len(text) if end < 0 else end
    start = max(start, place.offset - _SHOWN_WIDTH)
    end = min(end, place.offset + _SHOWN_WIDTH)
    return f"    {printable(text[start:end])}\n    {' ' * (place.offset - start)}^"
