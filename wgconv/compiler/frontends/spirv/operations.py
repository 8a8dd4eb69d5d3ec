"""The instructions that compute a value from values alone.

Each row takes the result's type and the operands. What it gives may differ from that type in its
sign, which `compute` mends.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TypeAlias

from wgconv.compiler.frontends.spirv import composites, opcodes
from wgconv.compiler.frontends.spirv.errors import InvalidInstruction, NotTranslated, require
from wgconv.compiler.frontends.spirv.typing_rules import (
    as_int32,
    as_kind,
    as_type,
    builtin,
    overloads,
    reusable,
    scalar_in,
    with_kind,
)
from wgconv.compiler.ir import build, builtins, tree, types
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.tree import Expression, Literal, Statement
from wgconv.compiler.ir.types import BOOL, FLOAT, INT, UINT, Matrix, Scalar, Struct, Type, Vector

Rule: TypeAlias = Callable[..., Expression]

LAZY = frozenset(("LogicalAnd", "LogicalOr", "Select"))
"""Those whose counterpart in the IR may skip an operand, which must therefore have no effect."""

_VECTOR_COMPARISONS = {operator: name for name, operator in builtins.COMPARISONS.items()}
_MAX_REPLICAS = 256
_WRITES_ARGUMENTS = has.RUNTIME | has.GUARDED | has.EFFECT


def compute(
    op: str, type: Type, operands: Sequence[int], take: Callable[[int], Expression]
) -> Expression:
    """`take` gives the value of an id."""
    count = opcodes.BY_NAME[op].leading_ids
    if op in ("CompositeConstruct", "VectorShuffle"):
        ids = operands if op == "CompositeConstruct" else operands[:2]
        taken = [take(ids[0])] * len(ids) if len(set(ids)) == 1 else [take(id) for id in ids]
        if op == "CompositeConstruct":
            return composites.construct(type, taken)
        return as_type(composites.shuffle(taken[0], taken[1], operands[2:]), type)
    arguments = [take(id) for id in operands[:count]]
    if op == "CompositeExtract":
        return as_type(composites.extract(arguments[0], operands[1:]), type)
    return as_type(RULES[op](type, *arguments), type)


def _operator(operator: str, kind: str = "") -> Rule:
    """With no kind, it works on the bits of integers, whichever sign they have."""

    def rule(type: Type, left: Expression, right: Expression) -> Expression:
        type = with_kind(type, kind or scalar_in(type, "iu").kind)
        left, right = as_type(left, type), as_type(right, type)
        if operator in "+-*/":
            scalar = _unsplatted(right)
            left, right = (left, scalar) if scalar is not right else (_unsplatted(left), right)
        return tree.Binary(type, operator, left, right)

    return rule


def _unsplatted(value: Expression) -> Expression:
    """The `s` of `vec4(s)`, since an operator takes a scalar beside a vector."""
    if not isinstance(value.type, Vector):
        return value
    scalar = value.type.scalar
    if isinstance(value, tree.Construct) and [x.type for x in value.arguments] == [scalar]:
        return value.arguments[0]
    if isinstance(value, Literal) and len(set(map(repr, value.constant))) == 1:
        return Literal(scalar, value.constant[0])
    return value


def _add(type: Type, left: Expression, right: Expression) -> Expression:
    """glslang changes the sign of a specialization constant by adding zero."""
    total = _operator("+")(type, left, right)
    return left if isinstance(right, Literal) and right.constant == 0 else total


def _remainder(kind: str) -> Rule:
    """With the sign of the dividend, where the IR's has that of the divisor."""

    def rule(type: Type, left: Expression, right: Expression) -> Expression:
        type = with_kind(type, kind)
        before: list[Statement] = []
        a, b = (reusable(as_type(side, type), before) for side in (left, right))
        quotient = build.binary("/", a, b)
        whole = builtin("trunc", quotient) if kind == "f" else quotient
        return build.sequence(before, build.binary("-", a, build.binary("*", b, whole)))

    return rule


def _shift(operator: str, kind: str = "") -> Rule:
    def rule(type: Type, value: Expression, count: Expression) -> Expression:
        type = with_kind(type, kind or scalar_in(type, "iu").kind)
        scalar_in(count.type, "iu")
        require(types.size_of(count.type) == types.size_of(type), "each component needs a count")
        if isinstance(count, tree.Construct) and count.type is INT:
            count = as_kind(count, "u")
        return tree.Binary(type, operator, as_type(value, type), _unsplatted(count))

    return rule


def _unary(operator: str, kinds: str) -> Rule:
    def rule(type: Type, value: Expression) -> Expression:
        scalar_in(type, kinds)
        return tree.Unary(type, operator, as_type(value, type))

    return rule


