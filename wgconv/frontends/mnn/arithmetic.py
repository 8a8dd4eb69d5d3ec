"""MNN operators that work element by element, or reduce axes."""

from __future__ import annotations

from collections.abc import Callable

from wgconv.builder import Builder, axis_of
from wgconv.builder.arithmetic import power, reduce, round_away
from wgconv.frontends.mnn.fields import choose
from wgconv.frontends.mnn.table import (
    Apply,
    FileNode,
    Format,
    Ints,
    element_type,
    on_images,
    operator,
)
from wgconv.ir import BOOL, FLOAT, INT32, Constant, Value
from wgconv.ops.scan import Cumulative
from wgconv.ops.sort import ArgExtremum, TopK

Function = str | Callable[..., Value]
"""The name of an element-wise function, or how to build one of several."""

_BOOL_CODE = 10


def _floor_divide(g: Builder, a: Value, b: Value) -> Value:
    if a.dtype == FLOAT:
        return g.apply("floor_divide", a, b)
    return g.apply("div", g.apply("sub", a, g.apply("remainder", a, b)), b)


def _logical(function: str) -> Function:
    return lambda g, a, b: g.apply(function, g.cast(a, BOOL), g.cast(b, BOOL))


_UNARY: dict[int, Function] = {
    **dict(enumerate(("abs", "neg", "floor", "ceil", "square", "sqrt", "rsqrt", "exp", "log"))),
    **dict(enumerate(("sin", "cos", "tan", "asin", "acos", "atan", "reciprocal", "log1p"), 9)),
    **dict(enumerate(("softplus", "acosh", "sinh", "asinh", "atanh", "sign"), 17)),
    **{24: "cosh", 25: "erf", 28: "expm1", 29: "sigmoid", 30: "tanh"},
    **{32: "gelu_tanh", 33: "gelu", 34: "swish"},
    23: round_away,
    26: lambda g, x: g.linear(g.apply("erf", x), -1, 1),
    31: lambda g, x: g.apply("hard_swish", x, 1 / 6, 0.5),
}
_BINARY: dict[int, Function] = {
    **{0: "add", 1: "sub", 2: "mul", 6: power, 7: "div", 8: "min", 9: "max"},
    **{10: "greater", 11: "greater_equal", 12: "less", 15: "equal", 16: "less_equal"},
    **{13: _floor_divide, 17: "remainder", 20: "atan2", 21: _logical("or"), 26: _logical("xor")},
    **{23: "bit_and", 24: "bit_or", 25: "bit_xor", 27: "shift_left", 28: "shift_right"},
    14: lambda g, a, b: g.apply("square", g.apply("sub", a, b)),
    19: lambda g, a, b: g.apply("fmod" if a.dtype == FLOAT else "remainder", a, b),
    22: lambda g, a, b: g.apply("not", g.apply("equal", a, b)),
    29: lambda g, a, b: g.apply("mul", a, g.apply("swish", b)),
}
COMPARISONS = (10, 11, 12, 15, 16, 21, 22, 26)
"""The binary operations that give booleans."""

_REDUCTIONS = ("sum", "l1", "sum_square", "mean", "max", "min", "prod", "max", "min")


def _applied(g: Builder, function: Function, *operands: Value) -> Value:
    y = g.apply(function, *operands) if isinstance(function, str) else function(g, *operands)
    return g.cast(y, INT32) if y.dtype == BOOL else y


@operator(UnaryOp=101)
def unary(node: FileNode) -> Apply:
    function = choose(node.parameters.integer(0), "the operation", _UNARY)
    return lambda g, x: _applied(g, function, x)


@operator(BinaryOp=7)
def binary(node: FileNode) -> Apply:
    p = node.parameters
    function = choose(p.integer(0), "the operation", _BINARY)
    rectifies = choose(p.integer(2), "the activation", (False, True))

    def apply(g: Builder, a: Value, b: Value) -> Value:
        y = _applied(g, function, a, b)
        return g.apply("relu", y) if rectifies else y

    return apply


@operator(Eltwise=22)
def eltwise(node: FileNode) -> Apply:
    function = choose(node.parameters.byte(0), "the operation", ("mul", "add", "max", "sub"))
    factors = node.parameters.array(1, "f4").tolist() or [1.0] * len(node.inputs)
    if len(factors) != len(node.inputs):
        raise ValueError(f"it has {len(factors)} coefficients for {len(node.inputs)} inputs")
    return lambda g, x, *others: g.combine(function, map(g.linear, (x, *others), factors))


