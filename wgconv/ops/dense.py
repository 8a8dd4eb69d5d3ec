"""A product with a constant matrix as a 1x1 convolution, whose kernels arrange their weights."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from wgconv.ir import Constant, Emitter, Layout, Operand, Shape, Target
from wgconv.ops.conv import Conv, choice
from wgconv.ops.elementwise import Argument, Expression, call
from wgconv.ops.elementwise.expression import Application, subexpressions

# Up to these sizes a layer takes microseconds with any tile, which would not repay compiling one.
_FEW_ROWS, _FEW_WEIGHTS = 512, 1 << 20
_USUAL_ROWS = 128


def is_dense_layer(weight: Shape, result: Shape, operands: Sequence[Shape]) -> bool:
    """Whether rows are pixels of NHWC4, and every operand is one that a convolution reads."""
    return (
        math.prod(weight[:-2]) == 1
        and all(side > 0 and side % 4 == 0 for side in weight[-2:])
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
        bias = operands[0].constant.reshaped(weight.shape[:1])
        epilogue, operands = rest, operands[1:]
    conv = Conv(weight.reshaped((*weight.shape, 1, 1)), bias, epilogue=epilogue)
    if emitter.target.open_sizes:
        conv = _for_any_length(conv, _as_pixels(x).shape, emitter.target)
    conv.emit(emitter, [_as_pixels(each) for each in (x, *operands)], _as_pixels(output))


def rows_to_choose_for(rows: int, weights: int, target: Target) -> int:
    """A small layer keeps one kernel, however many tokens a call brings."""
    is_small = target.open_sizes and rows <= _FEW_ROWS and weights <= _FEW_WEIGHTS
    return _USUAL_ROWS if is_small else rows


def _for_any_length(conv: Conv, shape: Shape, target: Target) -> Conv:
    rows = rows_to_choose_for(shape[3], math.prod(conv.filters.shape), target)
    usual = choice.ranked(conv.problem((*shape[:3], rows)), target)[0]
    return replace(conv, algorithm=usual) if usual.fits(conv.problem(shape), target) else conv


def _is_constant_row(operand: Operand) -> bool:
    return operand.constant is not None and math.prod(operand.shape[:-1]) == 1


@lru_cache(maxsize=64)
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
