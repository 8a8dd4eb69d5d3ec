"""Writes types and expressions, with parentheses and suffixes only where WGSL needs them."""

from __future__ import annotations

import functools
import re

from wgconv.compiler.capabilities import Capabilities
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir import tree, types
from wgconv.compiler.ir.build import COMPARISONS
from wgconv.compiler.ir.module import POINTERS, Helper
from wgconv.compiler.ir.tree import Binary, Expression, Literal
from wgconv.compiler.ir.types import (
    Array,
    Atomic,
    Cooperative,
    Matrix,
    Scalar,
    Struct,
    Type,
    Vector,
)
from wgconv.compiler.ir.values import Value
from wgconv.compiler.wgsl import spelling
from wgconv.compiler.wgsl.names import Names

_MULTIPLICATIVE = frozenset("*/%")
_ARITHMETIC = _MULTIPLICATIVE | {"+", "-"}
_SHIFTS = frozenset(("<<", ">>"))
_TESTS = _ARITHMETIC | _SHIFTS | set(COMPARISONS)

_BARE_OPERANDS: dict[str, tuple[frozenset[str], frozenset[str]]] = {
    **dict.fromkeys(_MULTIPLICATIVE, (_MULTIPLICATIVE, frozenset())),
    **dict.fromkeys("+-", (_ARITHMETIC, _MULTIPLICATIVE)),
    **dict.fromkeys(_SHIFTS, (frozenset(), frozenset())),
    **dict.fromkeys(COMPARISONS, (_ARITHMETIC, _ARITHMETIC)),
    **{operator: (frozenset([operator]), frozenset()) for operator in "&|^"},
    **{operator: (_TESTS | {operator}, _TESTS) for operator in ("&&", "||")},
}
"""For each operator, those that its left and its right operand may have without parentheses."""


@functools.lru_cache(maxsize=1024)
def words(text: str) -> frozenset[str]:
    """The names that a piece of our own WGSL calls, or uses as types and enumerants."""
    return frozenset(re.findall(r"\w+(?=[(<])|\b(?:[fiu](?:32|64)|f16|bool|function)\b", text))


