"""The section of versions that a shader file of Godot's may start with.

#[versions]
coarse = "#define STEPS 4";
fine = "#define STEPS 16\\n#define SMOOTH";
"""

import re

from wgconv.compiler.frontends.glsl.lexer import Directive, lex
from wgconv.compiler.frontends.glsl.tokens import Kind, Token
from wgconv.compiler.ir.positions import Source, error

_ESCAPES = {"\\n": "\n", "\\t": "\t", '\\"': '"', "\\\\": "\\"}


def with_version(runs: list[list[Token]], version: str | None) -> list[list[Token]]:
    """The file without that section, and with one version's lines for `#VERSION_DEFINES`.

    The first version is the default.
    """
    starts = [i for i, run in enumerate(runs) if _is_directive(run, "[", "versions", "]")]
    versions = {}
    if starts:
        versions = _parse(runs[starts[0] + 1])
        runs = runs[: starts[0]] + runs[starts[0] + 2 :]
    if version is not None and version not in versions:
        known = ", ".join(versions) or "none"
        raise ValueError(f"the shader has no version {version!r}; it has {known}")
    chosen = versions.get(version or next(iter(versions), ""))
    result = []
    for run in runs:
        if not _is_directive(run, "VERSION_DEFINES"):
            result.append(run)
        elif chosen is not None:
            text = re.sub(r"\\.", lambda found: _ESCAPES.get(found[0], found[0]), chosen.text[1:-1])
            result += lex(Source("<version>", text, included_from=chosen))
    return result


def _is_directive(run: list[Token], *words: str) -> bool:
    is_candidate = isinstance(run, Directive) and len(run) == len(words) + 1
    return is_candidate and tuple(token.text for token in run[1:]) == words


def _parse(run: list[Token]) -> dict[str, Token]:
    """versions: (name '=' string ';')*"""
    tokens = [token for token in run if token.kind not in (Kind.COMMENT, Kind.REMARK)]
    versions = {}
    for start in range(0, len(tokens), 4):
        match tokens[start : start + 4]:
            case [Token(kind=Kind.NAME) as name, Token(text="="), text, Token(text=";")] if (
                text.kind is Kind.STRING
            ):
                versions[name.text] = text
            case _:
                raise error(tokens[start], 'expected a version such as: fine = "#define STEPS 16";')
    return versions
