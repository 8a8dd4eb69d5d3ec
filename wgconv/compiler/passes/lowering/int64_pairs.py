"""Standard WGSL has no 64-bit integers. There each is a pair of words, and a vector an array.

    uint64_t key = a * b + 1ul;     alias u64 = vec2<u32>;
                                    let key = add_u64(multiply_u64(a, b), u64(1u, 0u));

The tree keeps its types, which the writer declares as aliases. So only operations change, and
not those that work bit by bit.
"""

from __future__ import annotations

from wgconv.compiler.ir import build, builtins, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.build import binary, select
from wgconv.compiler.ir.module import Module
from wgconv.compiler.ir.tree import Builtin, Expression
from wgconv.compiler.ir.types import BOOL, FLOAT, INT64, UINT, UINT64, Scalar, Type, Vector
from wgconv.compiler.passes.generated import Body, GeneratedFunctions
from wgconv.compiler.passes.lowering.int64 import split
from wgconv.compiler.wgsl import helpers

_OPERATORS = {
    "+": "add",
    "-": "subtract",
    "*": "multiply",
    "/": "divide",
    "%": "remainder",
    "<<": "shift_left",
    ">>": "shift_right",
    "<": "less",
    ">": "greater",
    "<=": "less_equal",
    ">=": "greater_equal",
    "==": "equal",
    "!=": "not_equal",
    "&": "and",
    "|": "or",
    "^": "xor",
}
_PARTS = {"/": "quotient", "%": "remainder"}


def lower_int64_to_pairs(module: Module) -> None:
    if not module.capabilities.int64:
        walk.rewrite_functions(module, has.INT64, _Pairs(module).rule)


def _is_negative(x: Expression) -> Expression:
    return binary("<", x, 0)


def _with_sign(x: Expression, negative: Expression) -> Expression:
    return select(x, tree.Unary(x.type, "-", x), negative)


def _apply(name: str, *arguments: Expression) -> Expression:
    return Builtin(arguments[0].type, name, list(arguments))


def _magnitude(x: Expression) -> Expression:
    return build.convert(_apply("abs", x), UINT64)


def _signed_quotient(a: Expression, b: Expression) -> Expression:
    before: list[tree.Statement] = []
    unsigned = binary("/", _magnitude(a), _magnitude(b))
    magnitude = build.let("magnitude", build.convert(unsigned, INT64), before)
    return build.sequence(before, _with_sign(magnitude, _is_negative(binary("^", a, b))))


def _signed_remainder(a: Expression, b: Expression) -> Expression:
    """It has the sign of the divisor."""
    before: list[tree.Statement] = []
    rest = build.let("rest", binary("-", a, binary("*", b, binary("/", a, b))), before)
    opposed = binary("&&", binary("!=", rest, 0), _is_negative(binary("^", rest, b)))
    return build.sequence(before, select(rest, binary("+", rest, b), opposed))


def _signed_to_float(x: Expression) -> Expression:
    return _with_sign(build.convert(_magnitude(x), FLOAT), _is_negative(x))


def _float_to_signed(x: Expression) -> Expression:
    magnitude = build.convert(build.convert(_apply("abs", x), UINT64), INT64)
    return _with_sign(magnitude, _is_negative(x))


_FUNCTIONS: dict[str, Body] = {
    "abs": lambda x: _with_sign(x, _is_negative(x)),
    "sign": lambda x: _with_sign(build.convert(binary("!=", x, 0), INT64), _is_negative(x)),
    "min": lambda a, b: select(a, b, binary("<", b, a)),
    "max": lambda a, b: select(a, b, binary("<", a, b)),
    "clamp": lambda x, low, high: _apply("min", _apply("max", x, low), high),
    "min3": lambda a, b, c: _apply("min", _apply("min", a, b), c),
    "max3": lambda a, b, c: _apply("max", _apply("max", a, b), c),
    "mid3": lambda a, b, c: _apply("clamp", c, _apply("min", a, b), _apply("max", a, b)),
}
"""On scalars, in terms of other 64-bit operations."""


