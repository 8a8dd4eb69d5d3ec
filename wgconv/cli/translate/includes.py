"""Which files are includes: they are not translated by themselves, and never overwritten."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from wgconv.cli.files import FileSet
from wgconv.compiler.frontends.glsl.lexer import Directive, lex, make_source
from wgconv.compiler.frontends.glsl.tokens import Kind
from wgconv.errors import TranslationError

_INCLUDE = re.compile(rb'^(?:\xef\xbb\xbf)?[ \t]*#\s*include\s*["<]([^">\n]+)', re.MULTILINE)


def possible_includes(
    shaders: Iterable[Path], include_dirs: Sequence[Path], text: bytes = b""
) -> list[Path]:
    """The files that shaders, or a text in the current folder, include under any macros."""
    found: dict[str, Path] = {}
    waiting = [(Path(), text), *((path.parent, _contents(path)) for path in shaders)]
    while waiting:
        beside, text = waiting.pop()
        for spelling in _INCLUDE.findall(text):
            name = os.fsdecode(spelling).replace("\\", "/")
            paths = (folder / name for folder in (beside, *include_dirs))
            path = next(filter(os.path.isfile, paths), None)
            if path and (key := os.path.realpath(path)) not in found:
                found[key] = path
                waiting.append((path.parent, _contents(path)))
    return list(found.values())


def _contents(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():  # A pipe can be read only once.
            return path.read_bytes()
    return b""


def is_include_only(path: Path, included: FileSet, entry_point: str | None) -> bool:
    """Whether a file has no entry point, and is either included or a whole run of declarations."""
    try:
        runs = lex(make_source(str(path), _contents(path).decode(errors="replace")))
    except TranslationError:
        return False
    if any(token.text in ("main", entry_point) for run in runs for token in run):
        return False
    if path in included:
        return True
    directives = {run[1].text for run in runs if isinstance(run, Directive) and len(run) > 1}
    words = [token for run in runs if not isinstance(run, Directive) for token in run]
    code = [token.text for token in words if token.kind is not Kind.COMMENT]
    is_mpv_hook = any(token.text.startswith("//!HOOK") for token in words)
    if (
        is_mpv_hook
        or "version" in directives
        or any(word.startswith("local_size_") for word in code)
    ):
        return False
    if path.suffix.lower() != ".glsl" and "binding" in code:
        return False
    if not code:
        return bool(directives & {"define", "include", "extension"})
    return code[-1] in (";", "}") and code.count("{") == code.count("}")
