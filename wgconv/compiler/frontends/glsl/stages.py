"""Tells shaders of the graphics stages and of other languages apart from GLSL compute shaders."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from wgconv.compiler.frontends.glsl import syntax
from wgconv.compiler.frontends.glsl.tokens import Token
from wgconv.compiler.ir.positions import Position, error
from wgconv.errors import TranslationError

STAGE_SUFFIXES = {
    ".vert": "vertex",
    ".frag": "fragment",
    ".geom": "geometry",
    ".tesc": "tessellation",
    ".tese": "tessellation",
    ".mesh": "mesh",
    ".task": "task",
    **dict.fromkeys((".rgen", ".rchit", ".rahit", ".rmiss", ".rint", ".rcall"), "ray tracing"),
}

_STAGE_WORDS = {
    word: stage
    for stage, words in {
        "vertex": "gl_Position gl_PointSize gl_VertexIndex gl_InstanceIndex gl_VertexID attribute",
        "fragment": "gl_FragCoord gl_FragColor gl_FragDepth gl_FrontFacing gl_PointCoord discard",
        "geometry": "EmitVertex",
        "tessellation": "gl_TessCoord gl_TessLevelOuter",
    }.items()
    for word in words.split()
}

_LANGUAGES = {("[", "numthreads"): "HLSL", ("@", "compute"): "WGSL"}


@contextmanager
def naming_other_languages(tokens: list[Token]) -> Iterator[None]:
    """Replace a syntax error in what is not GLSL at all."""
    try:
        yield
    except TranslationError:
        for first, second in pairwise(tokens):
            if language := _LANGUAGES.get((first.text, second.text)):
                raise error(first, f"this is {language}; wgconv translates GLSL only") from None
        raise


def refuse_hooks(runs: list[list[Token]]) -> None:
    """A user shader of mpv's is steered by comments, and needs what only that player declares."""
    tokens = [token for run in runs for token in run]
    for token in tokens:
        if token.text.startswith("//!HOOK") and not any(each.text == "main" for each in tokens):
            cause = "this is an mpv hook, which only mpv or libplacebo can complete into a shader"
            raise error(token, cause)


def refuse_stage_words(tokens: list[Token], declared: Token | None) -> None:
    """Runs before parsing, since the parser does not know the other stages' syntax."""
    if declared and declared.text != "compute":
        raise _not_compute(declared, declared.text, "it says so")
    for token in tokens:
        if token.text in _STAGE_WORDS:
            raise _not_compute(token, _STAGE_WORDS[token.text], f"it uses {token.text}")


def refuse_stage_variables(unit: syntax.Unit, path: Path | None) -> None:
    named = [STAGE_SUFFIXES.get(suffix) for suffix in path.suffixes] if path else []
    stage = next(filter(None, named), "vertex or fragment")
    for node in unit.declarations:
        if isinstance(node, syntax.VariableDeclaration | syntax.InterfaceBlock):
            for word, place in node.qualifiers.words.items():
                if word in ("in", "out", "varying"):
                    reason = f"it declares a global '{word}' variable"
                    raise _not_compute(place, stage, reason)
    if path and path.suffix in STAGE_SUFFIXES:
        raise _not_compute(unit.position, stage, f"its name ends in {path.suffix}")


def _not_compute(position: Position, stage: str, reason: str) -> TranslationError:
    cause = f"this is a {stage} shader ({reason}); wgconv translates compute shaders only"
    return error(position, cause)
