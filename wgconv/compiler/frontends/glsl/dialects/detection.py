"""Finds a shader's dialect from the words that it uses and does not declare."""

import re
from collections.abc import Collection

from wgconv.compiler.frontends.glsl.lexer import Directive
from wgconv.compiler.frontends.glsl.parser.keywords import KEYWORDS
from wgconv.compiler.frontends.glsl.tokens import Kind, Token

_NCNN_SWITCH = re.compile(r"NCNN_(b?fp?16|int8|int16|image|shader)_\w+")
_NCNN_WORD = re.compile(
    r"psc|unfp|[sal]fp(vec[248]|mat4)?|[sal]int(8|16)(vec4)?"
    r"|((i8|i16)?buffer|image[123]d)_(ld|st|cp|sm)[1248](to[148])?"
)
_KHR_MATRICES, _NV_MATRICES = "ncnn_VK_KHR_cooperative_matrix", "ncnn_VK_NV_cooperative_matrix"
_MNN_WORDS = frozenset({"FLOAT", "FLOAT2", "FLOAT4"})


def detect_dialect(runs: list[list[Token]], defined: Collection[str]) -> str:
    """OpenCV's shaders and MNN's image shaders need no prelude, and so come out as "plain"."""
    words = {token.text for run in runs for token in run}
    if any(map(_NCNN_SWITCH.fullmatch, words)):
        return "ncnn"
    words.difference_update(defined)
    directives = [run for run in runs if isinstance(run, Directive) and len(run) > 2]
    macros = {run[2].text for run in directives if run[1].text == "define"}
    if _borrows(runs, set(filter(_NCNN_WORD.fullmatch, words)) - macros):
        return "ncnn"
    words &= _MNN_WORDS
    kinds = {run[1].text for run in directives}
    if "version" in kinds:  # MNN's buffer shaders have none, and may redefine its types
        words = set() if "include" in kinds else words - macros
    return "mnn" if _borrows(runs, words) else "plain"


def assumed_switches(runs: list[list[Token]]) -> dict[str, str]:
    """Some ncnn shaders choose only between two kinds of cooperative matrix.

    ncnn never builds them with neither, where some compile and leave out their multiplication. One
    kind is therefore turned on, so that they are refused for what they need.
    """
    open_tests: list[bool] = []
    found = False
    for run in runs:
        if not isinstance(run, Directive) or len(run) < 2:
            continue
        name, *rest = (token.text for token in run[1:])
        if name in ("if", "ifdef", "ifndef"):
            open_tests.append(_KHR_MATRICES in rest)
        elif name == "endif" and open_tests:
            open_tests.pop()
        elif open_tests[-1:] == [True] and name in ("else", "elif"):
            if rest != [_NV_MATRICES]:
                return {}
            found = True
        if _KHR_MATRICES in rest and "!" in rest:
            return {}
    return {_KHR_MATRICES: "1"} if found else {}


def _borrows(runs: list[list[Token]], words: set[str]) -> bool:
    """Whether one of the words is used as a type or called, and is declared nowhere."""
    if not words:
        return False
    used: set[str] = set()
    declared: set[str] = set()
    for run in runs:
        if isinstance(run, Directive):
            used.update(token.text for token in run[3:] if token.text in words)
            continue
        for i, token in enumerate(run[:-1]):
            if token.text not in words:
                continue
            before, after = run[i - 1], run[i + 1]
            if i and before.kind is Kind.NAME and before.text not in KEYWORDS - {"struct"}:
                declared.add(token.text)
            elif after.kind is Kind.NAME or after.text == "(":
                used.add(token.text)
    return bool(used - declared)
