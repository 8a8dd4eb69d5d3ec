"""GLSL's built-in functions, as WGSL's where they are the same and as helpers where they are not.

atan(y, x)          atan2(y, x)
clamp(v, 0.0, 6.0)  clamp(v, vec4<f32>(0.0), vec4<f32>(6.0))
bitCount(u)         i32(countOneBits(u))
mod(x, y)           mod_f32(x, y)
"""

from __future__ import annotations

from collections.abc import Callable

from wgconv.compiler.ir import build, builtins, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Module
from wgconv.compiler.ir.tree import Builtin, Expression, Native
from wgconv.compiler.ir.types import FLOAT, HALF, INT, UINT, Matrix, Scalar
from wgconv.compiler.passes.lowering.narrow_integers import extract, widened
from wgconv.compiler.passes.lowering.operators import compare
from wgconv.compiler.wgsl import helpers

_RENAMED = {
    "inversesqrt": "inverseSqrt",
    "roundEven": "round",
    "faceforward": "faceForward",
    "bitfieldReverse": "reverseBits",
    "packHalf2x16": "pack2x16float",
    "unpackHalf2x16": "unpack2x16float",
    **{
        f"{verb}{kind}{shape}": f"{verb}{shape}{kind.lower()}"
        for verb in ("pack", "unpack")
        for kind in ("Unorm", "Snorm")
        for shape in ("4x8", "2x16")
    },
}
_SPLATTING = ("min", "max", "clamp", "step", "smoothstep", "mod")
"""Those that GLSL lets take a scalar beside a vector."""
_HELPERS = (
    "mod",
    "modf",
    "frexp",
    "uaddCarry",
    "usubBorrow",
    "umulExtended",
    "imulExtended",
    "min3",
    "max3",
    "mid3",
)
_HELPERS_FOR_SCALARS = ("faceforward", "reflect", "refract")


def lower_builtin_functions(module: Module) -> None:
    walk.rewrite_functions(module, has.BUILTIN, _rule)


def _rule(node: tree.TreeNode) -> tree.TreeNode:
    if not isinstance(node, Builtin):
        return _without_round_trip(node)
    name, arguments = node.name, node.arguments
    if name in _SPECIAL:
        return _SPECIAL[name](node, *arguments)
    if name in builtins.COMPARISONS:
        return compare(builtins.COMPARISONS[name], *arguments)
    if name in builtins.REINTERPRETATIONS:
        return _reinterpret(arguments[0], node.type)
    if name in _SPLATTING:
        arguments = [build.splat(argument, types.size_of(node.type)) for argument in arguments]
    if name in _HELPERS or (name in _HELPERS_FOR_SCALARS and isinstance(node.type, Scalar)):
        return helpers.call(name, node.type, arguments, node.own_traits)
    return Native(node.type, _RENAMED.get(name, name), arguments)


def _without_round_trip(node: tree.TreeNode) -> tree.TreeNode:
    """GLSL's counts of bits are ints, which the source often makes unsigned again."""
    match node:
        case tree.Construct(type=type, arguments=[tree.Construct(arguments=[count]) as signed]):
            is_unsigned = count.type is type and types.scalar_of(type) is UINT
            if is_unsigned and signed.type is types.with_scalar(type, INT):
                return count
    return node


def _reinterpret(value: Expression, result: types.Type) -> Expression:
    source, target = types.component(value.type), types.component(result)
    if source.bits == target.bits == 32:
        return build.bitcast(value, target)
    if source.bits == target.bits:
        if source is HALF:
            bits = helpers.by_component("half_to_bits", UINT, value)
            return _fields(bits, result)
        return helpers.by_component("half_from_bits", HALF, build.convert(value, UINT))
    if source is HALF:
        return Native(UINT, "pack2x16float", [build.convert(value, FLOAT)])
    if target is HALF:
        return build.convert(Native(types.vector(FLOAT, 2), "unpack2x16float", [value]), HALF)
    if source.bits > target.bits:
        count = types.size_of(result)
        shifts = tree.Literal(types.vector(UINT, count), tuple(range(0, source.bits, target.bits)))
        return _fields(build.binary(">>", build.splat(value, count), shifts), result)
    arguments = [build.convert(value, UINT), build.uint(source.bits)]
    return _fields(helpers.call(f"pack_{types.size_of(value.type)}", UINT, arguments), result)


