"""The value of the expression in an `#if`, in 32-bit signed integers as glslang has it."""

import operator
from collections.abc import Callable
from dataclasses import replace

from wgconv.compiler.frontends.glsl import syntax
from wgconv.compiler.frontends.glsl.parser.expressions import ExpressionParser
from wgconv.compiler.frontends.glsl.tokens import Kind, Token
from wgconv.compiler.ir import values
from wgconv.compiler.ir.positions import error

_UNARY: dict[str, Callable[[int], int]] = {
    "+": operator.pos,
    "-": operator.neg,
    "~": operator.invert,
    "!": operator.not_,
}
_BINARY: dict[str, Callable[[int, int], int]] = {
    **values.EXACT,
    "%": lambda a, b: a - int(a / b) * b,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
    "^^": lambda a, b: bool(a) != bool(b),
}


def evaluate_condition(tokens: list[Token]) -> int:
    """Evaluate tokens whose macros are expanded. A name that is left counts as zero."""
    tokens = [replace(t, kind=Kind.NUMBER, text="0") if t.kind is Kind.NAME else t for t in tokens]
    parser = ExpressionParser(tokens, tokens[-1], "the end of the line")
    expression = parser.assignment()
    if parser.token.kind is not Kind.END:
        raise parser.unexpected("an operator or the end of the line")
    return _value(expression)


def _value(node: syntax.Expression) -> int:
    chain = []
    while isinstance(node, syntax.BinaryExpression):
        chain.append(node)
        node = node.left
    match node:
        case syntax.LiteralExpression(value=int(number)):
            value = _wrap(number)
        case syntax.UnaryExpression():
            value = _wrap(_UNARY[node.operator](_value(node.operand)))
        case _:
            raise error(node.position, "an #if takes only integers and their operators")
    for link in reversed(chain):
        decided = link.operator == ("||" if value else "&&")
        right = 0 if decided else _value(link.right)
        if right == 0 and link.operator in ("/", "%"):
            raise error(link.position, "division by zero in #if")
        value = _wrap(_BINARY[link.operator](value, right))
    return value


def _wrap(value: int) -> int:
    return (value + 2**31) % 2**32 - 2**31