class ExpressionWriter:
    def __init__(self, names: Names, capabilities: Capabilities) -> None:
        self.capabilities = capabilities
        self.names = names
        self.predeclared: set[str] = set()
        """All of WGSL's own names that were written."""
        self.structs: dict[Struct, None] = {}
        self.helpers: dict[Helper, None] = {}
        self.atomics: set[Scalar] = set()
        """What the atomic types that were written hold."""

    def own(self, name: str) -> str:
        self.predeclared.add(name)
        return self.names.predeclared(name)

    def type(self, type: Type) -> str:
        match type:
            case Array(element, length):
                size = "" if length is None else f", {length}"
                return f"{self.own('array')}<{self.type(element)}{size}>"
            case Struct():
                self.structs[type] = None
                return self.names.use(type)
            case Atomic(scalar):
                self.atomics.add(scalar)
                return f"{self.own('atomic')}<{self.type(scalar)}>"
            case Cooperative(scalar, rows, columns, use):
                name = self.own(f"subgroup_matrix_{('left', 'right', 'result')[use]}")
                return f"{name}<{self.own(scalar.code)}, {columns}, {rows}>"
            case Vector(name, scalar) if self._is_pair(scalar):
                self.type(scalar)
                return self.own(name)
        text = spelling.numeric_type(type)
        for word in words(text):
            self.own(word)
        return text

    def _is_pair(self, scalar: Scalar) -> bool:
        return scalar.bits == 64 and scalar.is_integer and not self.capabilities.int64

    def expression(self, node: Expression, typed: bool = True) -> str:
        """Unless it must be `typed`, a literal may take its type from where it stands."""
        match node:
            case tree.Name(variable=variable):
                name = self.names.use(variable)
                return f"*{name}" if variable.space in POINTERS else name
            case Binary():
                return self._binary(node)
            case Literal():
                return self._literal(node.value, node.type, typed, node.hexadecimal)
            case tree.Member(base=base):
                assert isinstance(base.type, Struct)
                return f"{self._primary(base)}.{self.names.field(base.type, node.name)}"
            case tree.Index():
                return f"{self._primary(node.base)}[{self.expression(node.index, typed=False)}]"
            case tree.Swizzle():
                letters = "".join([node.letters[i] for i in node.components])
                return f"{self._primary(node.base)}.{letters}"
            case tree.Construct():
                if (inner := _unconverted(node)) is not node:
                    return self.expression(inner)
                converts = len(node.arguments) == 1 and isinstance(node.type, Scalar)
                return f"{self.type(node.type)}({self._list(node.arguments, converts)})"
            case tree.Native():
                return self._native(node)
            case tree.Call():
                return f"{self.names.use(node.function)}({self._list(node.arguments, False)})"
            case tree.Unary():
                return node.operator + self._primary(node.operand)
            case tree.Reference(place=tree.Name(variable=variable)) if variable.space in POINTERS:
                return self.names.use(variable)
            case tree.Reference():
                return f"&{self.expression(node.place)}"
        raise AssertionError(f"{type(node).__name__} was not lowered")

    def _primary(self, node: Expression) -> str:
        text = self.expression(node)
        compound = isinstance(_unconverted(node), (Binary, tree.Unary))
        return f"({text})" if compound or text[0] in "*-" else text

    def _list(self, nodes: list[Expression], typed: bool) -> str:
        # In `f(a < b, c > d)`, WGSL would read `a<b, c>` as a template.
        texts = [self.expression(node, typed) for node in nodes]
        for number, node in enumerate(nodes[:-1]):
            if _has_bare_less(node) and any(">" in text for text in texts[number + 1 :]):
                texts[number] = f"({texts[number]})"
        return ", ".join(texts)

    def _binary(self, node: Binary) -> str:
        operator, left, right = node.operator, _unconverted(node.left), _unconverted(node.right)
        first = self.expression(left, operator in _SHIFTS or isinstance(right, Literal))
        second = self.expression(right, typed=False)
        on_left, on_right = _BARE_OPERANDS[operator]
        if isinstance(left, Binary) and left.operator not in on_left:
            first = f"({first})"
        if isinstance(right, Binary) and right.operator not in on_right:
            second = f"({second})"
        return f"{first} {operator} {second}"

    def _native(self, node: tree.Native) -> str:
        function = node.function
        if isinstance(function, Helper):
            self.helpers[function] = None
            if not self.names.is_declared(function):
                self.names.declare(function, outermost=True)
            return f"{self.names.use(function)}({self._list(node.arguments, typed=False)})"
        name = self.own(function)
        if name == "bitcast":
            name = f"bitcast<{self.type(node.type)}>"
        elif node.template:
            parts = (self.own(x) if isinstance(x, str) else self.type(x) for x in node.template)
            name = f"{name}<{', '.join(parts)}>"
        # A bare literal is safe beside an argument of its own type.
        run_time_types = {each.type for each in node.arguments if each.traits & has.RUNTIME}
        typed = any(isinstance(x, Literal) and x.type not in run_time_types for x in node.arguments)
        return f"{name}({self._list(node.arguments, typed and not name.startswith('texture'))})"

    def _literal(self, value: Value, type: Type, typed: bool, hexadecimal: bool) -> str:
        if isinstance(type, Scalar):
            if self._is_pair(type):
                high, low = divmod(value % (1 << 64), 1 << 32)
                in_hex = hexadecimal or high > 0
                halves = (spelling.number(x, types.UINT, True, in_hex) for x in (low, high))
                return f"{self.type(type)}({', '.join(halves)})"
            if type is types.HALF or type.bits == 64:
                self.predeclared.add(type.code)
            return spelling.number(value, type, typed, hexadecimal)
        if isinstance(type, Struct):
            part_types = [field.type for field in type.fields.values()]
        else:
            part_types = [types.element_of(type)] * len(value)
        pairs = zip(value, part_types, strict=True)
        parts = [self._literal(part, each, False, hexadecimal) for part, each in pairs]
        if isinstance(type, Vector) and len(set(parts)) == 1 and not self._is_pair(type.scalar):
            parts = parts[:1]
        return f"{self.type(type)}({', '.join(parts)})"


def _unconverted(node: Expression) -> Expression:
    """Skip conversions between integers that WGSL holds in the same type."""
    while isinstance(node, tree.Construct) and len(node.arguments) == 1:
        inner = node.arguments[0]
        if not isinstance(node.type, (Scalar, Vector, Matrix)):
            break
        if spelling.numeric_type(node.type) != spelling.numeric_type(inner.type):
            break
        node = inner
    return node


def _has_bare_less(node: Expression) -> bool:
    if not isinstance(node, Binary):
        return False
    return node.operator == "<" or (node.operator in ("&&", "||") and _has_bare_less(node.right))