def _not(value: Expression) -> Expression:
    scalar_in(value.type, "b")
    return build.negate(value) if value.type is BOOL else builtin("not", value)


def _logical(operator: str) -> Rule:
    def rule(type: Type, left: Expression, right: Expression) -> Expression:
        scalar_in(type, "b")
        spelled = operator * 2 if type is BOOL else operator
        return tree.Binary(type, spelled, as_type(left, type), as_type(right, type))

    return rule


def compare(operator: str, left: Expression, right: Expression) -> Expression:
    right = as_type(right, left.type)
    if isinstance(left.type, Vector):
        return builtin(_VECTOR_COMPARISONS[operator], left, right)
    return tree.Binary(BOOL, operator, left, right)


def _comparison(operator: str, kind: str = "") -> Rule:
    def rule(_: Type, left: Expression, right: Expression) -> Expression:
        model = right if isinstance(left, Literal) else left
        return compare(operator, as_kind(left, kind or scalar_in(model.type, "iu").kind), right)

    return rule


def _unordered(opposite: Rule) -> Rule:
    """A comparison that holds for a NaN."""
    return lambda type, left, right: _not(opposite(type, left, right))


def _less_or_greater(_: Type, left: Expression, right: Expression) -> Expression:
    before: list[Statement] = []
    a, b = (reusable(as_kind(side, "f"), before) for side in (left, right))
    less = compare("<", a, b)
    return build.sequence(before, _logical("|")(less.type, less, compare(">", a, b)))


def select(
    type: Type, condition: Expression, then: Expression, otherwise: Expression
) -> Expression:
    then, otherwise = as_type(then, type), as_type(otherwise, type)
    scalar_in(condition.type, "b")
    if isinstance(type, (Scalar, Vector)) and condition.type is types.with_scalar(type, BOOL):
        numbers = [_unsplatted(side) for side in (then, otherwise)]
        if [repr(x.constant) for x in numbers if isinstance(x, Literal)] in (
            ["1", "0"],
            ["1.0", "0.0"],
        ):
            return build.convert(condition, types.component(type))
    condition = _unsplatted(condition)
    if condition.type is not BOOL:
        return builtin("mix", otherwise, then, condition)
    if isinstance(type, Scalar) and (then.traits | otherwise.traits) & has.GUARDED:
        return builtin("mix", otherwise, then, condition)  # It would become an `if`.
    return tree.Conditional(type, condition, then, otherwise)


def _conversion(source: str, target: str) -> Rule:
    def rule(type: Type, value: Expression) -> Expression:
        return build.convert(as_kind(value, source), types.component(with_kind(type, target)))

    return rule


@functools.cache
def _reinterpretations() -> dict[tuple[Type, Type], str]:
    return {
        (source, result): name
        for name in builtins.REINTERPRETATIONS
        for (source,), result in overloads(name).items()
    }