class _Pairs:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._functions = GeneratedFunctions(module, self._lower)

    def _lower(self, node: walk.N) -> walk.N:
        return walk.rewrite(node, has.INT64, self.rule)

    def rule(self, node: tree.TreeNode) -> tree.TreeNode:
        if isinstance(node, tree.Assign) and node.operator and types.is_int64(node.target.type):
            return tree.Assign(node.target, self._binary(build.operation(node)))
        if not isinstance(node, Expression):
            return node
        operands = [child for child in walk.children(node) if isinstance(child, Expression)]
        if not operands or not any(types.is_int64(each.type) for each in (node, *operands)):
            return node
        if build.known(node) is not None:
            return tree.Literal(node.type, node.value)
        match node:
            case tree.Binary():
                return self._binary(node)
            case tree.Unary(operator="-", operand=operand):
                zero = build.number(types.component(node.type), 0)
                return self._binary(tree.Binary(node.type, "-", zero, operand))
            case tree.Unary() if isinstance(node.type, Vector):
                return self._on_vectors("not", node, lambda x: tree.Unary(x.type, "~", x))
            case tree.Swizzle():
                return self._swizzle(node)
            case tree.Construct() if isinstance(node.type, Vector):
                return self._vector(node)
            case tree.Construct(arguments=[value]) if isinstance(node.type, Scalar):
                return self._conversion(value, node.type)
            case Builtin():
                return self._builtin(node)
            case tree.Native(function=str(name), own_traits=traits) if isinstance(
                node.type, Vector
            ) and name.startswith(("select", "subgroup", "quad")):
                scalar = node.type.scalar
                return self._on_vectors(
                    name, node, lambda *parts: tree.Native(scalar, name, list(parts), traits)
                )
        return node

    def _on_vectors(self, verb: str, node: Expression, body: Body) -> Expression:
        operands = [child for child in walk.children(node) if isinstance(child, Expression)]
        wide = next(x.type for x in (*operands, node) if types.is_int64(x.type))
        name = f"{verb}_{types.component(wide).code}vec{types.size_of(node.type)}"
        return self._functions.by_component(name, node.type, operands, body)

    def _on_scalars(self, verb: str, result: Type, body: Body, *given: Expression) -> Expression:
        name = f"{verb}_{types.component(given[0].type).code}"
        return self._functions.call(name, result, dict(zip("abc", given, strict=False)), body)

    def _binary(self, node: tree.Binary) -> Expression:
        operator, left, right = node.operator, node.left, node.right
        verb = _OPERATORS[operator]
        if isinstance(node.type, Vector):
            return self._on_vectors(verb, node, lambda a, b: binary(operator, a, b))
        if operator in ("&", "|", "^"):
            return node
        if operator in ("/", "%") and node.type is INT64:
            body = _signed_quotient if operator == "/" else _signed_remainder
            return self._on_scalars(verb, INT64, body, left, right)
        if operator in ("/", "%"):
            return helpers.call("long", UINT64, [left, right], part=_PARTS[operator])
        if operator in (">", "<="):
            left, right = right, left
        verb = {">": "less", "<=": "less", ">=": "less", "!=": "equal"}.get(operator, verb)
        high = "i32" if left.type is INT64 else "u32"
        result = helpers.call(verb, node.type, [left, right], high=high)
        return build.negate(result) if operator in ("<=", ">=", "!=") else result

    def _swizzle(self, node: tree.Swizzle) -> Expression:
        if len(node.components) == 1:
            return build.index(node.base, node.components[0])

        def pick(vector: Expression) -> Expression:
            return tree.Construct(node.type, [build.index(vector, i) for i in node.components])

        if build.is_fixed(node.base):
            return pick(node.base)
        letters = "".join("xyzw"[i] for i in node.components)
        return self._functions.call(f"{letters}_of", node.type, {"vector": node.base}, pick)

    def _vector(self, node: tree.Construct) -> Expression:
        """An array's constructor takes each element, and converts nothing."""
        scalar, size = types.component(node.type), types.size_of(node.type)
        if len(node.arguments) == size:
            return node
        if len(node.arguments) == 1:
            name = f"{types.word(node.type)}_from_{types.word(node.arguments[0].type)}"
            return self._functions.by_component(
                name, node.type, node.arguments, lambda part: build.convert(part, scalar)
            )

        def gather(*pieces: Expression) -> Expression:
            parts = [build.swizzle(x, [i]) for x in pieces for i in range(types.size_of(x.type))]
            return tree.Construct(node.type, parts)

        pieces = dict(zip("abc", node.arguments, strict=False))
        return self._functions.call(f"make_{types.word(node.type)}", node.type, pieces, gather)

    def _conversion(self, value: Expression, target: Scalar) -> Expression:
        source = types.component(value.type)
        if source.bits == target.bits == 64:
            return tree.Construct(target, [value])
        if target is BOOL:
            return self._binary(tree.Binary(BOOL, "!=", value, build.number(source, 0)))
        if target.kind == "f" and source is INT64:
            return build.convert(
                self._on_scalars("f32_from", FLOAT, _signed_to_float, value), target
            )
        if target.kind == "f":
            return build.convert(helpers.call("f32_from_u64", FLOAT, [value]), target)
        if source.bits == 64:
            return build.convert(build.swizzle(split(self._module, value), [0]), target)
        if source.kind == "f" and target is INT64:
            return self._on_scalars(
                "i64_from", INT64, _float_to_signed, build.convert(value, FLOAT)
            )
        if source.kind == "f":
            return helpers.call("u64_from_f32", UINT64, [build.convert(value, FLOAT)])
        if source.kind == "i":
            return helpers.call("sign_extend", target, [value])
        return helpers.call("zero_extend", target, [build.convert(value, UINT)])

    def _builtin(self, node: Builtin) -> Expression:
        name, body = node.name, _FUNCTIONS.get(node.name)
        if name in builtins.COMPARISONS:
            return self._binary(tree.Binary(node.type, builtins.COMPARISONS[name], *node.arguments))
        if name == "mix" and isinstance(node.type, Vector):
            return self._on_vectors("select", node, select)
        if body is None:
            return node
        if isinstance(node.type, Vector):
            return self._on_vectors(name, node, lambda *parts: _apply(name, *parts))
        return self._on_scalars(name, node.type, body, *node.arguments)