def _fields(value: Expression, result: types.Type) -> Expression:
    """The low bits of each component, as another integer type."""
    scalar = types.component(result)
    value = build.convert(value, widened(scalar))
    if not scalar.is_narrow:
        return value
    return extract(result, value, build.uint(0), build.uint(scalar.bits))


def _mix(node: Builtin, x: Expression, y: Expression, share: Expression) -> Expression:
    return Native(
        node.type, "select" if types.component(share.type).kind == "b" else "mix", [x, y, share]
    )


def _counting(function: str) -> Callable[..., Expression]:
    return lambda _, x: build.convert(Native(x.type, function, [x]), INT)


def _extract(node: Builtin, value: Expression, *field: Expression) -> Expression:
    return extract(node.type, value, *(build.convert(each, UINT) for each in field))


def _insert(node: Builtin, base: Expression, bits: Expression, *field: Expression) -> Expression:
    return Native(node.type, "insertBits", [base, bits, *(build.convert(x, UINT) for x in field)])


def _classifying(name: str) -> Callable[..., Expression]:
    """isnan and isinf look at bits, since a WGSL compiler may assume that there are neither."""

    def classify(node: Builtin, x: Expression) -> Expression:
        if types.component(x.type) is types.DOUBLE:
            return helpers.call(f"double_{name}", node.type, [x])
        return helpers.call(name, node.type, [build.convert(x, FLOAT)])

    return classify


def _dot(node: Builtin, a: Expression, b: Expression) -> Expression:
    return (
        build.binary("*", a, b) if isinstance(a.type, Scalar) else Native(node.type, "dot", [a, b])
    )


def _integer_dot(node: Builtin, a: Expression, b: Expression, *total: Expression) -> Expression:
    scalar = types.component(node.type)
    return _accumulated(Native(scalar, "dot", [build.convert(x, scalar) for x in (a, b)]), *total)


def _packed_dot(node: Builtin, a: Expression, b: Expression, *total: Expression) -> Expression:
    if a.type is b.type:
        function = "dot4I8Packed" if node.type is INT else "dot4U8Packed"
        words = [build.convert(x, UINT) for x in (a, b)]
        return _accumulated(Native(node.type, function, words), *total)
    a, b = (
        _reinterpret(x, types.vector(types.SCALARS[f"{types.component(x.type).kind}8"], 4))
        for x in (a, b)
    )
    return _integer_dot(node, a, b, *total)


def _accumulated(product: Expression, total: Expression | None = None) -> Expression:
    scalar = types.component(product.type)
    if total is None:
        return product
    return helpers.call(f"saturating_add_{scalar.code}", scalar, [product, total])


def _outer_product(node: Builtin, column: Expression, row: Expression) -> Expression:
    assert isinstance(node.type, Matrix)
    columns = ", ".join(f"a * b[{i}]" for i in range(node.type.columns))
    return helpers.call("outer_product", node.type, [column, row], columns=columns)


def _matrix(node: Builtin) -> Matrix:
    assert isinstance(node.type, Matrix)
    return node.type


_SPECIAL: dict[str, Callable[..., Expression]] = {
    "atan": lambda node, *xs: Native(node.type, "atan2" if len(xs) == 2 else "atan", list(xs)),
    "mix": _mix,
    "not": lambda node, x: tree.Unary(node.type, "!", x),
    "isnan": _classifying("is_nan"),
    "isinf": _classifying("is_inf"),
    "dot": _dot,
    "dotEXT": _integer_dot,
    "dotAccSatEXT": _integer_dot,
    "dotPacked4x8EXT": _packed_dot,
    "dotPacked4x8AccSatEXT": _packed_dot,
    "normalize": lambda node, x: Native(
        x.type, "sign" if isinstance(x.type, Scalar) else node.name, [x]
    ),
    "bitCount": _counting("countOneBits"),
    "findLSB": _counting("firstTrailingBit"),
    "findMSB": _counting("firstLeadingBit"),
    "bitfieldExtract": _extract,
    "bitfieldInsert": _insert,
    "matrixCompMult": lambda node, a, b: helpers.by_column("*", _matrix(node), a, b),
    "outerProduct": _outer_product,
    "inverse": lambda node, m: helpers.call(f"inverse{_matrix(node).rows}", node.type, [m]),
    "expectEXT": lambda _, x, __: x,
}
