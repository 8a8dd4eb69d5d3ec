"""Operators that WGSL lacks, restricts or defines otherwise.

a == b          all(a == b)             on vectors; a helper for larger things
x != y          !(x == y)               on floats, as wgpu's != is false for a NaN
v >> n          v >> vec2(u32(n))
v & 1           v & vec2(1)
p ^^ q          p != q
m + 1.0         a helper that goes column by column, as for -m and m / n
i % n           mod_i32(i, n)           with the sign of n, unless neither can be negative
"""

from __future__ import annotations

from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Function, Module, Space, Variable
from wgconv.compiler.ir.tree import Binary, Block, Expression, Statement
from wgconv.compiler.ir.types import BOOL, UINT, Matrix, Scalar, Struct, Type, Vector
from wgconv.compiler.passes.ranges import Ranges
from wgconv.compiler.wgsl import helpers


def lower_operators(module: Module) -> None:
    operators = _Operators(module)
    for variable in module.variables:
        for field in ("initializer", "length"):
            if (value := getattr(variable, field)) is not None:
                setattr(variable, field, walk.rewrite(value, has.OPERATOR, _outside_functions))
    for function in module.functions:
        operators.ranges = Ranges(module, function)
        function.body = walk.rewrite(function.body, has.OPERATOR, operators.rule)


def compare(operator: str, left: Expression, right: Expression) -> Expression:
    """A comparison of two scalars, or of two vectors by component."""
    if operator == "!=" and types.component(left.type).kind == "f":
        equal = build.binary("==", left, right)
        return tree.Unary(equal.type, "!", equal)
    return build.binary(operator, left, right)


def _outside_functions(node: tree.TreeNode) -> tree.TreeNode:
    """No helper can be called there, so a remainder of overrides corrects its sign in place."""
    if not (isinstance(node, Binary) and node.operator == "%" and node.traits & has.OVERRIDE):
        return _spelling(node)
    if types.component(node.type).kind == "u":
        return node
    if isinstance(node.right, tree.Literal) and node.right.constant > 0:
        wrong = build.binary("<", node, 0)
    else:
        opposed = build.binary("<", build.binary("^", node, node.right), 0)
        wrong = build.binary("&&", build.binary("!=", node, 0), opposed)
    correction = tree.Native(node.type, "select", [build.number(node.type, 0), node.right, wrong])
    return build.binary("+", node, correction)


def _spelling(node: tree.TreeNode) -> tree.TreeNode:
    """The differences that need no helper, and so also hold outside functions."""
    if isinstance(node, tree.Unary) and node.operator == "-":
        scalar = types.component(node.type)
        if scalar.kind == "u":
            return Binary(node.type, "-", build.number(scalar, 0), node.operand)
    if not isinstance(node, Binary):
        return node
    operator, left, right = node.operator, node.left, node.right
    size = types.size_of(node.type)
    if operator == "^^":
        return build.binary("!=", left, right)
    if operator in ("<<", ">>"):
        return Binary(node.type, operator, left, build.splat(build.convert(right, UINT), size))
    if operator in ("&", "|", "^") and left.type is not right.type:
        return Binary(node.type, operator, build.splat(left, size), build.splat(right, size))
    return node


class _Operators:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.ranges: Ranges
        self.comparisons: dict[Type, Function] = {}

    def rule(self, node: tree.TreeNode) -> tree.TreeNode:
        if isinstance(node, Binary):
            return self._binary(node)
        if isinstance(node, tree.Assign) and node.operator:
            operation = build.operation(node)
            lowered = self._binary(operation)
            if isinstance(lowered, Binary) and lowered.left is node.target:
                return tree.Assign(node.target, lowered.right, node.operator, node.increment)
            return tree.Assign(node.target, lowered)
        if isinstance(node, tree.Unary) and isinstance(node.type, Matrix):
            return Binary(node.type, "*", node.operand, build.number(node.type.scalar, -1))
        return _spelling(node)

    def _binary(self, node: Binary) -> Expression:
        operator, left, right = node.operator, node.left, node.right
        if operator in ("==", "!=") and node.type is BOOL:
            if isinstance(left.type, Scalar):
                return compare(operator, _for_zero_test(left, right), right)
            # naga's `!=` is false for a NaN, where GLSL's is true.
            whole = isinstance(left.type, Vector) and left.type.scalar.kind != "f"
            if operator == "!=" and whole:
                return tree.Native(BOOL, "any", [build.binary("!=", left, right)])
            equal = self._equal(left, right)
            return equal if operator == "==" else build.negate(equal)
        if operator == "%" and types.component(node.type).kind == "i":
            if types.is_int64(node.type) and not self.module.capabilities.int64:
                return node  # That of a pair of words has the right sign.
            if self.ranges.is_natural(left) and self.ranges.is_natural(right):
                return node
            size = types.size_of(node.type)
            return helpers.call("mod_int", node.type, [build.splat(x, size) for x in (left, right)])
        by_column = operator == "/" or (operator != "*" and left.type is not right.type)
        if by_column and isinstance(node.type, Matrix):
            return helpers.by_column(operator, node.type, left, right)
        result = _spelling(node)
        assert isinstance(result, Expression)
        return result

    def _equal(self, left: Expression, right: Expression) -> Expression:
        type = left.type
        if isinstance(type, (Scalar, Vector)):
            equal = build.binary("==", left, right)
            return equal if isinstance(type, Scalar) else tree.Native(BOOL, "all", [equal])
        if type not in self.comparisons:
            self.comparisons[type] = self._comparison(type)
            self.module.items.append(self.comparisons[type])
        return tree.Call(BOOL, self.comparisons[type], [left, right])

    def _comparison(self, type: Type) -> Function:
        parameters = [Variable(name, type, Space.PARAMETER) for name in "ab"]
        a, b = (build.name(parameter) for parameter in parameters)

        def require(first: Expression, second: Expression) -> Statement:
            different = build.negate(self._equal(first, second))
            return build.when(different, tree.Jump("return", tree.Literal(BOOL, False)))

        if isinstance(type, Struct):
            checks = [require(build.member(a, name), build.member(b, name)) for name in type.fields]
        else:
            count = types.length_of(type) or 0
            checks = [
                build.repeat(count, lambda i: [require(build.index(a, i), build.index(b, i))])
            ]
        body = Block([*checks, tree.Jump("return", tree.Literal(BOOL, True))])
        return Function(f"equal_{types.word(type)}", BOOL, parameters, body, has_effects=False)


def _for_zero_test(value: Expression, other: Expression) -> Expression:
    """Whether a remainder is zero does not depend on its sign."""
    if build.known(other) == 0 and helpers.is_call(value, "mod_int"):
        assert isinstance(value, tree.Native)
        return Binary(value.type, "%", *value.arguments)
    return value
