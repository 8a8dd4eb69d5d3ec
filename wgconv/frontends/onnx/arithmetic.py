"""ONNX operators that work element by element, reduce axes, or multiply matrices."""

import math
from typing import Literal

import numpy as np

from wgconv.builder.arithmetic import matmul, power, reduce
from wgconv.builder.builder import Builder, axis_of
from wgconv.frontends.onnx.table import Ints, operator
from wgconv.ir import FLOAT, UnsupportedError, Value
from wgconv.ops.integer_matmul import IntegerMatMul
from wgconv.ops.matmul import MatMul
from wgconv.ops.normalize import Softmax

# These have the names of wgconv's functions, but for the capital.
_UNARY = (
    *("Relu", "Sigmoid", "Mish", "Tanh", "Softplus", "Softsign", "Erf", "Sqrt", "Reciprocal"),
    *("Exp", "Log", "Neg", "Abs", "Sign", "Floor", "Ceil", "Round", "Log1p", "Expm1"),
    *("Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"),
)
_BINARY = {
    "Add": "add",
    "Sub": "sub",
    "Mul": "mul",
    "Div": "div",
    "BitwiseAnd": "bit_and",
    "BitwiseOr": "bit_or",
    "BitwiseXor": "bit_xor",
}
_VARIADIC = {"Sum": "add", "Max": "max", "Min": "min"}
_REDUCTIONS = {
    "ReduceMean": "mean",
    "ReduceSum": "sum",
    "ReduceMax": "max",
    "ReduceMin": "min",
    "ReduceProd": "prod",
    "ReduceL1": "l1",
    "ReduceL2": "l2",
    "ReduceSumSquare": "sum_square",
    "ReduceLogSum": "log_sum",
    "ReduceLogSumExp": "log_sum_exp",
}


def _unary(name: str) -> None:
    @operator(name)
    def unary(g: Builder, x: Value) -> Value:
        return g.apply(name.lower(), x)


def _binary(name: str) -> None:
    @operator(name)
    def binary(g: Builder, a: Value, b: Value) -> Value:
        return g.apply(_BINARY[name], a, b)


def _variadic(name: str) -> None:
    @operator(name)
    def variadic(g: Builder, *operands: Value) -> Value:
        return g.combine(_VARIADIC[name], operands)


def _reduction(name: str) -> None:
    @operator(name)
    def reduction(
        g: Builder,
        data: Value,
        axes: Ints = (),
        *,
        keepdims: bool = True,
        noop_with_empty_axes: bool = False,
    ) -> Value:
        if not axes and noop_with_empty_axes:
            # The step before or after the sum, such as the square, still applies.
            alone = g.reshape(data, (math.prod(data.shape), 1))
            return g.reshape(reduce(g, _REDUCTIONS[name], alone, [1]), data.shape)
        return reduce(g, _REDUCTIONS[name], data, axes or range(len(data.shape)), keepdims)


def _softmax(name: str) -> None:
    log = name == "LogSoftmax"

    @operator(name)
    def over_trailing_axes(g: Builder, x: Value, *, axis: int = 1) -> Value:
        return g.add(Softmax(tuple(range(axis_of(x, axis), len(x.shape))), log), x)

    @operator(name, since=13)
    def over_one_axis(g: Builder, x: Value, *, axis: int = -1) -> Value:
        return g.add(Softmax((axis_of(x, axis),), log), x)


for _name in _UNARY:
    _unary(_name)
for _name in _BINARY:
    _binary(_name)
for _name in _VARIADIC:
    _variadic(_name)
for _name in _REDUCTIONS:
    _reduction(_name)
_softmax("Softmax")
_softmax("LogSoftmax")


@operator("Mean")
def mean(g: Builder, *operands: Value) -> Value:
    return g.apply("div", g.combine("add", operands), len(operands))


@operator("Pow")
def pow_(g: Builder, x: Value, y: Value) -> Value:
    return power(g, x, y)


@operator("BitwiseNot")
def bitwise_not(g: Builder, x: Value) -> Value:
    return g.apply("bit_not", x)


