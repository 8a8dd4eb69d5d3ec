"""The macros and declarations that a dialect gives a shader, read once from the .glsl files."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

from wgconv.compiler.frontends.glsl import syntax
from wgconv.compiler.frontends.glsl.lexer import lex
from wgconv.compiler.frontends.glsl.macros import Macro, given_macro
from wgconv.compiler.frontends.glsl.parser.unit import parse
from wgconv.compiler.frontends.glsl.preprocessor import Preprocessor
from wgconv.compiler.frontends.glsl.tokens import Token
from wgconv.compiler.ir.comments import Comments
from wgconv.compiler.ir.positions import NOWHERE, Source

PRELUDE_FILES = {
    "ncnn": ("ncnn_types", "ncnn_buffers", "ncnn_images", "ncnn_integers"),
    "mnn": ("mnn",),
    "opencv": (),
    "plain": (),
}

# How the precision reaches a prelude. Shaders do not see these macros.
PRECISION_MACROS = {
    "fp32": (),
    "fp16-storage": ("WGCONV_HALF_STORAGE",),
    "fp16": ("WGCONV_HALF_STORAGE", "WGCONV_HALF_ARITHMETIC"),
}

_SWITCH_PREFIXES = ("NCNN_", "ncnn_")


@dataclass(frozen=True, slots=True)
class Prelude:
    macros: dict[str, Macro]
    declarations: dict[str, syntax.Declaration]
    """Functions and structs by name. None of them uses another."""

    def complete(
        self, own: list[syntax.Declaration], tokens: list[Token]
    ) -> list[syntax.Declaration]:
        """A shader's declarations, after those of the prelude that it uses and does not make."""
        if not self.declarations:
            return own
        missing = {token.text for token in tokens} - {_name(node) for node in own}
        needed = [node for name, node in self.declarations.items() if name in missing]
        return needed + [node for node in own if not self._redeclares_type(node)]

    def _redeclares_type(self, node: syntax.Declaration) -> bool:
        """ncnn's shaders declare `struct sfpvec8` even where it is a macro for a matrix."""
        if (
            not isinstance(node, syntax.VariableDeclaration)
            or node.declarators
            or not node.type.struct
        ):
            return False
        name = node.type.position
        return name.source.builtin and name.expansion is not None


def load_prelude(dialect: str, precision: str, defines: Mapping[str, str]) -> Prelude:
    """The prelude of a dialect, with the caller's defines laid over its macros."""
    switches = {
        name: value or "1"
        for name, value in defines.items()
        if dialect == "ncnn" and name.startswith(_SWITCH_PREFIXES)
    }
    shared = _load(dialect, precision, tuple(sorted(switches.items())))
    macros = shared.macros | _macros({**defines, **switches}.items())
    return Prelude(macros, shared.declarations)


@lru_cache(maxsize=32)
def _load(dialect: str, precision: str, switches: tuple[tuple[str, str], ...]) -> Prelude:
    hidden = PRECISION_MACROS[precision]
    preprocessor = Preprocessor(_macros([*switches, *((name, "1") for name in hidden)]))
    tokens = []
    for name in ("standard", *PRELUDE_FILES[dialect]):
        tokens += preprocessor.run(_lex(name))
    for name in hidden:
        del preprocessor.macros[name]
    declarations, _ = parse(tokens, NOWHERE)
    for node in declarations:
        node.comments = Comments(("",))  # the comments above them are mostly about macros
    by_name = {_name(node): node for node in declarations}
    return Prelude(preprocessor.macros, by_name)


@cache
def _lex(name: str) -> list[list[Token]]:
    text = (
        files("wgconv.compiler.frontends.glsl.dialects")
        .joinpath(f"{name}.glsl")
        .read_text(encoding="utf-8")
    )
    return lex(Source(f"<{name}.glsl>", text, builtin=True))


def _macros(defines: Iterable[tuple[str, str]]) -> dict[str, Macro]:
    macros = (given_macro(name, value) for name, value in defines)
    return {macro.name.text: macro for macro in macros}


def _name(node: syntax.Declaration) -> str:
    match node:
        case syntax.FunctionDefinition(name=name):
            return name
        case syntax.VariableDeclaration(type=syntax.TypeName(name=name, struct=list())):
            return name
    return ""
