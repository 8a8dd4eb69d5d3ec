"""Tells shaders of the graphics stages apart from compute shaders."""

from pathlib import Path

from wgconv.compiler.glsl import syntax
from wgconv.compiler.glsl.tokens import Position, Token, error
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


def refuse_stage_words(tokens: list[Token], pragma: Token | None) -> None:
    """Runs before parsing, since the parser does not know the other stages' syntax."""
    if pragma and pragma.text != "compute":
        raise _not_compute(pragma, pragma.text, "says its #pragma")
    for token in tokens:
        if token.text in _STAGE_WORDS:
            raise _not_compute(token, _STAGE_WORDS[token.text], f"it uses {token.text}")


def refuse_stage_variables(unit: syntax.Unit, path: Path | None) -> None:
    named = [STAGE_SUFFIXES.get(suffix) for suffix in path.suffixes] if path else []
    stage = next(filter(None, named), "vertex or fragment")
    for node in unit.declarations:
        if isinstance(node, syntax.Variables | syntax.InterfaceBlock):
            for word, place in node.qualifiers.words.items():
                if word in ("in", "out", "varying"):
                    reason = f"it declares a global '{word}' variable"
                    raise _not_compute(place, stage, reason)
    if path and path.suffix in STAGE_SUFFIXES:
        raise _not_compute(unit.position, stage, f"its name ends in {path.suffix}")


def _not_compute(position: Position, stage: str, reason: str) -> TranslationError:
    cause = f"this is a {stage} shader ({reason}); wgconv translates compute shaders only"
    return error(position, cause)
