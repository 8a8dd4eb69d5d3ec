"""Joining quantised products of one value, as of attention's Q, K and V, into one wide product.

Each may round its result by numbers of its own. The joined epilogue then picks those by a row that
is -1 for the first product's channels, 0 for the second's and 1 for the third's.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from wgconv.ir import FLOAT, Array, Constant, Node, QuantizedConstant, Value
from wgconv.ir.op import deferred
from wgconv.ops.conv import Conv
from wgconv.ops.elementwise import Argument, Expression, Immediate, call
from wgconv.ops.elementwise.codegen import fits_one_kernel
from wgconv.ops.elementwise.expression import Application
from wgconv.ops.epilogue import NO_EPILOGUE
from wgconv.ops.movement import Concat
from wgconv.ops.quantized.integer import IntegerConv
from wgconv.ops.quantized.narrow import NarrowConv


def product_kind(node: Node) -> Hashable | None:
    """What products of one value must have in common to be `joined`. None for other nodes."""
    op = node.op
    if not isinstance(op, IntegerConv | NarrowConv):
        return None
    conv = op.conv if isinstance(op, IntegerConv) else op
    geometry = conv.weight.shape[2:], conv.stride, conv.padding, conv.groups
    if not isinstance(conv, Conv) or geometry != ((1, 1), (1, 1), (0, 0, 0, 0), 1):
        return None
    if isinstance(op, NarrowConv):
        assert isinstance(op.weight, QuantizedConstant)
        codes = op.weight.block[1:], op.weight.limits, op.weight.offset is None
        return codes if op.epilogue == NO_EPILOGUE else None
    is_matrix = node.output.shape[2:] == (1, 1)
    reads_rows = all(x.constant and x.size == conv.out_channels for x in op.operands(node.inputs))
    if op.epilogue != NO_EPILOGUE and not (is_matrix and reads_rows):
        return None
    quantization = tuple(x.constant or x for x in node.inputs[1 : op.own_inputs])
    return type(op), op.symmetric, op.exact, op.quantizer, quantization, _but_numbers(op.epilogue)


def joined(nodes: Sequence[Node]) -> tuple[IntegerConv | Conv, list[Value]] | None:
    """The operator and inputs that give the nodes' channels one after another, if a kernel can."""
    first, x = nodes[0].op, nodes[0].inputs[0]
    if not isinstance(first, IntegerConv):
        return _joined_weights([node.op for node in nodes if isinstance(node.op, Conv)]), [x]
    ops = [node.op for node in nodes if isinstance(node.op, IntegerConv)]
    convs = [op.conv for op in ops if isinstance(op.conv, Conv)]
    operands = zip(*(first.operands(node.inputs) for node in nodes), strict=True)
    rows = [deferred(Concat(1), *parts) for parts in operands]
    epilogues = [op.epilogue for op in ops]
    if len(set(epilogues)) > 1:
        if len(ops) > 3:
            return None
        signs = _stacked([_filled(conv, sign) for sign, conv in enumerate(convs, -1)])
        rows.append(Value.of(signs.reshaped((1, *signs.shape, 1, 1))))
    conv, epilogue = _joined_weights(convs), _picking(epilogues, Argument(len(rows)))
    op, shapes = replace(first, conv=conv, epilogue=epilogue), [row.shape for row in rows]
    if not (fits_one_kernel(epilogue) and op.takes_operands(conv.shape(x.shape), shapes)):
        return None
    return op, [*nodes[0].inputs[: op.own_inputs], *rows]


def _but_numbers(expression: Expression) -> Hashable:
    """What expressions that differ only in their numbers have in common."""
    match expression:
        case Application(function, operands):
            return function, *map(_but_numbers, operands)
        case Immediate(_, dtype):
            return str(dtype)
    return expression


def _picking(alike: Sequence[Expression], sign: Argument) -> Expression:
    """One expression for two or three that differ only in their numbers."""
    first = alike[0]
    if len(set(alike)) == 1:
        return first
    if not isinstance(first, Application):
        return call("by_sign", sign, first, alike[1], alike[-1])
    operands = zip(*(each.operands for each in alike if isinstance(each, Application)), strict=True)
    return call(first.function, *(_picking(each, sign) for each in operands))


def _joined_weights(convs: Sequence[Conv]) -> Conv:
    return replace(
        convs[0],
        weight=_stacked_weights([conv.weight for conv in convs]),
        scale=_stacked([conv.scale or _filled(conv, 1) for conv in convs]),
        bias=_stacked([conv.bias or _filled(conv, 0) for conv in convs]),
    )


def _filled(conv: Conv, number: float) -> Constant:
    return Constant.full((conv.out_channels,), number, FLOAT)


def _stacked_weights(weights: Sequence[Constant]) -> Constant:
    """Quantised weights stay so, with a row of scales for each output."""
    quantized = [weight for weight in weights if isinstance(weight, QuantizedConstant)]
    if not quantized:
        return _stacked(weights)

    def by_row(weight: QuantizedConstant, parameter: Constant) -> Constant:
        rows = weight.shape[0]
        return Constant((rows, *parameter.shape[1:]), _repeated, (parameter, weight.block[0], rows))

    first = quantized[0]
    return QuantizedConstant.from_integers(
        _stacked([weight.integers for weight in quantized]),
        _stacked([by_row(weight, weight.scale) for weight in quantized]),
        _stacked([by_row(weight, weight.zero) for weight in quantized]),
        first.offset and _stacked([by_row(w, w.offset) for w in quantized if w.offset]),
        bits=first.bits,
        block=(1, *first.block[1:]),
        signed=first.limits.start < 0,
    )


def _stacked(parts: Sequence[Constant]) -> Constant:
    shape = (sum(part.shape[0] for part in parts), *parts[0].shape[1:])
    return Constant(shape, _concatenated, (*parts,))


def _concatenated(*parts: Array) -> Array:
    return np.concatenate(parts)


def _repeated(by_block: Array, block: int, rows: int) -> Array:
    return by_block[np.arange(rows) // block]
