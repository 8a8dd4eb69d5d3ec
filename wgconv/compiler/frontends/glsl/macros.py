"""Macros: their definition and their expansion, by the rules of C++ that GLSL refers to."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from wgconv.compiler.frontends.glsl.lexer import kind_of, lex
from wgconv.compiler.frontends.glsl.limits import MAX_MACRO_TOKENS, MAX_NESTING
from wgconv.compiler.frontends.glsl.tokens import Kind, Token
from wgconv.compiler.ir.positions import Expansion, Source, error

_COMMENTS = (Kind.COMMENT, Kind.REMARK)
_COMPUTED = ("__LINE__", "__FILE__", "defined")


@dataclass(slots=True, frozen=True)
class Macro:
    name: Token
    parameters: tuple[str, ...] | None
    """None for a macro that is used without parentheses."""
    body: list[Token]

    def same_as(self, other: "Macro") -> bool:
        same_body = [token.text for token in self.body] == [token.text for token in other.body]
        return same_body and self.parameters == other.parameters


def parse_macro(name: Token, rest: list[Token]) -> Macro:
    """Read what follows `#define`."""
    if name.text in _COMPUTED:
        raise error(name, f"'{name.text}' cannot be defined as a macro")
    parameters = None
    if rest and rest[0].text == "(" and _touches(name, rest[0]):
        close = next((i for i, token in enumerate(rest) if token.text == ")"), None)
        if close is None:
            raise error(rest[0], "the macro's parameters have no closing ')'")
        parameters, rest = _parameters(rest[1:close]), rest[close + 1 :]
    for token in rest[:1] + rest[-1:]:
        if token.text == "##":
            raise error(token, "'##' needs a token on each side")
    return Macro(name, parameters, rest)


def given_macro(name: str, value: str) -> Macro:
    """Make a macro as -D does. The name may have parameters: "TWICE(x)"."""
    if kind_of(name.partition("(")[0]) is not Kind.NAME or name.lstrip() != name:
        raise ValueError(f"defines: {name!r} is not a macro's name")
    runs = lex(Source("<defines>", f"#define {name} {' '.join(value.splitlines())}"))
    _, _, word, *rest = runs[1]
    return parse_macro(word, rest)


def _touches(name: Token, bracket: Token) -> bool:
    return name.source.text[name.offset : bracket.offset].replace("\\\n", "") == name.text


def _parameters(tokens: list[Token]) -> tuple[str, ...]:
    names: dict[str, None] = {}
    for i, token in enumerate(tokens):
        if i % 2:
            if token.text != "," or i + 1 == len(tokens):
                raise error(token, "expected ', name' or ')' in the macro's parameters")
        elif token.text == ".":
            raise error(token, "GLSL has no macros with a variable number of arguments")
        elif token.kind is not Kind.NAME or token.text in names:
            raise error(token, "expected the name of a new parameter")
        else:
            names[token.text] = None
    return tuple(names)


class Expander:
    """Replaces macros by their bodies, within one budget for the whole shader."""

    def __init__(self, macros: dict[str, Macro]) -> None:
        self.macros = macros
        self.renumbering: dict[Source, tuple[int, int]] = {}
        """What `#line` adds to a file's `__LINE__`, and what it makes its `__FILE__`."""
        self._active: set[str] = set()
        self._budget = MAX_MACRO_TOKENS
        self._depth = 0

    def expand(self, runs: Iterator[list[Token]], *, condition: bool = False) -> list[Token]:
        """Expand runs of tokens. The next run is asked for only when the last is used up."""
        macros = self.macros
        output: list[Token] = []
        pending = _Pending(runs, self._active)
        stack = pending.stack
        while stack or pending.refill():
            token = stack.pop()
            if isinstance(token, str):
                self._active.discard(token)
            elif token.text in macros and not token.final:
                self._use(macros[token.text], token, pending, output, condition)
            elif token.text in _COMPUTED:
                output.append(self._compute(token, pending, condition))
            else:
                output.append(token)
        return output

    def _use(
        self, macro: Macro, name: Token, pending: "_Pending", output: list[Token], condition: bool
    ) -> None:
        if name.text in self._active:
            output.append(replace(name, final=True))
            return
        arguments: dict[str, list[Token]] = {}
        if macro.parameters is not None:
            if not pending.take_bracket(output):
                output.append(name)
                return
            arguments = self._arguments(name, macro.parameters, pending, output)
        body = self._substitute(macro, name, arguments, condition)
        self._active.add(name.text)
        pending.stack.append(name.text)
        pending.stack.extend(reversed(body))

    def _arguments(
        self, name: Token, parameters: tuple[str, ...], pending: "_Pending", output: list[Token]
    ) -> dict[str, list[Token]]:
        arguments: list[list[Token]] = [[]]
        depth = 0
        while (token := pending.take(output)) is not None:
            if depth == 0 and token.text == ")":
                break
            if depth == 0 and token.text == ",":
                arguments.append([])
                continue
            depth += (token.text == "(") - (token.text == ")")
            arguments[-1].append(token)
        else:
            raise error(name, f"the arguments of the macro {name.text} have no closing ')'")
        self._spend(sum(map(len, arguments)), name)
        if not parameters and arguments == [[]]:
            return {}
        if len(arguments) != len(parameters):
            expected = f"{len(parameters)} argument{'s' * (len(parameters) != 1)}"
            raise error(name, f"the macro {name.text} takes {expected}, not {len(arguments)}")
        return dict(zip(parameters, arguments, strict=True))

    def _substitute(
        self, macro: Macro, name: Token, arguments: dict[str, list[Token]], condition: bool
    ) -> list[Token]:
        use = Expansion(name.text, name)
        body = macro.body
        self._spend(len(body), name)
        expanded: dict[str, list[Token]] = {}
        result: list[Token] = []
        operand = 0  # where the left operand of a ## would start in the result
        for i, token in enumerate(body):
            text = token.text
            if text == "##":
                continue
            pasted = i > 0 and body[i - 1].text == "##"
            if text not in arguments:
                piece = [Token(token.source, token.offset, use, token.kind, text)]
            else:
                piece = arguments[text]
                if not pasted and not (i + 1 < len(body) and body[i + 1].text == "##"):
                    if text not in expanded:
                        expanded[text] = self._expand_argument(piece, name, condition)
                    piece = expanded[text]
                self._spend(len(piece), name)
            if not pasted:
                operand = len(result)
            elif piece and len(result) > operand:
                piece = [self._paste(result.pop(), piece[0]), *piece[1:]]
            result += piece
        return result

    def _expand_argument(self, tokens: list[Token], name: Token, condition: bool) -> list[Token]:
        if self._depth >= MAX_NESTING:
            raise error(name, f"macro calls nest deeper than the limit of {MAX_NESTING}")
        self._depth += 1
        tokens = self.expand(iter([tokens]), condition=condition)
        self._depth -= 1
        return tokens

    def _paste(self, left: Token, right: Token) -> Token:
        text = left.text + right.text
        self._spend(len(text), left)
        kind = kind_of(text)
        if kind is None:
            raise error(left, f"'{left.text}' ## '{right.text}' does not make one token")
        return replace(left, kind=kind, text=text, final=False)

    def _compute(self, token: Token, pending: "_Pending", condition: bool) -> Token:
        if token.text != "defined":
            place = token.outermost
            shift, file = self.renumbering.get(place.source, (0, 0))
            value = place.line + shift if token.text == "__LINE__" else file
        elif condition:
            bracket = pending.take_bracket([])
            name = pending.take([])
            close = pending.take([]) if bracket else name
            if (
                not name
                or name.kind is not Kind.NAME
                or not close
                or bracket != (close.text == ")")
            ):
                raise error(token, "expected 'defined NAME' or 'defined(NAME)'")
            value = int(name.text in self.macros or name.text in _COMPUTED[:2])
        else:
            return token
        return replace(token, kind=Kind.NUMBER, text=str(value))

    def _spend(self, count: int, name: Token) -> None:
        self._budget -= count
        if self._budget < 0:
            cause = f"macros expand to more than the limit of {MAX_MACRO_TOKENS:,} tokens"
            raise error(name.outermost, cause)


class _Pending:
    """The tokens yet to be read, last first. A string marks the end of that macro's body."""

    def __init__(self, runs: Iterator[list[Token]], active: set[str]) -> None:
        self.stack: list[Token | str] = []
        self._runs = runs
        self._active = active

    def refill(self) -> bool:
        for run in self._runs:
            if run:
                self.stack.extend(reversed(run))
                return True
        return False

    def take(self, comments: list[Token]) -> Token | None:
        """The next token, unexpanded. Comments on the way there are set aside."""
        while self.stack or self.refill():
            token = self.stack.pop()
            if isinstance(token, str):
                self._active.discard(token)
            elif token.kind in _COMMENTS:
                comments.append(token)
            else:
                return replace(token, final=True) if token.text in self._active else token
        return None

    def take_bracket(self, comments: list[Token]) -> bool:
        """Take the next token if it is '('."""
        token = self.take(comments)
        if token is not None and token.text != "(":
            self.stack.append(token)
        return token is not None and token.text == "("
