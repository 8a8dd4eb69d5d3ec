"""Models saved with --saveStaticModel, which move their elements by strided copies."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from wgconv.builder import Builder
from wgconv.frontends.mnn.fields import Fields
from wgconv.frontends.mnn.table import OPERATORS, Apply, FileNode, element_type, operator
from wgconv.ir import Shape, Value
from wgconv.ops.matmul import MatMul
from wgconv.ops.raster import Raster, Strided, StridedCopy
from wgconv.ops.shapes import replaced

_BINARY, _MATMUL, _UNARY = 7, 39, 101
_OPERAND_COUNTS = {_UNARY: [2], _BINARY: [3], _MATMUL: [3, 4]}
"""With the result."""

_NO_LOOP = "this kind of compiled loop is not supported: convert without --saveStaticModel"


@operator(Raster=128)
def raster(node: FileNode) -> Apply:
    copies = [
        StridedCopy(region.integers(2), _strided(region.table(0)), _strided(region.table(1)))
        for region in node.description.tables(3)
    ]
    shape = node.static_shape
    if shape is None or len(copies) != len(node.inputs):
        raise ValueError("it needs the shape and the regions that a static model stores")
    if not copies:
        zero = Value.literal(0, element_type(node.description.table(0).integer(2, 1)))
        return lambda g: g.expand(zero, shape)
    return lambda g, *sources: _copied(g, shape, copies, sources)


def strided_loop(node: FileNode) -> Apply:
    """A While without a subgraph: operations on views, which move on by a step in each turn.

    Each writes a part of the result, and none reads it, so all turns run at once.
    """
    p, shape = node.parameters, node.static_shape
    numbers = p.integers(2)
    if shape is None or p.tables(7) or len(numbers) != len(node.inputs):
        raise ValueError(_NO_LOOP)
    commands = [_Command(node, command) for command in p.tables(6)]

    def apply(g: Builder, *inputs: Value) -> Value:
        tensors = dict(zip(numbers, inputs, strict=True))
        parts = [command.result(g, tensors) for command in commands]
        return _copied(g, shape, [command.store for command in commands], parts)

    return apply


class _Command:
    """One operation of a loop. Its views have the turn as their first axis, and then three more."""

    def __init__(self, node: FileNode, fields: Fields) -> None:
        loop, op = node.parameters, fields.table(0)
        code, tensors, counters = op.integer(5), fields.integers(3), fields.integers(6)
        views = list(map(_strided, fields.tables(4), fields.integers(1)))
        self._sizes = (loop.integer(5), *fields.integers(2))
        is_whole = (
            len(views) in _OPERAND_COUNTS.get(code, ())
            and len(views) == len(tensors) == len(counters)
            and {len(self._sizes), *(len(view.strides) for view in views)} == {4}
        )
        read = {*tensors[1:], *(number for number in counters[1:] if number >= 0)}
        if not is_whole or not read <= set(loop.integers(2)) or tensors[:1] != loop.integers(1):
            raise ValueError(_NO_LOOP)
        sizes = replaced(self._sizes, 2, 1) if code == _MATMUL else self._sizes
        accumulates, scatters = fields.integer(5, -1) >= 0, counters[0] >= 0
        if accumulates or scatters or not views[0].is_one_to_one(sizes):
            raise ValueError(_NO_LOOP)
        self.store = StridedCopy(sizes, _dense(sizes), views[0])
        self._operands = list(zip(tensors, counters, views, strict=True))[1:]
        self._function: Apply = _product if code == _MATMUL else _first
        if code != _MATMUL and op.table(2):
            self._function = OPERATORS[code].read(replace(node, parameters=op.table(2)))

    def result(self, g: Builder, tensors: Mapping[int, Value]) -> Value:
        operands = []
        for number, counter, view in self._operands:
            # An operand need not be read along the axes on which it stands still.
            steps = zip(self._sizes, view.strides, strict=True)
            sizes = tuple(size if stride else 1 for size, stride in steps)
            if counter < 0:
                operands.append(_read(g, tensors[number], view, sizes))
            else:
                operands.append(_gathered(g, tensors[number], view, sizes[1:], tensors[counter]))
        y = self._function(g, *operands)
        assert isinstance(y, Value)
        return g.expand(y, self.store.sizes)


def _first(g: Builder, x: Value, *_: Value) -> Value:
    return x


def _product(g: Builder, a: Value, b: Value, bias: Value | None = None) -> Value:
    """The views' axes are the turn, the row, the term of the sum, and the column."""
    matrices = g.reshape(a, a.shape[:3]), g.reshape(b, (b.shape[0], *b.shape[2:]))
    y = g.unsqueeze(g.add(MatMul(), *matrices), [2])
    return g.apply("add", y, bias) if bias else y


def _gathered(g: Builder, x: Value, view: Strided, sizes: Shape, indices: Value) -> Value:
    """The view after each of the `indices` in steps. Where that lies outside, it holds zeros."""
    step = view.strides[0]
    if step < 1:
        raise ValueError(_NO_LOOP)
    count = (x.size - view.extent((1, *sizes)).stop) // step + 1
    choices, indices = _read(g, x, view, (count, *sizes)), g.reshape(indices, (indices.size,))
    clipped = g.apply("clip", indices, 0, count - 1)
    rows = g.gather(choices, 0, clipped)
    inside = g.reshape(g.apply("equal", indices, clipped), (-1, 1, 1, 1))
    return g.apply("where", inside, rows, 0)


def _read(g: Builder, x: Value, view: Strided, sizes: Shape) -> Value:
    return _copied(g, sizes, [StridedCopy(sizes, view, _dense(sizes))], [x])


def _copied(
    g: Builder, shape: Shape, copies: Sequence[StridedCopy], sources: Sequence[Value]
) -> Value:
    used = [(each, x) for each, x in zip(copies, sources, strict=True) if 0 not in each.sizes]
    if not used:
        raise ValueError("it copies nothing")
    op = Raster(shape, tuple(each for each, _ in used))
    op.shape(*(x.shape for _, x in used))  # It raises unless the copies stay inside.
    (sizes, source, target), x = used[0]
    steps = zip(sizes, source.strides, target.strides, strict=True)
    in_order = all(size == 1 or a == b > 0 for size, a, b in steps) and target.is_dense(sizes)
    if len(used) == 1 and in_order and x.size == math.prod(sizes) == math.prod(shape):
        return g.reshape(x, shape)
    return g.add(op, *(x for _, x in used))


def _strided(view: Fields, *outer: int) -> Strided:
    return Strided(view.integer(0), (*outer, *view.integers(1)))


def _dense(sizes: Shape) -> Strided:
    return Strided(0, tuple(math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))))