@operator("BitShift")
def bit_shift(g: Builder, x: Value, y: Value, *, direction: Literal["LEFT", "RIGHT"]) -> Value:
    return g.apply(f"shift_{direction.lower()}", x, y)


@operator("Mod")
def mod(g: Builder, a: Value, b: Value, *, fmod: bool = False) -> Value:
    return g.apply("fmod" if fmod else "remainder", a, b)


@operator("LeakyRelu")
def leaky_relu(g: Builder, x: Value, *, alpha: float = 0.01) -> Value:
    return g.apply("leaky_relu", x, alpha)


@operator("PRelu")
def prelu(g: Builder, x: Value, slope: Value) -> Value:
    return g.apply("leaky_relu", x, slope)


@operator("Clip")
def clip(g: Builder, x: Value, min: Value | None = None, max: Value | None = None) -> Value:
    if x.dtype == FLOAT:
        lowest, highest = -math.inf, math.inf
    else:
        lowest, highest = np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
    low = g.reshape(min, ()) if min else lowest
    high = g.reshape(max, ()) if max else highest
    return g.apply("clip", x, low, high)


@operator("ThresholdedRelu")
def thresholded_relu(g: Builder, x: Value, *, alpha: float = 1.0) -> Value:
    return g.apply("where", g.apply("greater", x, alpha), x, 0)


@operator("Shrink")
def shrink(g: Builder, x: Value, *, bias: float = 0.0, lambd: float = 0.5) -> Value:
    real = g.cast(x, FLOAT)
    above = g.apply("where", g.apply("greater", real, lambd), g.apply("sub", real, bias), 0)
    y = g.apply("where", g.apply("less", real, -lambd), g.apply("add", real, bias), above)
    return g.cast(y, x.dtype)


@operator("HardSigmoid")
def hard_sigmoid(g: Builder, x: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    return g.apply("hard_sigmoid", x, alpha, beta)


@operator("HardSwish")
def hard_swish(g: Builder, x: Value) -> Value:
    return g.apply("hard_swish", x, 1 / 6, 0.5)


@operator("Swish")
def swish(g: Builder, x: Value, *, alpha: float = 1.0) -> Value:
    if alpha == 1:
        return g.apply("swish", x)
    return g.apply("mul", x, g.apply("sigmoid", g.linear(x, alpha)))


@operator("Elu")
def elu(g: Builder, x: Value, *, alpha: float = 1.0) -> Value:
    return g.apply("elu", x, alpha)


@operator("Selu")
def selu(g: Builder, x: Value, *, alpha: float = 1.67326319, gamma: float = 1.05070102) -> Value:
    return g.selu(x, alpha, gamma)


@operator("Celu")
def celu(g: Builder, x: Value, *, alpha: float = 1.0) -> Value:
    return g.celu(x, alpha)


@operator("Gelu")
def gelu(g: Builder, x: Value, *, approximate: Literal["none", "tanh"] = "none") -> Value:
    return g.apply("gelu" if approximate == "none" else "gelu_tanh", x)


@operator("SwiGLU")
def swiglu(g: Builder, gate: Value, linear: Value, *, alpha: float = 1.0) -> Value:
    return g.apply("mul", swish(g, gate, alpha=alpha), linear)


@operator("GeGLU")
def geglu(
    g: Builder, gate: Value, linear: Value, *, approximate: Literal["none", "tanh"] = "none"
) -> Value:
    return g.apply("mul", gelu(g, gate, approximate=approximate), linear)


@operator("MatMul")
def mat_mul(g: Builder, a: Value, b: Value) -> Value:
    return matmul(g, a, b)


@operator("Gemm")
def gemm(
    g: Builder,
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: bool = False,
    transB: bool = False,
) -> Value:
    rows = g.unsqueeze(a, [int(transA)]) if len(a.shape) == 1 else a
    if a.dtype == FLOAT:
        y = g.gemm(MatMul(transA, transB), rows, b, c, alpha, beta)
    elif alpha.is_integer() and beta.is_integer():
        y = g.gemm(IntegerMatMul(transA, transB), rows, b, c, alpha, beta)
    else:
        raise UnsupportedError("on integers, alpha and beta must be whole numbers")
    return y if rows is a else g.reshape(y, y.shape[1:])
