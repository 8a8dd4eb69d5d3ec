"""The preprocessor's directives: conditionals, definitions, includes, version and extensions."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wgconv.compiler.frontends.glsl.conditions import evaluate_condition
from wgconv.compiler.frontends.glsl.lexer import Directive, lex, make_source, read_text
from wgconv.compiler.frontends.glsl.limits import MAX_INCLUDE_DEPTH, MAX_INCLUDES, MAX_SOURCE
from wgconv.compiler.frontends.glsl.macros import Expander, Macro, parse_macro
from wgconv.compiler.frontends.glsl.tokens import Kind, Token
from wgconv.compiler.ir.positions import error

_OPENERS = ("if", "ifdef", "ifndef")
_PROFILES = ("", "core", "compatibility", "es")
_BEHAVIOURS = ("require", "enable", "warn", "disable")


@dataclass(slots=True)
class _IfSection:
    opener: Token
    active: bool
    decided: bool
    """Whether no later branch can be taken."""
    has_else: bool = False


class Preprocessor:
    def __init__(self, macros: dict[str, Macro], include_dirs: Sequence[Path] = ()) -> None:
        self.macros = macros
        self.extensions: set[str] = set()
        self.stage: Token | None = None
        """The name in `#pragma shader_stage(...)`, or in Godot's `#[compute]`."""
        self.kept_lines: list[str] = []
        """The directives that are for a compiler, and not for its preprocessor."""
        self.included: dict[Path, None] = {}
        """The files that were read, in order."""
        self._include_dirs = include_dirs
        self._expander = Expander(macros)
        self._once: set[str] = set()
        self._includes = 0
        self._size = 0

    def run(self, runs: list[list[Token]], path: Path | None = None) -> list[Token]:
        """Preprocess a lexed file. Its comments stay among the tokens."""
        return self._expander.expand(self._active_runs(runs, [path]))

    def _active_runs(
        self, runs: list[list[Token]], files: list[Path | None]
    ) -> Iterator[list[Token]]:
        conditionals: list[_IfSection] = []
        for run in runs:
            active = not conditionals or conditionals[-1].active
            if not isinstance(run, Directive):
                if active:
                    yield run
            elif len(run) > 1:
                name, rest = run[1], run[2:]
                if name.text in _OPENERS:
                    taken = active and self._holds(name, rest)
                    conditionals.append(_IfSection(name, taken, taken or not active))
                elif name.text in ("elif", "else", "endif"):
                    self._next_branch(conditionals, name, rest)
                elif active and name.text == "include":
                    yield from self._include(name, rest, files)
                elif active:
                    self._obey(name, rest)
        if conditionals:
            opener = conditionals[-1].opener
            raise error(opener, f"this #{opener.text} has no #endif")

    def _next_branch(self, stack: list[_IfSection], name: Token, rest: list[Token]) -> None:
        if not stack:
            raise error(name, f"#{name.text} without #if")
        current = stack[-1]
        if name.text != "elif" and rest and (len(stack) == 1 or stack[-2].active):
            hint = "; write #elif" if rest[0].text == "if" else ""
            raise error(rest[0], f"nothing may follow #{name.text} on its line{hint}")
        if name.text == "endif":
            stack.pop()
            return
        if current.has_else:
            raise error(name, f"#{name.text} after #else")
        current.has_else = name.text == "else"
        current.active = not current.decided and (current.has_else or self._holds(name, rest))
        current.decided |= current.active

    def _holds(self, name: Token, rest: list[Token]) -> bool:
        if name.text in ("ifdef", "ifndef"):
            macro = _macro_name(name, rest)
            if len(rest) > 1:
                raise error(rest[1], f"#{name.text} takes one name; use #if defined(...)")
            return (macro.text in self.macros) == (name.text == "ifdef")
        tokens = self._expander.expand(iter([rest]), condition=True)
        if rest and not tokens:
            macro = rest[0]
            raise error(macro, f"{macro.text} has no value to test; define it as {macro.text}=1")
        if not tokens:
            raise error(name, f"#{name.text} needs an expression")
        return evaluate_condition(tokens) != 0

    def _obey(self, name: Token, rest: list[Token]) -> None:
        words = [token.text for token in rest]
        if name.text in ("version", "extension"):
            self.kept_lines.append(" ".join([f"#{name.text}", *words]))
        match name.text:
            case "define":
                self._define(parse_macro(_macro_name(name, rest), rest[1:]))
            case "undef":
                self.macros.pop(_macro_name(name, rest).text, None)
            case "version":
                self._set_version(name, rest)
            case "extension":
                if len(words) != 3 or words[1] != ":" or words[2] not in _BEHAVIOURS:
                    raise error(name, "expected '#extension NAME : require', enable or disable")
                if words[2] == "disable":
                    self.extensions.discard(words[0])
                else:
                    self.extensions.add(words[0])
            case "line":
                self._renumber(name, rest)
            case "pragma" if words == ["once"]:
                self._once.add(os.path.realpath(name.source.name))
            case "pragma" if len(words) == 4 and words[0] == "shader_stage":
                self.stage = rest[2]
            case "pragma":
                pass
            case "[" if words[1:] == ["]"] and words[0] in ("compute", "vertex", "fragment"):
                self.stage = rest[0]
            case "error":
                raise error(name, f"#error {_spelling(rest)}".rstrip())
            case _:
                raise error(name, f"#{name.text} is not a preprocessor directive")

    def _define(self, macro: Macro) -> None:
        name = macro.name
        old = self.macros.get(name.text)
        # A dialect's macros are defaults: they give way to the caller's and to the shader's.
        if old is None or old.name.source.builtin:
            self.macros[name.text] = macro
        elif not name.source.builtin and not old.same_as(macro):
            raise error(name, f"the macro {name.text} has a different definition at {old.name}")

    def _set_version(self, name: Token, rest: list[Token]) -> None:
        words = [token.text for token in rest]
        if not words or not _is_small_number(rest[0]) or " ".join(words[1:]) not in _PROFILES:
            raise error(name, "expected a version such as '#version 450'")
        self.macros["__VERSION__"] = Macro(name, None, rest[:1])
        if words[1:] == ["es"]:
            self.macros.pop("GL_core_profile", None)
            self.macros["GL_ES"] = Macro(name, None, [replace(rest[0], text="1")])

    def _renumber(self, name: Token, rest: list[Token]) -> None:
        """Only `__LINE__` and `__FILE__` follow `#line`. Errors show the text where it is."""
        tokens = self._expander.expand(iter([rest]))
        if not tokens or not _is_small_number(tokens[0]):
            raise error(name, "#line needs a line number")
        _, file = self._expander.renumbering.get(name.source, (0, 0))
        if len(tokens) > 1 and _is_small_number(tokens[1]):
            file = int(tokens[1].text)
        self._expander.renumbering[name.source] = (int(tokens[0].text) - name.line - 1, file)

    def _include(
        self, name: Token, rest: list[Token], files: list[Path | None]
    ) -> Iterator[list[Token]]:
        path = self._find(name, rest, files)
        if os.path.realpath(path) in self._once:
            return
        self._includes += 1
        if len(files) > MAX_INCLUDE_DEPTH:
            cause = f"includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}"
            raise error(rest[0], f"{cause}; does a file include itself?")
        if self._includes > MAX_INCLUDES:
            raise error(rest[0], f"there are more includes than the limit of {MAX_INCLUDES}")
        try:
            text = read_text(path)
        except OSError as problem:
            raise error(rest[0], f"cannot read {path}: {problem.strerror}") from None
        self.included[path] = None
        self._size = (self._size or len(name.source.text)) + len(text)
        if self._size > MAX_SOURCE:
            cause = f"the shader and its includes exceed the limit of {MAX_SOURCE:,} characters"
            raise error(rest[0], cause)
        yield from self._active_runs(lex(make_source(str(path), text, rest[0])), [*files, path])

    def _find(self, name: Token, rest: list[Token], files: list[Path | None]) -> Path:
        """Look beside the including file, beside those that included it, then in include_dirs."""
        spelling = _spelling(rest)
        if len(spelling) < 3 or spelling[0] + spelling[-1] not in ('""', "<>"):
            raise error(name, 'expected #include "file" or #include <file>')
        beside = [file.parent for file in reversed(files) if file]
        given = list(self._include_dirs)
        folders = list(dict.fromkeys(given + beside if spelling[0] == "<" else beside + given))
        for folder in folders:
            path = folder / spelling[1:-1].replace("\\", "/")
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a name too long)
                return path
        where = f" in {', '.join(map(str, folders))}" if folders else ""
        hint = "name its folder in include_dirs (-I on the command line)"
        raise error(rest[0], f"cannot find the include {spelling}{where}; {hint}")


def _macro_name(directive: Token, rest: list[Token]) -> Token:
    if not rest or rest[0].kind is not Kind.NAME:
        raise error(rest[0] if rest else directive, f"#{directive.text} needs a macro's name")
    return rest[0]


def _is_small_number(token: Token) -> bool:
    return token.kind is Kind.NUMBER and token.text.isdecimal() and len(token.text) < 10


def _spelling(tokens: list[Token]) -> str:
    """The text of a directive's tokens as it stands in the file."""
    if not tokens:
        return ""
    return tokens[0].source.text[tokens[0].offset : tokens[-1].offset + len(tokens[-1].text)]