@operator(Sigmoid=81, TanH=95)
def squash(node: FileNode) -> Apply:
    return lambda g, x: g.apply(node.type.lower(), x)


@operator(ReLU=69)
def relu(node: FileNode) -> Apply:
    slope = node.parameters.number(0)
    return lambda g, x: g.apply("leaky_relu", x, slope) if slope else g.apply("relu", x)


@operator(ReLU6=70)
def clip(node: FileNode) -> Apply:
    low, high = node.parameters.number(0), node.parameters.number(1, 6)
    return lambda g, x: g.apply("clip", x, low, high)


@operator(PReLU=49)
def prelu(node: FileNode) -> Apply:
    slopes = Constant.of(node.parameters.array(1, "f4"))
    return lambda g, x: on_images(node, g, x, lambda images: g.prelu(images, slopes))


@operator(ELU=23)
def elu(node: FileNode) -> Apply:
    alpha = node.parameters.number(0)
    return lambda g, x: g.apply("elu", x, alpha)


@operator(Selu=78)
def selu(node: FileNode) -> Apply:
    gamma, alpha = node.parameters.number(0), node.parameters.number(1)
    return lambda g, x: g.selu(x, alpha, gamma)


@operator(Threshold=97)
def threshold(node: FileNode) -> Apply:
    limit = node.parameters.number(0)
    return lambda g, x: g.cast(g.apply("greater", x, limit), FLOAT)


@operator(Select=257)
def select(node: FileNode) -> Apply:
    def apply(g: Builder, condition: Value, a: Value, b: Value) -> Value:
        if b.scalar == 0:  # The converter may write it as an integer, whatever it stands beside.
            b = g.cast(b, a.dtype)
        return g.apply("where", g.cast(condition, BOOL), a, b)

    return apply


@operator(Cast=9)
def cast(node: FileNode) -> Apply:
    code = node.parameters.integer(1)
    dtype = element_type(code)
    return lambda g, x: g.cast(g.cast(x, BOOL) if code == _BOOL_CODE else x, dtype)


@operator(CastLike=92)
def cast_like(node: FileNode) -> Apply:
    return lambda g, x, like: g.cast(x, like.dtype)


@operator([1], Reduction=68)
def reduction(node: FileNode) -> Apply:
    p = node.parameters
    kind, stored, keep = choose(p.byte(0), "the operation", _REDUCTIONS), p.integers(1), p.flag(3)

    def apply(g: Builder, x: Value, axes: Ints | None = None) -> Value:
        if axes == () and not stored:
            return x
        return reduce(g, kind, x, stored or axes or range(len(x.shape)), keep)

    return apply


@operator(ArgMax=2, ArgMin=130)
def arg_extremum(node: FileNode) -> Apply:
    p, as_caffe = node.parameters, node.format is Format.NC4HW4
    axis = p.integer(2)
    if as_caffe and (p.integer(0) or p.integer(1) != 1 or not axis):
        raise ValueError("Caffe's form is only supported for the one best position along an axis")

    def apply(g: Builder, x: Value) -> Value:
        along = axis_of(x, axis)
        best = g.add(ArgExtremum(along, largest=node.type == "ArgMax"), x)
        if as_caffe:
            return g.cast(best, FLOAT)
        return g.reshape(g.cast(best, INT32), x.shape[:along] + x.shape[along + 1 :])

    return apply


@operator([1, 2], TopKV2=99)
def top_k(node: FileNode) -> Apply:
    largest = node.parameters.flag(2, True)

    def apply(g: Builder, x: Value, k: Ints, axis: Ints = (-1,)) -> list[Value]:
        values, positions = g.add_all(TopK(axis_of(x, *axis), k[0], largest), x)
        return [values, g.cast(positions, INT32)]

    return apply


@operator([1], CumSum=148)
def cumulative_sum(node: FileNode) -> Apply:
    exclusive, reverse = node.parameters.flag(0), node.parameters.flag(1)
    return lambda g, x, axis: g.add(Cumulative("sum", axis_of(x, *axis), exclusive, reverse), x)
