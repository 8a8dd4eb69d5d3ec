"""Writes preprocessed tokens as text, on the lines that they came from."""

from itertools import groupby, pairwise

from wgconv.compiler.frontends.glsl.tokens import Kind, Token


def lines_of(tokens: list[Token]) -> list[str]:
    code = (token for token in tokens if token.kind not in (Kind.COMMENT, Kind.REMARK))
    by_line = groupby(code, lambda token: (token.outermost.source, token.outermost.line))
    return [_line(list(line)) for _, line in by_line]


def _line(tokens: list[Token]) -> str:
    indent = " " * (tokens[0].outermost.column - 1)
    rest = (_gap(before, token) + token.text for before, token in pairwise(tokens))
    return indent + tokens[0].text + "".join(rest)


def _gap(before: Token, token: Token) -> str:
    """Tokens that a macro brought together must stay apart: `-` and `-1` are not `--1`."""
    if before.source is token.source and before.expansion is token.expansion:
        touched = before.offset + len(before.text) == token.offset
        return "" if touched else " "
    return "" if before.text in "([" or token.text in "()[],;" else " "
