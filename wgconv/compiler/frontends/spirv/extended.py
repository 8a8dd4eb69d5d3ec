"""The extended instructions: GLSL.std.450, and AMD's functions of three operands."""

from __future__ import annotations

from wgconv.compiler.frontends.spirv.operations import Rule, call, with_two_results
from wgconv.compiler.frontends.spirv.typing_rules import as_int32, as_kind, builtin, reusable
from wgconv.compiler.ir import build, tree, values
from wgconv.compiler.ir.tree import Expression, Statement
from wgconv.compiler.ir.types import Type

GLSL = "GLSL.std.450"
WITH_A_POINTER = {35: "modf", 51: "frexp"}
"""Those of GLSL's whose last operand is written."""


def _run(first: int, count: int, names: str) -> dict[int, tuple[int, Rule]]:
    """Rows with consecutive numbers. A colon is followed by the kind of the operands."""
    parts = (name.partition(":") for name in names.split())
    return {first + i: (count, call(name, kind)) for i, (name, _, kind) in enumerate(parts)}


def _skipping_nan(name: str, a: Expression, b: Expression) -> Expression:
    """NMin and NMax give the other operand where one is a NaN. A driver's min and max need not."""
    before: list[Statement] = []
    a, b = reusable(a, before), reusable(b, before)
    result = builtin(name, a, b)
    for side, other in ((a, b), (b, a)):
        if not (isinstance(side, tree.Literal) and values.is_finite(side.value)):
            result = builtin("mix", result, other, builtin("isnan", side))
    return build.sequence(before, result)


def _clamp_skipping_nan(_: Type, x: Expression, low: Expression, high: Expression) -> Expression:
    return _skipping_nan("min", _skipping_nan("max", x, low), high)


SETS: dict[str, dict[int, tuple[int, Rule]]] = {
    GLSL: {
        **_run(1, 1, "round roundEven trunc abs:f abs:i sign:f sign:i floor ceil fract radians"),
        **_run(12, 1, "degrees sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"),
        **_run(25, 2, "atan pow"),
        **_run(27, 1, "exp log exp2 log2 sqrt inversesqrt determinant inverse"),
        36: (1, with_two_results("modf", "f", "whole")),
        **_run(37, 2, "min:f min:u min:i max:f max:u max:i"),
        **_run(43, 3, "clamp:f clamp:u clamp:i mix:f"),
        **_run(48, 2, "step"),
        **_run(49, 3, "smoothstep fma"),
        52: (1, with_two_results("frexp", "f", "exponent")),
        53: (2, lambda _, x, exponent: builtin("ldexp", x, as_int32(as_kind(exponent, "i")))),
        **_run(54, 1, "packSnorm4x8 packUnorm4x8 packSnorm2x16 packUnorm2x16 packHalf2x16"),
        **_run(59, 1, "packDouble2x32:u unpackSnorm2x16:u unpackUnorm2x16:u unpackHalf2x16:u"),
        **_run(63, 1, "unpackSnorm4x8:u unpackUnorm4x8:u unpackDouble2x32 length"),
        **_run(67, 2, "distance cross"),
        **_run(69, 1, "normalize"),
        **_run(70, 3, "faceforward"),
        **_run(71, 2, "reflect"),
        **_run(72, 3, "refract"),
        **_run(73, 1, "findLSB findMSB:i findMSB:u"),
        79: (2, lambda _, a, b: _skipping_nan("min", a, b)),
        80: (2, lambda _, a, b: _skipping_nan("max", a, b)),
        81: (3, _clamp_skipping_nan),
    },
    "SPV_AMD_shader_trinary_minmax": _run(
        1, 3, "min3:f min3:u min3:i max3:f max3:u max3:i mid3:f mid3:u mid3:i"
    ),
}
"""By set and number: how many operands it takes, and its rule."""
