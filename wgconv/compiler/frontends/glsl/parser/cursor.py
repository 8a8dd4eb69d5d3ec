"""The parser's place in the tokens, and the comments that lie between them."""

from collections import deque
from typing import TypeVar

from wgconv.compiler.frontends.glsl.limits import MAX_NESTING
from wgconv.compiler.frontends.glsl.parser.keywords import KEYWORDS
from wgconv.compiler.frontends.glsl.syntax import Commented
from wgconv.compiler.frontends.glsl.tokens import Kind, Token
from wgconv.compiler.ir.comments import Comments
from wgconv.compiler.ir.positions import Position, error
from wgconv.errors import TranslationError

CommentedNode = TypeVar("CommentedNode", bound=Commented)


class Cursor:
    def __init__(self, tokens: list[Token], end: Position, end_name: str) -> None:
        self._tokens: list[Token] = []
        self._comments: deque[tuple[int, Token]] = deque()
        """Each with the index of the token after it."""
        comment_kinds = (Kind.COMMENT, Kind.REMARK)
        for token in tokens:
            if token.kind in comment_kinds:
                self._comments.append((len(self._tokens), token))
            else:
                self._tokens.append(token)
        end = self._tokens[-1] if self._tokens else end
        self._tokens.append(Token(end.source, end.offset, end.expansion, Kind.END, ""))
        self._end_name = end_name
        self._index = 0
        self._nesting = 0
        self.token = self._tokens[0]

    def advance(self) -> Token:
        """Take the current token, which the caller has seen not to be the end."""
        token = self.token
        self._index += 1
        self.token = self._tokens[self._index]
        return token

    def peek(self, distance: int = 1) -> Token:
        return self._tokens[min(self._index + distance, len(self._tokens) - 1)]

    def accept(self, text: str) -> bool:
        if self.token.text != text:
            return False
        self.advance()
        return True

    def expect(self, text: str) -> Token:
        if self.token.text != text:
            raise self.unexpected(f"'{text}'", after_previous=text in ";)]")
        return self.advance()

    def name(self, what: str = "a name") -> Token:
        if self.token.kind is not Kind.NAME or self.token.text in KEYWORDS:
            raise self.unexpected(what)
        return self.advance()

    def past_brackets(self, distance: int) -> Token:
        """The token after any `[...]` that start so far ahead."""
        depth = 0
        while True:
            token = self.peek(distance)
            if token.kind is Kind.END or (depth == 0 and token.text != "["):
                return token
            depth += (token.text == "[") - (token.text == "]")
            distance += 1

    def enter(self, limit: int = MAX_NESTING) -> None:
        self._nesting += 1
        if self._nesting > limit:
            raise error(self.token, f"the code nests deeper than the limit of {limit}")

    def leave(self) -> None:
        self._nesting -= 1

    def unexpected(self, expected: str, *, after_previous: bool = False) -> TranslationError:
        token = self.token
        if token.kind is Kind.STRAY:
            if token.text == "\\":
                return error(token, "a backslash must be the very last character of its line")
            character = f"{token.text!r} (U+{ord(token.text):04X})"
            return error(token, f"the character {character} cannot stand outside a comment")
        found = self._end_name if token.kind is Kind.END else f"'{token.text[:40]}'"
        place: Position = token
        if after_previous and self._index:
            # A forgotten semicolon belongs at the end of its line, not at the start of the next.
            last = self._tokens[self._index - 1]
            if token.kind is Kind.END or last.outermost.line != token.outermost.line:
                offset = min(last.offset + len(last.text), len(last.source.text))
                place = Position(last.source, offset, last.expansion)
        return error(place, f"expected {expected}, found {found}")

    def comments_above(self) -> tuple[str, ...]:
        """Take the comment lines and blank lines that come before the current token."""
        lines: list[str] = []
        while self._comments and self._comments[0][0] <= self._index:
            index, comment = self._comments.popleft()
            after_code = index > 0 and self._tokens[index - 1].text in (";", "}")
            if comment.text or (lines[-1] if lines else after_code):
                lines.append(comment.text)
        return tuple(lines)

    def comments_at_end(self) -> tuple[str, ...]:
        lines = self.comments_above()
        return lines[:-1] if lines and not lines[-1] else lines

    def commented(self, leading: tuple[str, ...], node: CommentedNode) -> CommentedNode:
        """Give a node that was just read the comments above it, inside it and after it."""
        comments = self._comments
        inside = []
        while comments and comments[0][0] < self._index:
            inside.append(comments.popleft()[1].text)
        after = []
        while comments and comments[0][0] == self._index and comments[0][1].kind is Kind.REMARK:
            after.append(comments.popleft()[1].text)
        if leading or inside or after:
            node.comments = Comments((*leading, *filter(None, inside)), " ".join(after))
        return node
