"""Attention as one operator, which never holds the matrix of scores."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

from wgconv.ir import (
    FLOAT,
    DType,
    Emitter,
    Layout,
    Operand,
    Region,
    Shape,
    SingleResultOp,
    Target,
    TileRule,
)
from wgconv.ops.elementwise import Argument, Elementwise, Expression
from wgconv.ops.elementwise.codegen import Load, generate
from wgconv.ops.iterator import View, longest_loop
from wgconv.ops.shapes import broadcast, broadcast_region
from wgconv.ops.strided import copy, fill
from wgconv.rounding import ceil_div, round_up

MAX_OPERANDS = 3
"""Masks and biases that the scores may read."""

BLOCK_KEYS = 64
"""The keys that attention.comp scores at once."""

_MERGE_THREADS = 128
_SMALLEST_SUBGROUP = 8
_BUSY_QUERIES = 80  # for each compute unit

_FEWEST_SPLIT_KEYS = 256
"""Merging splits costs a launch, which fewer keys than this do not repay."""


PRODUCT = Argument(0)


class Zeroed(IntEnum):
    """The queries that give zeros and not NaN; the same numbers as in attention_result.glsl."""

    NEVER = 0
    MASKED = 1
    """Those that see no key."""

    UNDEFINED = 2
    """Those whose softmax is NaN for any reason."""


@dataclass(frozen=True)
class Attention(SingleResultOp):
    """softmax(score(q @ k.T)) @ v, for each head.

    q is (batch, heads, queries, depth), k is (batch, groups, keys, depth) and v is (batch, groups,
    keys, width). Neighbouring heads share a group. The result is (batch, queries, heads, width),
    as the product that follows wants it.

    A tile has all the keys of its heads, since the softmax runs over them.
    """

    score: Expression = PRODUCT
    """Of a product, as argument 0, and of the further inputs, which broadcast to the scores."""

    causal_offset: int | None = None
    """If it is given, query i sees only the keys up to i + causal_offset."""

    zeroed: Zeroed = Zeroed.NEVER

    share_steps: tuple[float, int] | None = None
    """If the softmax is quantised: the size of a step, and the most that a key's share may have.

    A share is known only after the last key, so there may be no more than BLOCK_KEYS.
    """

    def shape(self, *inputs: Shape) -> Shape:
        q, k, v, *operands = inputs
        if not (
            len(q) == len(k) == len(v) == 4
            and k[:3] == v[:3]
            and (q[0], q[3]) == (k[0], k[3])
            and k[1] > 0
            and q[1] % k[1] == 0
        ):
            raise ValueError(
                "attention expects queries (batch, heads, length, depth), and keys and values "
                f"whose heads divide those, but got {q}, {k} and {v}"
            )
        scores = (*q[:3], k[2])
        if len(operands) > MAX_OPERANDS or broadcast(scores, *operands) != scores:
            raise ValueError(f"expected masks that broadcast to {scores}, but got {operands}")
        if self.share_steps and k[2] > BLOCK_KEYS:
            raise ValueError(f"quantised shares take at most {BLOCK_KEYS} keys, but got {k[2]}")
        return q[0], q[2], q[1], v[3]

    def dtype(self, *inputs: DType) -> DType:
        super().dtype(*inputs[:3])
        return Elementwise(self.score).dtype(FLOAT, *inputs[3:])

    def converts_input(self, position: int) -> bool:
        return position >= 3

    def reads_views(self, position: int) -> bool:
        return True

    def multiply_adds(self, shapes: Sequence[Shape]) -> int:
        q, k, v = shapes[:3]
        return math.prod(q[:3]) * k[2] * (k[3] + v[3])

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        q, k, _, *operands = shapes
        batch, queries, heads, columns = region
        size = q[1] // k[1]
        groups = range(heads.start // size, ceil_div(heads.stop, size))
        if len(groups) > 1:
            heads = range(groups.start * size, groups.stop * size)
        keys, depth = range(k[2]), range(k[3])
        reads: list[Region] = [(batch, heads, queries, depth)]
        reads += [(batch, groups, keys, depth), (batch, groups, keys, columns)]
        reads += [broadcast_region(shape, (batch, heads, queries, keys)) for shape in operands]
        offset = None if self.causal_offset is None else self.causal_offset + queries.start
        op = replace(self, causal_offset=offset)
        return TileRule(op, tuple(reads), (batch, queries, heads, columns))

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        batch, queries, heads, width = output.shape
        _, groups, keys, depth = inputs[1].shape
        target = emitter.target
        in_matrices = output.half and not self.share_steps
        tiles = _matrix_tiles(target, batch * heads * queries, depth) if in_matrices else ()
        kernels = (_matrix_kernel(target, *tile, depth, width) for tile in tiles)
        kernel = next(filter(None, kernels), None) or _portable_kernel(width)
        q, k, v = (_in_vectors(emitter, each, kernel.vector) for each in inputs[:3])
        scores = (batch, heads, queries, keys)
        operands = [View.of(each, scores) for each in inputs[3:]]
        # Where lengths vary, those that are multiples of four get no kernel of their own.
        wide = kernel.reads_quads and not target.open_sizes
        loads = (Load(x.dtype, wide and _aligned(x, scores, 4)) for x in operands)
        code = generate(self.score, (None, *loads))

        blocks = ceil_div(queries, kernel.queries)
        workgroups = blocks * kernel.slabs * batch * heads
        # A kernel scores whole blocks of keys, so a split must not end inside one.
        keys_per_split = round_up(_keys_per_split(target, keys, depth, workgroups), kernel.keys)
        splits = max(ceil_div(keys, keys_per_split), 1)
        rows, quads = batch * queries * heads, ceil_div(width, 4)
        partials = emitter.scratch(16 * splits * rows * (1 + quads)) if splits > 1 else None
        result = {
            "rows": rows,
            "columns": width,
            "zeroed": int(self.zeroed if keys else Zeroed.MASKED),
        }
        storage = {"HALF": int(output.half), "RESULT_WIDE": int(width % 4 == 0)}
        offset = keys if self.causal_offset is None else self.causal_offset
        rounding = {"share_steps": self.share_steps} if self.share_steps else {}
        defines = {**kernel.defines, **code.defines, **({"ROUNDS_SHARES": 1} if rounding else {})}
        emitter.launch(
            kernel.shader,
            partials or output.buffer,
            *(each.buffer for each in (q, k, v, *inputs[3:])),
            groups=(blocks, splits * kernel.slabs, batch * heads),
            push={
                "q_strides": _vector_strides(q, kernel.vector),
                "k_strides": _vector_strides(k, kernel.vector),
                "v_strides": _vector_strides(v, kernel.vector),
                **_operand_push(operands),
                "immediates": code.words,
                "result": result,
                "heads": heads,
                "heads_per_group": heads // groups,
                "queries": queries,
                "keys": keys,
                "depth": ceil_div(depth, kernel.vector),
                "width": ceil_div(width, kernel.vector),
                "causal_offset": min(max(offset, -queries), keys),
                "keys_per_split": keys_per_split,
                **rounding,
            },
            constants=kernel.constants,
            defines={**defines, **storage, "TO_PARTIALS": int(splits > 1)},
            flops=2 * rows * keys * (depth + width),
        )
        if partials:
            emitter.launch(
                "attention_merge",
                output.buffer,
                partials,
                groups=(ceil_div(rows * quads, _MERGE_THREADS), 1, 1),
                push={"result": result, "splits": splits},
                defines={**storage, "TO_PARTIALS": 0, "MEASURE": 0},
            )


@dataclass(frozen=True)
class _AttentionKernel:
    """One of the two shaders, and how it divides the work."""

    shader: str
    queries: int
    """In a workgroup."""

    keys: int
    """In a block."""

    vector: int
    """The elements that it loads at once from q, k and v."""

    slabs: int = 1
    """The workgroups that divide the values' width."""

    reads_quads: bool = False
    """Whether it scores four neighbouring keys together."""

    constants: Mapping[str, int] = field(default_factory=dict)
    defines: Mapping[str, int] = field(default_factory=dict)


