"""Tells a file that is meant to be included from a shader that has lost its `main`."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from wgconv.compiler.frontends.glsl.lexer import Directive, lex, make_source, read_text
from wgconv.errors import TranslationError

_INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">\n]+)', re.MULTILINE)


def included_names(paths: Iterable[Path]) -> set[str]:
    """The names of the files that these may include, under any macros."""
    names = set()
    for path in paths:
        with suppress(OSError):
            for spelling in _INCLUDE.findall(path.read_bytes()):
                names.add(PureWindowsPath(spelling.decode(errors="replace")).name)
    return names


def is_include_only(path: Path, included: set[str]) -> bool:
    """Whether a file has no `main`, and is either included or a whole run of declarations."""
    try:
        runs = lex(make_source(str(path), read_text(path)))
    except TranslationError:
        return False
    if any(token.text == "main" for run in runs for token in run):
        return False
    if path.name in included:
        return True
    directives = {run[1].text for run in runs if isinstance(run, Directive) and len(run) > 1}
    code = [token.text for run in runs if not isinstance(run, Directive) for token in run]
    if "version" in directives or any(word.startswith("local_size_") for word in code):
        return False
    if path.suffix.lower() != ".glsl" and "binding" in code:
        return False
    if not code:
        return bool(directives & {"define", "include", "extension"})
    return code[-1] in (";", "}") and code.count("{") == code.count("}")
