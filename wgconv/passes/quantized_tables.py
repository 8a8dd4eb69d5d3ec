"""Look up rows of a quantised table, such as an embedding, which stays narrow on the device.

gather(table)   becomes   (gather(codes) - gather(zero points)) * gather(scales)
"""

from __future__ import annotations

import math

import numpy as np

from wgconv.ir import FLOAT, Array, Constant, DType, QuantizedConstant, Value
from wgconv.ops.gather import Gather
from wgconv.ops.movement import Reshape
from wgconv.passes.patterns import Pattern, Rewriter, rule

_BYTE = np.dtype("uint8")


@rule(Pattern(Gather, "stored", "indices"))
def gather_rows(graph: Rewriter, stored: Value, indices: Value) -> Value | None:
    """It takes a matrix whose rows are whole blocks."""
    table = stored.constant
    if not isinstance(table, QuantizedConstant) or graph.root.op != Gather(0):
        return None
    if len(table.shape) != 2 or table.offset or table.scale.shape[0] not in (1, table.shape[0]):
        return None
    length, blocks = table.shape[1], table.scale.shape[1]
    block = min(table.block[1], length)
    if length % block:
        return None

    def rows(constant: Constant, dtype: DType) -> Value:
        """As (row, block, 1, element). A constant of one row serves all."""
        count = constant.shape[0]
        shape = (count, blocks, 1, math.prod(constant.shape) // count // blocks)
        value = Value.of(constant.reshaped(shape), dtype)
        return value if count == 1 < table.shape[0] else graph.add(Gather(0), value, flat)

    flat = graph.add(Reshape((indices.size,)), indices)
    lowest = table.limits.start
    codes = Constant(table.shape, _codes, (table.integers, lowest))
    if table.bits <= 4 and block % 2 == 0:
        pairs = rows(Constant((table.shape[0], length // 2), _in_pairs, (codes, block)), _BYTE)
        halves = graph.apply("shift_right", pairs, Value.literal([[0], [4]], _BYTE))
        found = graph.apply("bit_and", halves, Value.literal(15, _BYTE))
    else:
        found = rows(codes, _BYTE)
    zero = Constant(table.zero.shape, _zero_codes, (table.zero, lowest))
    steps = graph.apply("sub", graph.apply("to_float32", found), rows(zero, FLOAT))
    values = graph.apply("mul", steps, rows(table.scale, FLOAT))
    return graph.add(Reshape((*indices.shape, length)), values)


def _codes(integers: Array, lowest: int) -> Array:
    return (integers.astype(np.int16) - lowest).astype(_BYTE)


def _zero_codes(zero: Array, lowest: int) -> Array:
    return np.asarray(zero.astype(FLOAT) - lowest)


def _in_pairs(codes: Array, block: int) -> Array:
    """The first half of each block in the low bits of its bytes, and the second in the high."""
    halves = codes.reshape(-1, 2, block // 2)
    return np.asarray(halves[:, 0] | halves[:, 1] << 4).reshape(len(codes), -1)
