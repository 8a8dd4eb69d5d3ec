"""Matrix products, batched and broadcast."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from wgconv.ir import (
    Array,
    Constant,
    Emitter,
    Operand,
    Region,
    Shape,
    SplitBuilder,
    Target,
    TileRule,
    Value,
)
from wgconv.ops import cooperative
from wgconv.ops.cooperative import PACK, GemmSizes
from wgconv.ops.dense import emit_dense, is_dense_layer
from wgconv.ops.elementwise.codegen import ExpressionCode, Load, generate
from wgconv.ops.epilogue import MAX_OPERANDS, NO_EPILOGUE, EpilogueOp
from wgconv.ops.iterator import (
    VIEWS,
    Dimension,
    StridedIterator,
    View,
    arrange,
    longest_loop,
    per_view,
)
from wgconv.ops.movement import cropped
from wgconv.ops.reduction import Merge, Reduction
from wgconv.ops.shapes import broadcast, broadcast_region, half_of
from wgconv.rounding import ceil_div

TILES = (64, 32, 16)
"""The sides of the tiles that a workgroup of matmul_tiled.comp can compute, the fastest first."""

SHORT_DEPTH = 256
"""Up to here the loop over k is short enough not to mind how few tiles there are."""

_LEAST_SIDE = 4  # With fewer rows or columns, dot products are faster.


class _TiledKernel(NamedTuple):
    """A kernel that includes matmul_sizes.glsl, and the tile that a workgroup of it computes."""

    shader: str
    rows: int
    columns: int
    constants: Mapping[str, int]
    defines: Mapping[str, int]


@dataclass(frozen=True)
class MatMul(EpilogueOp):
    """a @ b. The transpositions swap the last two axes, and the axes before them broadcast."""

    transpose_a: bool = False
    transpose_b: bool = False
    strided: bool = False
    """Whether a and b, of which neither is constant, may be strided views."""

    own_inputs = 2

    def shape(self, *inputs: Shape) -> Shape:
        a, b, *operands = inputs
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
        if broadcast(shape, *operands) != shape:
            raise ValueError(f"expected operands that broadcast to {shape}, but got {operands}")
        return shape

    def multiply_adds(self, shapes: Sequence[Shape]) -> int:
        return math.prod(self.shape(*shapes)) * self._depth(shapes[0])

    def takes_operands(self, result: Shape, operands: Sequence[Shape]) -> bool:
        return len(operands) <= MAX_OPERANDS

    def reads_views(self, position: int) -> bool:
        return self.strided and position < self.own_inputs

    def compute(self, *inputs: Array) -> Array | None:
        if self.epilogue != NO_EPILOGUE:
            return None
        a, b = inputs
        a = a.swapaxes(-1, -2) if self.transpose_a else a
        b = b.swapaxes(-1, -2) if self.transpose_b else b
        return np.asarray(a @ b)

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        a, b, *operands = inputs
        target, shapes = emitter.target, [operand.shape for operand in operands]
        dense = not self.transpose_a and is_dense_layer(b.shape, output.shape, shapes)
        if dense and b.constant:
            matrix = b.constant.reshaped(b.shape[-2:])
            weight = matrix if self.transpose_b else _transposed(matrix)
            emit_dense(emitter, a, weight, self.epilogue, operands, output)
            return
        if b.constant and not self.transpose_b and _aligned_if_transposed(b.shape):
            # A vocabulary is seldom a multiple of eight long, and the depth nearly always is.
            turned = _transposed(b.constant)
            b = Operand(emitter.constant(turned, b.dtype), turned.shape, b.layout, b.dtype)
            replace(self, transpose_b=True).emit(emitter, [a, b, *operands], output)
            return
        shape = (*output.shape, self._depth(a.shape))
        views = self._views(shape, output, a, b, operands)
        code = generate(self.epilogue, (None, *(Load(each.dtype, wide=False) for each in operands)))
        variant = self._on_tensor_cores(shape, a, b, target) or _tiled(shape, a.half, target)
        if variant:
            _launch_tiled(emitter, shape, views, variant, code)
            return
        larger = 1 if math.prod(a.shape) > math.prod(b.shape) else 2
        dots = Reduction(shape, (len(shape) - 1,), views, lead=larger)
        push = {"operands": dots.items.push(further=True), "immediates": code.words}
        dots.launch(
            emitter, "matmul_dots", Merge.SUM, push=push, constants={}, defines=code.defines
        )

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        a, b = shapes[:2]
        batch, rows, columns = region[:-2], region[-2], region[-1]
        depth = range(self._depth(a))
        of_a = (depth, rows) if self.transpose_a else (rows, depth)
        of_b = (columns, depth) if self.transpose_b else (depth, columns)
        regions = (broadcast_region(a[:-2], batch) + of_a, broadcast_region(b[:-2], batch) + of_b)
        return TileRule(self, (*regions, *self.operand_regions(shapes, region)))

    def split_reduction(self, graph: SplitBuilder, *inputs: Value) -> Value | None:
        a, b = inputs[:2]
        if self._depth(a.shape) < 2:
            return None
        a_axis = len(a.shape) - (2 if self.transpose_a else 1)
        b_axis = len(b.shape) - (1 if self.transpose_b else 2)
        first, second = (
            graph.add(
                replace(self, epilogue=NO_EPILOGUE),
                cropped(graph, a, half_of(a.shape, a_axis, half)),
                cropped(graph, b, half_of(b.shape, b_axis, half)),
                float32=True,
            )
            for half in (0, 1)
        )
        return self.finish_sums(graph, first, second, inputs)

    def _on_tensor_cores(
        self, shape: Shape, a: Operand, b: Operand, target: Target
    ) -> _TiledKernel | None:
        *batch, rows, columns, depth = shape
        if target.cpu or min(rows, columns) < _LEAST_SIDE or not depth or self.strided:
            return None
        sizes = GemmSizes(math.prod(batch), rows, columns, depth)
        turned = (
            replace(tile, left_across=self.transpose_a, right_across=not self.transpose_b)
            for tile in cooperative.TILES
        )
        if not (tiles := [tile for tile in turned if tile.fits(target)]):
            return None
        tile = min(tiles, key=lambda tile: cooperative.nanoseconds(tile, sizes, target))
        defines = {
            "A_WIDE": int(a.shape[-1] % PACK == 0),
            "B_WIDE": int(b.shape[-1] % PACK == 0),
            "RESULT_WIDE": int(columns % 4 == 0),
        }
        constants = tile.constants(target)
        return _TiledKernel("matmul_cooperative", tile.rows, tile.columns, constants, defines)

    def _depth(self, a: Shape) -> int:
        return _swapped(a, self.transpose_a)[-1]

    def _views(
        self, shape: Shape, output: Operand, a: Operand, b: Operand, operands: Sequence[Operand]
    ) -> list[View]:
        """Over the axes (batch..., row, column, k). The operands take a further iterator."""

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
            View.coordinate(len(shape), None),
            *map(still_along_k, operands),
        ]


def _launch_tiled(
    emitter: Emitter,
    shape: Shape,
    views: Sequence[View],
    variant: _TiledKernel,
    code: ExpressionCode,
) -> None:
    *batch, rows, columns, depth = shape
    _, *batch_axes = arrange(tuple(batch), views, None, views[0])
    origins = per_view([view.origin for view in views])
    batches = StridedIterator(Dimension(), batch_axes, band=1, origin=origins)
    row, column, k = (per_view([view.strides[axis] for view in views]) for axis in (-3, -2, -1))
    operands = slice(VIEWS, VIEWS + MAX_OPERANDS)
    emitter.launch(
        variant.shader,
        *(view.buffer for view in views if view.buffer is not None),
        groups=(ceil_div(columns, variant.columns), ceil_div(rows, variant.rows), math.prod(batch)),
        push={
            "batches": batches.push(),
            "row_strides": row[:3],
            "column_strides": column[:3],
            "k_strides": k[:3],
            "operand_batches": batches.push(further=True),
            "operand_rows": row[operands],
            "operand_columns": column[operands],
            "immediates": code.words,
            "rows": rows,
            "columns": columns,
            "depth": depth,
        },
        constants=variant.constants,
        defines={**variant.defines, **code.defines},
        flops=2 * math.prod(shape),
    )


def _tiled(shape: Shape, half: bool, target: Target) -> _TiledKernel | None:
    if not (side := _choose_tile(shape, target)):
        return None
    constants = {"SHARED": not target.cpu, "QUADS": side // 4}
    return _TiledKernel("matmul_tiled", side, side, constants, {"HALF": int(half)})


def _choose_tile(shape: Shape, target: Target) -> int | None:
    """The side of the tiles, or None where dot products are the better way."""
    *batch, rows, columns, depth = shape
    # Only dot products can cut their loop over k into several launches.
    if depth and (min(rows, columns) < _LEAST_SIDE or longest_loop(target, depth) < depth):
        return None
    for tile in TILES:
        count = math.prod(batch) * ceil_div(rows, tile) * ceil_div(columns, tile)
        if target.cpu or (count >= target.compute_units and 2 * min(rows, columns) > tile):
            return tile
    return tile if count >= target.compute_units // 4 or depth <= SHORT_DEPTH else None


def _aligned_if_transposed(matrix: Shape) -> bool:
    return len(matrix) == 2 and matrix[0] % PACK == 0 and matrix[1] % PACK > 0


def _transposed(matrix: Constant) -> Constant:
    return Constant(matrix.shape[::-1], np.transpose, (matrix,))


def _swapped(items: Shape, swap: bool) -> Shape:
    return (*items[:-2], items[-1], items[-2]) if swap else items
