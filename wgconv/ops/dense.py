"""A product with a constant matrix as a 1x1 convolution, whose kernels arrange their weights."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from wgconv.ir import Constant, Emitter, Layout, Operand, Shape, Target
from wgconv.ops.conv import Conv
from wgconv.ops.elementwise import Argument, Expression, call
from wgconv.ops.elementwise.expression import Application, subexpressions

_LEAST_ROWS_ON_CPU = 16  # With fewer, most of a workgroup would work in vain.


def is_dense_layer(weight: Shape, result: Shape, operands: Sequence[Shape], target: Target) -> bool:
    """Whether rows are pixels of NHWC4, and every operand is one that a convolution reads."""
    return (
        math.prod(weight[:-2]) == 1
        and all(side > 0 and side % 4 == 0 for side in weight[-2:])
        and (not target.cpu or math.prod(result[:-1]) >= _LEAST_ROWS_ON_CPU)
        and all(
            shape[-1:] == result[-1:] and math.prod(shape) in (result[-1], math.prod(result))
            for shape in operands
        )
    )


def emit_dense(
    emitter: Emitter,
    x: Operand,
    weight: Constant,
    epilogue: Expression,
    operands: Sequence[Operand],
    output: Operand,
) -> None:
    """`weight` is (outputs, inputs)."""
    bias = None
    if operands and (rest := _after_bias(epilogue)) and _is_constant_row(operands[0]):
        # A convolution loads its bias before it multiplies, and an operand only after.
        assert operands[0].constant is not None
        bias, epilogue, operands = (
            operands[0].constant.reshaped(weight.shape[:1]),
            rest,
            operands[1:],
        )
    conv = Conv(weight.reshaped((*weight.shape, 1, 1)), bias, epilogue=epilogue)
    conv.emit(emitter, [_as_pixels(each) for each in (x, *operands)], _as_pixels(output))


def _is_constant_row(operand: Operand) -> bool:
    return operand.constant is not None and math.prod(operand.shape[:-1]) == 1


def _after_bias(epilogue: Expression) -> Expression | None:
    """What is left of an expression that uses its first two arguments only as their sum."""
    x, bias = Argument(0), Argument(1)
    sums = call("add", x, bias), call("add", bias, x)

    def without_sum(part: Expression) -> Expression:
        if part in sums:
            return Argument(0)
        if isinstance(part, Application):
            return replace(part, operands=tuple(map(without_sum, part.operands)))
        return replace(part, index=part.index - 1) if isinstance(part, Argument) else part

    parts = list(subexpressions(epilogue))
    uses = sum(part in sums for part in parts)
    return without_sum(epilogue) if parts.count(x) == parts.count(bias) == uses > 0 else None


def _as_pixels(operand: Operand) -> Operand:
    *rows, columns = operand.shape
    return replace(operand, shape=(1, columns, 1, math.prod(rows)), layout=Layout.NHWC4)
