"""The words of GLSL, as the lexer gives them."""

from dataclasses import dataclass
from enum import Enum

from wgconv.compiler.ir.positions import Position


class Kind(Enum):
    NAME = "name"
    NUMBER = "number"
    SYMBOL = "symbol"
    STRING = "string"
    STRAY = "stray character"
    COMMENT = "one line of a comment, or with no text a blank line"
    REMARK = "a comment after code on the same line"
    END = "end"


@dataclass(slots=True, eq=False, repr=False)
class Token(Position):
    """A word of GLSL. It is its own position, which saves an object for each."""

    kind: Kind
    text: str
    final: bool = False
    """Whether it names a macro and came out of that same macro, and so never expands."""
