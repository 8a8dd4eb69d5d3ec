"""Expressions. Chains of operators are read by loops, so only brackets make the parser recurse."""

from wgconv.compiler.frontends.glsl import syntax
from wgconv.compiler.frontends.glsl.limits import MAX_DEPTH
from wgconv.compiler.frontends.glsl.parser.cursor import Cursor
from wgconv.compiler.frontends.glsl.parser.keywords import GENERIC_TYPES, KEYWORDS
from wgconv.compiler.frontends.glsl.parser.numbers import parse_number
from wgconv.compiler.frontends.glsl.syntax import Expression
from wgconv.compiler.frontends.glsl.tokens import Kind, Token
from wgconv.compiler.ir.positions import error

_LEVELS = ("||", "^^", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: n for n, level in enumerate(_LEVELS, 1) for symbol in level.split()}
_ASSIGNMENTS = frozenset({"=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "|=", "^="})
_PREFIXES = frozenset({"+", "-", "!", "~", "++", "--"})
_SUFFIXES = frozenset({"[", ".", "++", "--"})


class ExpressionParser(Cursor):
    _height = 0
    """The levels in the tree of the expression that was read last."""

    def expression(self) -> Expression:
        """expression: assignment (',' assignment)*"""
        first = self.assignment()
        if self.token.text != ",":
            return first
        comma, height = self.advance(), self._height
        rest = self._assignments()
        self._grow(height)
        return syntax.Comma(comma, [first, *rest])

    def assignment(self) -> Expression:
        """assignment: binary ('?' expression ':' assignment | assignment_operator assignment)?"""
        self.enter()
        node = self._binary()
        waiting: list[tuple[Token, Expression, Expression | None, int]] = []
        while self.token.text == "?" or self.token.text in _ASSIGNMENTS:
            symbol, then, height = self.advance(), None, self._height
            if symbol.text == "?":
                then = self.expression()
                self.expect(":")
            waiting.append((symbol, node, then, max(height, self._height)))
            node = self._binary()
        for symbol, left, then, height in reversed(waiting):
            self._grow(height)
            if then is None:
                node = syntax.Assignment(symbol, symbol.text, left, node)
            else:
                node = syntax.ConditionalExpression(symbol, left, then, node)
        self.leave()
        return node

    def _binary(self, weakest: int = 1) -> Expression:
        """binary: unary (operator unary)*, by the table of precedence"""
        node = self._unary()
        waiting: list[tuple[Expression, int, Token, int]] = []
        while True:
            level = _PRECEDENCE.get(self.token.text, 0)
            while waiting and waiting[-1][3] >= level:
                left, height, symbol, _ = waiting.pop()
                self._grow(height)
                node = syntax.BinaryExpression(symbol, symbol.text, left, node)
            if level < weakest:
                return node
            waiting.append((node, self._height, self.advance(), level))
            node = self._unary()

    def _unary(self) -> Expression:
        """unary: ('+' | '-' | '!' | '~' | '++' | '--')* primary suffix*"""
        prefixes = []
        while self.token.text in _PREFIXES:
            self.enter()
            prefixes.append(self.advance())
        node = self._primary()
        while self.token.text in _SUFFIXES:
            node = self._suffix(node)
        for symbol in reversed(prefixes):
            self.leave()
            self._grow(0)
            if symbol.text in ("++", "--"):
                node = syntax.Increment(symbol, symbol.text, node, prefix=True)
            else:
                node = syntax.UnaryExpression(symbol, symbol.text, node)
        return node

    def _suffix(self, base: Expression) -> Expression:
        """suffix: '[' expression ']' | '.' name | '.length()' | '++' | '--'"""
        symbol, height = self.advance(), self._height
        node: Expression
        if symbol.text == "[":
            node = syntax.Subscript(symbol, base, self.expression())
            self.expect("]")
        elif symbol.text == ".":
            name = self.name("a member or a swizzle")
            if name.text == "length" and self.accept("("):
                self.expect(")")
                node = syntax.Length(name, base)
            else:
                node = syntax.FieldSelection(name, base, name.text)
        else:
            node = syntax.Increment(symbol, symbol.text, base, prefix=False)
        self._grow(height)
        return node

    def _primary(self) -> Expression:
        """primary: name | call | literal | '(' expression ')'"""
        token = self.token
        self._height = 1
        if token.kind is Kind.NAME and token.text not in KEYWORDS:
            following = self.peek().text
            if following == "[":
                following = self.past_brackets(1).text
            if following == "(" or token.text in GENERIC_TYPES:
                return syntax.CallExpression(token, self.type_name(), self.arguments())
            return syntax.Identifier(self.advance(), token.text)
        if token.kind is Kind.NUMBER:
            return parse_number(self.advance())
        if self.accept("("):
            node = self.expression()
            self.expect(")")
            return node
        if token.text in ("true", "false"):
            return syntax.LiteralExpression(
                self.advance(), token.text == "true", "bool", token.text
            )
        if token.kind is Kind.STRING:
            return syntax.String(self.advance(), token.text)
        raise self.unexpected("an expression")

    def arguments(self) -> list[Expression]:
        """arguments: '(' ('void' | assignment (',' assignment)*)? ')'"""
        self.expect("(")
        if self.token.text == "void" and self.peek().text == ")":
            self.advance()
        arguments = [] if self.token.text == ")" else self._assignments()
        self.expect(")")
        self._grow(0)
        return arguments

    def _assignments(self) -> list[Expression]:
        items = [self.assignment()]
        height = self._height
        while self.accept(","):
            items.append(self.assignment())
            height = max(height, self._height)
        self._height = height
        return items

    def type_name(self) -> syntax.TypeName:
        """type_name: name ('<' parameter (',' parameter)* '>')? dimensions"""
        name = self.name("a type")
        parameters: list[Expression] = []
        if name.text in GENERIC_TYPES and self.accept("<"):
            self.enter()
            while not parameters or self.accept(","):
                parameters.append(self._binary(_PRECEDENCE[">"] + 1))
            self.leave()
            self.expect(">")
        return syntax.TypeName(name, name.text, self.dimensions(), None, parameters)

    def dimensions(self) -> syntax.Dimensions:
        """dimensions: ('[' assignment? ']')*"""
        sizes: syntax.Dimensions = []
        while self.token.text == "[" and self.peek().text != "[":
            self.enter()
            self.advance()
            sizes.append(None if self.token.text == "]" else self.assignment())
            self.expect("]")
        for _ in sizes:
            self.leave()
        return sizes

    def _grow(self, other_height: int) -> None:
        """Count a new node over the last expression and over one of another height."""
        self._height = max(self._height, other_height) + 1
        if self._height > MAX_DEPTH:
            cause = f"the expression chains more operations than the limit of {MAX_DEPTH}"
            raise error(self.token, cause)