def _portable_kernel(width: int) -> _AttentionKernel:
    quads = min(ceil_div(width, 64), 4)
    slabs = ceil_div(width, 64 * quads)
    return _AttentionKernel(
        "attention", 32, BLOCK_KEYS, 4, slabs, constants={"QUADS": quads}, defines={"MEASURE": 0}
    )


def _matrix_tiles(target: Target, queries: int, depth: int) -> Sequence[tuple[int, int]]:
    """The strips of queries in a workgroup and the subgroups across each, the likely fastest first.

    More strips share each key that is loaded, and more subgroups across a strip finish it sooner.
    """
    if target.open_sizes or queries < _BUSY_QUERIES * target.compute_units:
        return (2, 2), (4, 1)
    return ((4, 1),) if depth <= 64 else ((4, 2), (4, 1))


def _matrix_kernel(
    target: Target, strips: int, across: int, depth: int, width: int
) -> _AttentionKernel | None:
    """None without cooperative matrices, or for heads too large for registers and shared memory."""
    if not (target.matrix_shape and target.subgroup_size and 0 < depth <= 256 and width <= 256):
        return None
    m, n, k = target.matrix_shape
    sharers, left_over = divmod(across * target.subgroup_size, m)
    if left_over or n % 8 or k % 8 or sharers > _SMALLEST_SUBGROUP:
        return None
    unit = math.lcm(across * n, 4 * sharers)
    depth, width = round_up(depth, k), round_up(width, unit)
    queries, keys = strips * m, math.lcm(unit, sharers * max(k, 16))
    vectors = queries * (keys // 4 + 1) + keys * (max(depth, width) // 8 + 1)
    if not target.holds(queries * sharers, 16 * vectors):
        return None
    sizes = {"QUERIES": queries, "KEYS": keys, "SHARERS": sharers, "DEPTH": depth, "WIDTH": width}
    defines = {"M": m, "N": n, "K": k, "ACROSS": across, **sizes}
    return _AttentionKernel(
        "attention_cooperative", queries, keys, 8, reads_quads=True, defines=defines
    )


def _keys_per_split(target: Target, keys: int, depth: int, workgroups: int) -> int:
    """All the keys, unless that leaves most of a GPU idle or passes a driver's limit on loops."""
    splits = (
        1 if target.cpu else min(target.compute_units // workgroups, keys // _FEWEST_SPLIT_KEYS)
    )
    blocks = ceil_div(keys, 64 * max(splits, 1))
    steps_of_a_block = 10 + ceil_div(depth, 32)
    return 64 * max(longest_loop(target, blocks * steps_of_a_block) // steps_of_a_block, 1)


def _in_vectors(emitter: Emitter, x: Operand, vector: int) -> Operand:
    """The operand, or a copy of it, with rows that are whole aligned vectors."""
    *outer, length = x.shape
    if 0 in x.shape or _aligned(View.of(x), x.shape, vector):
        return x
    shape = (*outer, round_up(length, vector))
    buffer = emitter.scratch(math.prod(shape) * x.dtype.itemsize)
    padded = Operand(buffer, shape, Layout.ROW_MAJOR, x.dtype)
    if shape != x.shape:
        fill(emitter, shape, 0, View.of(padded))
    copy(emitter, x.shape, View.of(x), View.of(padded))
    return padded


def _aligned(view: View, shape: Shape, vector: int) -> bool:
    *outer, inner = view.strides
    moves = (stride for stride, size in zip(outer, shape, strict=False) if size > 1)
    return inner == 1 and all(each % vector == 0 for each in (view.origin, shape[-1], *moves))


def _vector_strides(x: Operand, vector: int) -> list[int]:
    return [each // vector for each in (x.origin, *x.strides[:3])]


def _operand_push(operands: Sequence[View]) -> dict[str, Any]:
    views = [*operands, *[View((0, 0, 0, 0))] * (MAX_OPERANDS - len(operands))]
    return {
        "operand_strides": [view.strides for view in views],
        "operand_origins": [view.origin for view in views],
    }
