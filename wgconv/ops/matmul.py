"""Matrix products, batched and broadcast."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from wgconv.ir.constants import Shape
from wgconv.ir.op import Emitter, Layout, Op, Operand, Region, Target, TileRule
from wgconv.ops.activation import Activation
from wgconv.ops.epilogue import fused
from wgconv.ops.reduction import Merge, Reduction
from wgconv.ops.shapes import broadcast, broadcast_region
from wgconv.ops.walk import Axis, StridedIterator, View, arrange, longest_loop
from wgconv.rounding import ceil_div

TILES = (64, 32, 16)
"""The sides of the tiles that a workgroup of matmul_tiled.comp can compute, the fastest first."""

SHORT_DEPTH = 256
"""Up to here the loop over k is short enough not to mind how few tiles there are."""


@dataclass(frozen=True)
class MatMul(Op):
    """activation(alpha * a @ b + beta * c), where the input c is optional.

    The transpositions swap the last two axes. The axes before them broadcast, and so does c.
    """

    transpose_a: bool = False
    transpose_b: bool = False
    alpha: float = 1.0
    beta: float = 1.0
    activation: Activation | None = None

    def shape(self, *inputs: Shape) -> Shape:
        a, b, *c = inputs
        if min(len(a), len(b)) < 2:
            raise ValueError(f"a matrix product expects two axes or more, but got {a} and {b}")
        rows, depth = _swapped(a, self.transpose_a)[-2:]
        depth_b, columns = _swapped(b, self.transpose_b)[-2:]
        if depth != depth_b:
            raise ValueError(
                f"a product with a matrix of shape {b} expects rows of {depth_b} elements, "
                f"but got {depth} in shape {a}"
            )
        shape = (*broadcast(a[:-2], b[:-2]), rows, columns)
        if broadcast(shape, *c) != shape:
            raise ValueError(f"expected a bias that broadcasts to {shape}, but got {c[0]}")
        return shape

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        return [Layout.ROW_MAJOR] * len(shapes), Layout.ROW_MAJOR

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        a, b, *c = inputs
        shape = (*output.shape, _swapped(a.shape, self.transpose_a)[-1])
        if shape[-1] == 0:
            # Nothing is read, but empty buffers cannot be bound.
            a, b = (replace(operand, buffer=emitter.scratch(16)) for operand in (a, b))
        views = self._views(shape, output, a, b, *c)
        if tile := _choose_tile(shape, emitter.target):
            self._emit_tiled(emitter, shape, views, tile)
            return
        larger = 1 if math.prod(a.shape) > math.prod(b.shape) else 2
        activation = fused(self.activation)
        Reduction(shape, (len(shape) - 1,), views, lead=larger).launch(
            emitter,
            "matmul_dots",
            Merge.SUM,
            push={"activation": activation.args, "alpha": self.alpha, "beta": self.beta},
            constants=activation.constants,
            defines={"BIAS": len(c)},
        )

    def part(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        a, b, *c = shapes
        batch, rows, columns = region[:-2], region[-2], region[-1]
        depth = range(_swapped(a, self.transpose_a)[-1])
        of_a = (depth, rows) if self.transpose_a else (rows, depth)
        of_b = (columns, depth) if self.transpose_b else (depth, columns)
        regions = (broadcast_region(a[:-2], batch) + of_a, broadcast_region(b[:-2], batch) + of_b)
        return TileRule(self, (*regions, *(broadcast_region(shape, region) for shape in c)))

    def _views(
        self, shape: Shape, output: Operand, a: Operand, b: Operand, *c: Operand
    ) -> list[View]:
        """The result, a, b and c over the axes (batch..., row, column, k)."""

        def matrix(operand: Operand, transposed: bool) -> tuple[View, Shape]:
            view = View.of(operand, shape[:-3] + operand.shape[-2:])
            return view, _swapped(view.strides, transposed)

        def still_along_k(operand: Operand) -> View:
            view = View.of(operand, output.shape)
            return replace(view, strides=(*view.strides, 0))

        view_a, (*batch_a, row, k_a) = matrix(a, self.transpose_a)
        view_b, (*batch_b, k_b, column) = matrix(b, self.transpose_b)
        return [
            still_along_k(output),
            replace(view_a, strides=(*batch_a, row, 0, k_a)),
            replace(view_b, strides=(*batch_b, 0, column, k_b)),
            *map(still_along_k, c),
        ]

    def _emit_tiled(self, emitter: Emitter, shape: Shape, views: Sequence[View], tile: int) -> None:
        *batch, rows, columns, depth = shape
        _, *batch_axes = arrange(tuple(batch), views, None, views[0])
        row, column, k = (
            [view.strides[axis] for view in views] + [0] * (4 - len(views)) for axis in (-3, -2, -1)
        )
        activation = fused(self.activation)
        emitter.launch(
            "matmul_tiled",
            *(view.buffer for view in views if view.buffer is not None),
            groups=(ceil_div(columns, tile), ceil_div(rows, tile), math.prod(batch)),
            push={
                "batches": StridedIterator(Axis(), batch_axes, band=1).push,
                "row_strides": row,
                "column_strides": column,
                "k_strides": k,
                "activation": activation.args,
                "rows": rows,
                "columns": columns,
                "depth": depth,
                "alpha": self.alpha,
                "beta": self.beta,
            },
            constants={
                "SHARED": not emitter.target.cpu,
                "QUADS": tile // 4,
                **activation.constants,
            },
            defines={"HALF": int(views[0].half), "BIAS": len(views) - 3},
            flops=2 * math.prod(shape),
        )


def _choose_tile(shape: Shape, target: Target) -> int | None:
    """The side of the tiles, or None where dot products are the better way."""
    *batch, rows, columns, depth = shape
    # Only dot products can cut their loop over k into several launches.
    if depth and (min(rows, columns) < 4 or longest_loop(target, depth) < depth):
        return None
    for tile in TILES:
        count = math.prod(batch) * ceil_div(rows, tile) * ceil_div(columns, tile)
        if target.cpu or (count >= target.compute_units and 2 * min(rows, columns) > tile):
            return tile
    return tile if count >= target.compute_units // 4 or depth <= SHORT_DEPTH else None


def _swapped(items: Shape, swap: bool) -> Shape:
    return (*items[:-2], items[-1], items[-2]) if swap else items
