"""The tensor arrays that MNN's converter makes of ONNX's sequences.

A sequence is a tuple of values. Each operator is given it twice: first as a handle, and last.
"""

from __future__ import annotations

from wgconv.builder import Builder, axis_of
from wgconv.frontends.mnn.table import Apply, FileNode, Ints, operator
from wgconv.ir import INT32, Value

Values = tuple[Value, ...]

_MOST_PARTS = 1 << 13
"""Each is a node of the graph."""


@operator([0], TensorArray=133)
def empty(node: FileNode) -> Apply:
    def apply(g: Builder, size: Ints) -> list[Values]:
        # The converter gives one place to a sequence that it is about to fill.
        if size not in ((0,), (1,)):
            raise ValueError("TensorFlow's form, with its size given in advance, is not supported")
        return [(), ()]

    return apply


@operator(sequences=[0, 1], TensorArraySize=134)
def length(node: FileNode) -> Apply:
    return lambda g, handle, items: Value.literal([len(items)], INT32)


@operator([1], [0, 2], TensorArrayRead=135)
def read(node: FileNode) -> Apply:
    return lambda g, handle, at, items: items[_index(at, len(items))]


@operator([1], [0, 3], TensorArrayWrite=136, TensorArrayInsert=145)
def write(node: FileNode) -> Apply:
    replaced = node.type == "TensorArrayWrite"

    def apply(g: Builder, handle: Values, at: Ints, x: Value, items: Values) -> list[Values]:
        index = len(items) if at == (len(items),) else _index(at, len(items))
        return [(*items[:index], x, *items[index + replaced :])]

    return apply


@operator([1], [0, 2], TensorArrayErase=146)
def erase(node: FileNode) -> Apply:
    def apply(g: Builder, handle: Values, at: Ints, items: Values) -> list[Values]:
        index = _index(at, len(items))
        return [items[:index] + items[index + 1 :]]

    return apply


@operator([2], [0, 3], TensorArraySplit=139)
def split(node: FileNode) -> Apply:
    axis, keep = node.parameters.integer(4), node.parameters.flag(5, True)

    def apply(g: Builder, handle: Values, x: Value, lengths: Ints, items: Values) -> list[Values]:
        along = axis_of(x, axis)
        total, sizes = x.shape[along], list(lengths)
        if len(sizes) == 1:
            starts = range(0, total, max(sizes[0], 1))
            if len(starts) > _MOST_PARTS:
                raise ValueError(f"it makes {len(starts):,} parts, beyond {_MOST_PARTS:,}")
            sizes = [min(sizes[0], total - at) for at in starts]
        parts = g.split(x, along, sizes) if sizes else []
        if len(lengths) == 1 and not keep:
            parts = [g.reshape(part, x.shape[:along] + x.shape[along + 1 :]) for part in parts]
        return [tuple(parts)]

    return apply


@operator(sequences=[0, 1], TensorArrayConcat=140)
def concat(node: FileNode) -> Apply:
    axis, stacks = node.parameters.integer(4), node.parameters.flag(6)

    def apply(g: Builder, handle: Values, items: Values) -> Value:
        if not items:
            raise ValueError("the sequence is empty")
        parts = [g.unsqueeze(x, [axis]) for x in items] if stacks else items
        return g.concat(parts, axis_of(parts[0], axis))

    return apply


def _index(at: Ints, count: int) -> int:
    if len(at) != 1 or at[0] not in range(-count, count):
        raise ValueError(f"there is no position {at} in a sequence of {count}")
    return at[0] % count
