"""From a shader's text to its syntax tree: dialect, preprocessor and parser in a row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

from wgconv.compiler.capabilities import Capabilities
from wgconv.compiler.frontends.glsl.dialects.detection import assumed_switches, detect_dialect
from wgconv.compiler.frontends.glsl.dialects.prelude import (
    PRECISION_MACROS,
    PRELUDE_FILES,
    Prelude,
    load_prelude,
)
from wgconv.compiler.frontends.glsl.extensions import suspecting
from wgconv.compiler.frontends.glsl.godot import with_version
from wgconv.compiler.frontends.glsl.lexer import Directive, lex, make_source
from wgconv.compiler.frontends.glsl.parser.unit import parse
from wgconv.compiler.frontends.glsl.preprocessor import Preprocessor
from wgconv.compiler.frontends.glsl.printing import lines_of
from wgconv.compiler.frontends.glsl.stages import (
    naming_other_languages,
    refuse_hooks,
    refuse_stage_variables,
    refuse_stage_words,
)
from wgconv.compiler.frontends.glsl.syntax import Unit
from wgconv.compiler.frontends.glsl.tokens import Kind, Token
from wgconv.compiler.ir.positions import Position, Source
from wgconv.compiler.recursion import deep_recursion

DIALECTS = ("auto", *PRELUDE_FILES)
PRECISIONS = tuple(PRECISION_MACROS)


@dataclass(frozen=True, slots=True)
class _Preprocessed:
    source: Source
    dialect: str
    opening: tuple[str, ...]
    prelude: Prelude
    preprocessor: Preprocessor
    tokens: list[Token]


@deep_recursion()
def parse_shader(text: str, path: Path | None = None, **settings: Any) -> Unit:
    """Parse a shader, with the settings of `_preprocess`."""
    done = _preprocess(text, path, **settings)
    preprocessor, tokens = done.preprocessor, done.tokens
    refuse_stage_words(tokens, preprocessor.stage)
    start = Position(done.source, 0, None)
    unsupported = frozenset(preprocessor.extensions - preprocessor.macros.keys() - {"all"})
    with naming_other_languages(tokens), suspecting(unsupported):
        declarations, closing = parse(tokens, start)
    unit = Unit(
        start,
        done.prelude.complete(declarations, tokens),
        done.dialect,
        unsupported,
        done.opening,
        closing,
        tuple(preprocessor.included),
    )
    refuse_stage_variables(unit, path)
    return unit


@deep_recursion()
def preprocessed_text(text: str, path: Path | None = None, **settings: Any) -> str:
    """A shader with its includes read, its macros expanded and its comments dropped."""
    done = _preprocess(text, path, **settings)
    return "\n".join([*done.preprocessor.kept_lines, *lines_of(done.tokens), ""])


def _preprocess(
    text: str,
    path: Path | None,
    *,
    name: str | None = None,
    dialect: str = "auto",
    defines: Mapping[str, object] | None = None,
    precision: str = "fp32",
    include_dirs: Sequence[str | Path] = (),
    version: str | None = None,
    capabilities: Capabilities | None = None,
) -> _Preprocessed:
    """`name` or else `path` names it in errors, and includes are looked for beside `path`."""
    _check_choice("dialect", dialect, DIALECTS)
    _check_choice("precision", precision, PRECISIONS)
    given = _define_texts({} if defines is None else defines)
    source = make_source(str(name or path or "<shader>"), text)
    runs = lex(source)
    if "//!HOOK" in text:
        refuse_hooks(runs)
    runs = with_version(runs, version)
    if dialect == "auto":
        dialect = detect_dialect(runs, given)
    if dialect == "ncnn":
        given = assumed_switches(runs) | given
    if capabilities and capabilities.subgroup_matrices:
        given = {"GL_KHR_cooperative_matrix": "1"} | given
    prelude = load_prelude(dialect, precision, given)
    opening = _take_opening(runs)
    preprocessor = Preprocessor(prelude.macros, [Path(folder) for folder in include_dirs])
    tokens = preprocessor.run(runs, path)
    return _Preprocessed(source, dialect, opening, prelude, preprocessor, tokens)


def _check_choice(argument: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{argument} must be one of {', '.join(choices)}, not {value!r}")


def _define_texts(defines: Mapping[str, object]) -> dict[str, str]:
    if not isinstance(defines, Mapping) or not all(isinstance(name, str) for name in defines):
        raise TypeError(f"defines must be a dict of macro names and values, not {defines!r}")
    texts = {}
    for name, value in defines.items():
        if value is not None and not isinstance(value, str | Real):
            raise TypeError(f"defines[{name!r}] must be a string or a number, not {value!r}")
        texts[name] = "" if value is None else str(int(value) if isinstance(value, bool) else value)
    return texts


def _take_opening(runs: list[list[Token]]) -> tuple[str, ...]:
    """Take out the comments above `#version`, which are about the file."""
    if len(runs) < 2 or any(token.kind is not Kind.COMMENT for token in runs[0]):
        return ()
    if not isinstance(runs[1], Directive) or [token.text for token in runs[1][1:2]] != ["version"]:
        return ()
    comments = "\n".join(token.text for token in runs.pop(0)).strip("\n")
    return tuple(comments.split("\n")) if comments else ()