def _bitcast(type: Type, value: Expression) -> Expression:
    source, target = scalar_in(value.type, "iuf"), scalar_in(type, "iuf")
    have, want = types.size_of(value.type), types.size_of(type)
    require(source.bits * have == target.bits * want, "the two types must have as many bits")
    if type is value.type or (source.is_integer and target.is_integer and have == want):
        return as_type(value, type)
    if name := _reinterpretations().get((value.type, type)):
        return tree.Builtin(type, name, [value])
    bits = types.vector(types.SCALARS[f"u{source.bits}"], have)
    wanted_bits = types.vector(types.SCALARS[f"u{target.bits}"], want)
    if have != want and value.type is not bits:
        return _bitcast(type, _bitcast(bits, value))
    if have != want and type is not wanted_bits:
        return _bitcast(type, _bitcast(wanted_bits, value))
    pieces = min(have, want)
    if pieces == 1 or have == want:
        raise NotTranslated(f"a bit cast from {value.type} to {type}")
    before: list[Statement] = []
    value, step = reusable(value, before), have // pieces
    piece = types.vector(target, want // pieces)
    parts = [
        _bitcast(piece, build.swizzle(value, range(i, i + step))) for i in range(0, have, step)
    ]
    return build.sequence(before, tree.Construct(type, parts))


def _scale(type: Type, whole: Expression, factor: Expression) -> Expression:
    require(isinstance(type, (Vector, Matrix)) and type.scalar.kind == "f", "it takes floats")
    return tree.Binary(type, "*", as_type(whole, type), as_type(factor, types.component(type)))


def _matrix_product(type: Type, left: Expression, right: Expression) -> Expression:
    match left.type, right.type, type:
        case Matrix() as a, Matrix() as b, Matrix() as c:
            fits = (a.columns, a.rows, b.columns) == (b.rows, c.rows, c.columns)
        case Matrix() as a, Vector(size=given), Vector(size=size):
            fits = (a.columns, a.rows) == (given, size)
        case Vector(size=given), Matrix() as b, Vector(size=size):
            fits = (b.rows, b.columns) == (given, size)
        case _:
            fits = False
    if not fits or len({types.component(each) for each in (left.type, right.type, type)}) > 1:
        raise InvalidInstruction(f"{left.type} times {right.type} is not {type}")
    return tree.Binary(type, "*", left, right)


def call(name: str, kind: str = "") -> Rule:
    """A built-in function, on operands of one kind."""
    return lambda _, *given: builtin(name, *(as_kind(x, kind) if kind else x for x in given))


def _bit_field(kind: str) -> Rule:
    def rule(_: Type, value: Expression, offset: Expression, count: Expression) -> Expression:
        return builtin("bitfieldExtract", as_kind(value, kind), as_int32(offset), as_int32(count))

    return rule


def _insert_bits(type: Type, base: Expression, bits: Expression, *field: Expression) -> Expression:
    return builtin(
        "bitfieldInsert", as_type(base, type), as_type(bits, type), *map(as_int32, field)
    )


def with_two_results(name: str, kind: str, second: str) -> Rule:
    """A function that gives a struct in SPIR-V, where the IR's has `out` parameters."""

    def rule(type: Type, *given: Expression) -> Expression:
        require(isinstance(type, Struct), "its result must be a struct")
        wanted = composites.part_types(type, 2)
        arguments = [as_kind(x, kind) for x in given]
        shape = arguments[0].type
        before: list[Statement] = []
        last = build.var(
            second, types.with_scalar(shape, INT) if name == "frexp" else shape, None, before
        )
        if name.endswith("Extended"):
            first = build.var("low", shape, None, before)
            places = map(build.reference, (last, first))
            before.append(
                tree.Evaluate(builtin(name, *arguments, *places, traits=_WRITES_ARGUMENTS))
            )
        else:
            result = builtin(name, *arguments, build.reference(last), traits=_WRITES_ARGUMENTS)
            first = build.let("result", result, before)
        parts = [as_type(first, wanted[0]), as_type(last, wanted[1])]
        return build.sequence(before, tree.Construct(type, parts))

    return rule


def _integer_dot(kinds: str) -> Rule:
    def rule(type: Type, a: Expression, b: Expression, *total: Expression) -> Expression:
        if scalar_in(type, "iu").bits != 32:
            raise NotTranslated(f"an integer dot product that gives {type}")
        name = "dotPacked4x8" if isinstance(a.type, Scalar) else "dot"
        name += "AccSatEXT" if total else "EXT"
        sums = [as_kind(each, kinds[0]) for each in total]
        return builtin(name, as_kind(a, kinds[0]), as_kind(b, kinds[1]), *sums)

    return rule


def index_into(whole: Expression, index: Expression) -> Expression:
    """An element, a column or a component, by a value."""
    if not isinstance(whole.type, (types.Array, Matrix, Vector, types.Cooperative)):
        raise InvalidInstruction(f"{whole.type} cannot be indexed")
    require(isinstance(index.type, Scalar), "an index must be a scalar")
    if scalar_in(index.type, "iu").bits > 32:
        index = as_int32(index, UINT)
    return build.index(whole, index)


def _replace_component(
    type: Type, vector: Expression, value: Expression, index: Expression
) -> Expression:
    before: list[Statement] = []
    copy = build.var("copy", type, as_type(vector, type), before)
    value = reusable(value, before)
    place = index_into(copy, index)
    return build.sequence([*before, tree.Assign(place, as_type(value, place.type))], copy)


def _replicate(type: Type, value: Expression) -> Expression:
    if isinstance(type, Vector):
        return composites.construct(type, [value] * type.size)
    require(isinstance(type, (Struct, types.Array, Matrix)), f"{type} has no parts")
    count = len(type.fields) if isinstance(type, Struct) else types.length_of(type) or 0
    if count > _MAX_REPLICAS:
        raise NotTranslated(f"a value that is replicated more than {_MAX_REPLICAS} times")
    before: list[Statement] = []
    value = reusable(value, before)
    return build.sequence(before, composites.construct(type, [value] * count))


def _quantize(type: Type, value: Expression) -> Expression:
    require(scalar_in(type, "f") is FLOAT, "it takes 32-bit floats")
    return tree.Native(type, "quantizeToF16", [as_type(value, type)], has.RUNTIME)


_ORDERINGS = {"LessThan": "<", "GreaterThan": ">", "LessThanEqual": "<=", "GreaterThanEqual": ">="}
_OPPOSITES = {"<": ">=", ">": "<=", "<=": ">", ">=": "<"}

RULES: dict[str, Rule] = {
    "IAdd": _add,
    "ISub": _operator("-"),
    "IMul": _operator("*"),
    "SDiv": _operator("/", "i"),
    "UDiv": _operator("/", "u"),
    "SMod": _operator("%", "i"),
    "UMod": _operator("%", "u"),
    "SRem": _remainder("i"),
    "FAdd": _operator("+", "f"),
    "FSub": _operator("-", "f"),
    "FMul": _operator("*", "f"),
    "FDiv": _operator("/", "f"),
    "FMod": call("mod"),
    "FRem": _remainder("f"),
    "FmaKHR": call("fma"),
    "SNegate": _unary("-", "iu"),
    "FNegate": _unary("-", "f"),
    "IAddCarry": with_two_results("uaddCarry", "u", "carry"),
    "ISubBorrow": with_two_results("usubBorrow", "u", "borrow"),
    "UMulExtended": with_two_results("umulExtended", "u", "high"),
    "SMulExtended": with_two_results("imulExtended", "i", "high"),
    # Bits.
    "Not": _unary("~", "iu"),
    "BitwiseAnd": _operator("&"),
    "BitwiseOr": _operator("|"),
    "BitwiseXor": _operator("^"),
    "ShiftLeftLogical": _shift("<<"),
    "ShiftRightLogical": _shift(">>", "u"),
    "ShiftRightArithmetic": _shift(">>", "i"),
    "BitFieldSExtract": _bit_field("i"),
    "BitFieldUExtract": _bit_field("u"),
    "BitFieldInsert": _insert_bits,
    "BitReverse": call("bitfieldReverse"),
    "BitCount": lambda type, x: build.convert(builtin("bitCount", x), scalar_in(type, "iu")),
    # Comparisons and logic.
    "IEqual": _comparison("=="),
    "INotEqual": _comparison("!="),
    "LogicalEqual": _comparison("==", "b"),
    "LogicalNotEqual": _comparison("!=", "b"),
    "FOrdEqual": _comparison("==", "f"),
    "FUnordNotEqual": _comparison("!=", "f"),
    "FOrdNotEqual": _less_or_greater,
    "FUnordEqual": _unordered(_less_or_greater),
    **{
        prefix + name: _comparison(operator, kind)
        for prefix, kind in {"S": "i", "U": "u", "FOrd": "f"}.items()
        for name, operator in _ORDERINGS.items()
    },
    **{
        f"FUnord{name}": _unordered(_comparison(_OPPOSITES[operator], "f"))
        for name, operator in _ORDERINGS.items()
    },
    "LogicalAnd": _logical("&"),
    "LogicalOr": _logical("|"),
    "LogicalNot": lambda _, x: _not(x),
    "Select": select,
    "Any": call("any"),
    "All": call("all"),
    "IsNan": call("isnan"),
    "IsInf": call("isinf"),
    # Conversions.
    "ConvertFToS": _conversion("f", "i"),
    "ConvertFToU": _conversion("f", "u"),
    "ConvertSToF": _conversion("i", "f"),
    "ConvertUToF": _conversion("u", "f"),
    "SConvert": _conversion("i", "i"),
    "UConvert": _conversion("u", "u"),
    "FConvert": _conversion("f", "f"),
    "QuantizeToF16": _quantize,
    "Bitcast": _bitcast,
    "CopyObject": lambda _, x: x,
    "CopyLogical": lambda type, x: composites.copy_logical(x, type),
    "ExpectKHR": lambda _, x, expected: builtin("expectEXT", x, expected),
    # Vectors and matrices.
    "VectorTimesScalar": _scale,
    "MatrixTimesScalar": _scale,
    "VectorTimesMatrix": _matrix_product,
    "MatrixTimesVector": _matrix_product,
    "MatrixTimesMatrix": _matrix_product,
    "OuterProduct": call("outerProduct"),
    "Transpose": call("transpose"),
    "Dot": call("dot"),
    **{
        f"{prefix}Dot{suffix}": _integer_dot(kinds)
        for prefix, kinds in {"S": "ii", "U": "uu", "SU": "iu"}.items()
        for suffix in ("", "AccSat")
    },
    "VectorExtractDynamic": lambda _, vector, index: index_into(vector, index),
    "VectorInsertDynamic": _replace_component,
    "CompositeConstructReplicateEXT": _replicate,
}

OPS = frozenset((*RULES, "CompositeConstruct", "CompositeExtract", "VectorShuffle"))
"""All that `compute` takes."""
