"""Cuts a file's text into tokens, and keeps each preprocessor directive apart from the rest."""

import re
from bisect import bisect_right
from pathlib import Path

from wgconv.compiler.frontends.glsl.limits import MAX_SOURCE
from wgconv.compiler.frontends.glsl.tokens import Kind, Token
from wgconv.compiler.ir.positions import Position, Source, error, printable
from wgconv.errors import TranslationError

_TOKEN = re.compile(
    r"""[ \t\f\v]*(?:
      (?P<NAME>[A-Za-z_]\w*)
    | (?P<NUMBER>0[xX]\w*|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?\w*)
    | (?P<newline>\n|\Z)
    | (?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))
    | (?P<SYMBOL>[][(){},;.?:~]|\+\+|--|&&|\|\||\^\^|\#\#?|(?:<<|>>|[-+*/%<>=!&|^])=?)
    | (?P<STRING>"(?:[^"\\\n]|\\[^\n])*"?)
    | (?P<STRAY>.)
    )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_KINDS = {kind.name: kind for kind in Kind}

_CONTINUATION = re.compile(r"\\\n")
# In Shift JIS, Big5 and GBK, the second byte of a character may be a backslash's.
_CONTINUATION_AFTER_ASCII = re.compile(r"(?<![^\0-\x7f])\\\n")


def read_text(path: Path) -> str:
    """Read a shader. Only its comments can hold bytes that are not UTF-8, and those do no harm."""
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(MAX_SOURCE + 1)


def make_source(name: str, text: str, included_from: Position | None = None) -> Source:
    """Check that a text can be GLSL, and take off its byte-order mark and carriage returns."""
    cause = None
    if text.startswith("\x03\x02#\x07"):
        cause = "this is SPIR-V, which cannot be preprocessed or included"
    elif "\0" in text[:64]:
        cause = "this is a binary file or UTF-16 text; save the shader as UTF-8"
    elif len(text) > MAX_SOURCE:
        cause = f"the shader is longer than the limit of {MAX_SOURCE:,} characters"
    if cause:
        raise TranslationError(f"{printable(name)}:1:1: {cause}", name, 1, 1)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return Source(name, text, included_from)


class Directive(list[Token]):
    """The tokens of a line that starts with `#`, without its comments."""


def lex(source: Source) -> list[list[Token]]:
    """Give the directives and the runs of other tokens between them, in order."""
    text, joints = _join_lines(source.text)
    run: list[Token] = []
    runs = [run]
    line_has_code = line_has_comment = False
    for match in _TOKEN.finditer(text):
        group = match.lastgroup or ""
        offset = match.start(group)
        if joints:
            offset += 2 * bisect_right(joints, offset)
        if kind := _KINDS.get(group):
            word = match[group]
            if not line_has_code:
                line_has_code = True
                if word == "#":
                    runs.append(run := Directive())
            run.append(Token(source, offset, None, kind, word))
        elif group == "newline":
            if isinstance(run, Directive):
                runs.append(run := [])
            elif not line_has_code and not line_has_comment and match[group]:
                run.append(Token(source, offset, None, Kind.COMMENT, ""))
            line_has_code = line_has_comment = False
        else:
            line_has_comment = True
            kind = Kind.REMARK if line_has_code else Kind.COMMENT
            lines = _comment_lines(match[group], Position(source, offset, None))
            if not isinstance(run, Directive):
                run.extend(Token(source, offset, None, kind, line) for line in lines)
    return runs


def kind_of(word: str) -> Kind | None:
    """The kind of token that a text is, if it is exactly one."""
    match = _TOKEN.match(word)
    return _KINDS.get(match.lastgroup or "") if match and match.end() == len(word) else None


def _join_lines(text: str) -> tuple[str, list[int]]:
    """Remove each backslash that ends a line, and say where in the result they were."""
    pattern = _CONTINUATION_AFTER_ASCII if "\ufffd" in text else _CONTINUATION
    if "\\\n" not in text:
        return text, []
    joints = [match.start() - 2 * n for n, match in enumerate(pattern.finditer(text))]
    return pattern.sub("", text), joints


def _comment_lines(comment: str, position: Position) -> list[str]:
    """Rewrite a comment as line comments, since WGSL's block comments nest and GLSL's do not."""
    if comment.startswith("//"):
        return [printable(comment).rstrip()]
    if len(comment) < 4 or not comment.endswith("*/"):
        raise error(position, "this comment has no closing */")
    body = comment[2:-2].strip("*").strip()
    lines = (line.strip().removeprefix("*").strip() for line in body.split("\n"))
    return [printable(f"// {line}").rstrip() for line in lines]
