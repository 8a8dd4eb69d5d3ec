"""Loads and stores of cooperative matrices.

WGSL's own take an array of plain scalars or vectors, and rows that do not overlap. Any other goes
through scratch memory, a word at a time: an array that is also accessed atomically, or a stride
of 0, which repeats one row.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir.build import binary
from wgconv.compiler.ir.layout import layout_of
from wgconv.compiler.ir.module import Module
from wgconv.compiler.ir.tree import Expression, Native, Statement
from wgconv.compiler.ir.types import UINT, VOID, Atomic, Cooperative
from wgconv.compiler.passes.generated import GeneratedFunctions
from wgconv.compiler.passes.lowering.buffers.access import EFFECT
from wgconv.compiler.passes.lowering.buffers.region import Address
from wgconv.compiler.passes.lowering.cooperative import scratch
from wgconv.rounding import ceil_div


@dataclass(frozen=True, slots=True)
class _Memory:
    """Where a matrix lies in a WGSL array. Both numbers count that array's elements."""

    array: Expression
    first: Expression
    stride: Expression

    @property
    def element(self) -> types.Type:
        return types.element_of(self.array.type)

    def is_direct(self, type: Cooperative, order: int) -> bool:
        if isinstance(self.element, Atomic):
            return False
        line = ceil_div(4 * scratch.line_words(type, order), layout_of(self.element).size)
        stride = build.known(self.stride)
        stride = line if stride is None else stride
        lines = (type.rows, type.columns)[order]
        # WGSL rejects what must overrun, which the defaults of a shader's constants often do.
        end = (build.known(self.first) or 0) + stride * (lines - 1) + line
        return stride >= line and end <= (types.length_of(self.array.type) or end)

    def require_room(self, type: Cooperative) -> None:
        """Dawn lets no buffer be bound that is too short for one matrix."""
        buffer = walk.root(self.array)
        if buffer is not None and buffer.resource is not None and types.is_open(self.array.type):
            size = 4 * scratch.words_in(type)
            buffer.resource.matrix_bytes = max(buffer.resource.matrix_bytes, size)

    def scalars(self, type: Cooperative, order: int, word: Expression) -> list[Expression]:
        """The places that hold one word of the matrix."""
        element = self.element
        scalar = element.scalar if isinstance(element, Atomic) else types.component(element)
        size, per_word = types.size_of(element), 32 // scalar.bits
        words = scratch.line_words(type, order)
        line = binary("+", self.first, binary("*", binary("/", word, words), self.stride))
        places = []
        for part in range(per_word):
            at = _scaled(binary("%", word, words), per_word, 1)
            at = binary("+", at, part) if part else at
            place = build.index(self.array, binary("+", line, _scaled(at, 1, size)))
            places.append(place if size == 1 else build.index(place, binary("%", at, size)))
        return places


def _scaled(number: Expression, times: int, over: int) -> Expression:
    if times == over:
        return number
    if times % over == 0:
        return binary("*", number, times // over)
    if over % times == 0:
        return binary("/", number, over // times)
    return binary("/", binary("*", number, times), over)


def _memory(array: Expression | Address, first: Expression, stride: Expression) -> _Memory:
    if not isinstance(array, Address):
        return _Memory(array, first, stride)
    unit = array.region.unit_size
    start = build.convert(array.element(first).count(unit), UINT)
    return _Memory(array.region.place, start, _scaled(stride, array.layout.stride, unit))


class MatrixAccess:
    def __init__(self, module: Module) -> None:
        self._scratch = scratch.Scratch(module)
        self._functions = GeneratedFunctions(module)

    def load(
        self, type: types.Type, array: Expression | Address, *numbers: Expression
    ) -> Expression:
        assert isinstance(type, Cooperative)
        memory, order = _memory(array, *numbers[:2]), int(numbers[2].value or 0)
        if memory.is_direct(type, order):
            memory.require_room(type)
            return scratch.load(type, memory.array, memory.first, memory.stride, order)
        # The array cannot be a parameter, so a function takes the indices on the way to it.
        indices: dict[str, Expression] = {}
        _with_indices(memory.array, lambda x: indices.setdefault(f"index{len(indices)}", x))

        def body(first: Expression, stride: Expression, *given: Expression) -> Expression:
            replacements = iter(given)
            inner = _Memory(
                _with_indices(memory.array, lambda _: next(replacements)), first, stride
            )

            def word(number: Expression, _: Expression) -> Expression:
                return scratch.pack([_read(place) for place in inner.scalars(type, order, number)])

            before: list[Statement] = []
            return build.sequence(before, self._scratch.put_together(type, order, word, before))

        arguments = {"first": memory.first, "stride": memory.stride, **indices}
        name = f"gather_{types.word(type)}"
        return self._functions.call(
            name, type, arguments, body, variant=(order, _way(memory.array))
        )

    def store(self, array: Expression | Address, *operands: Expression) -> Statement:
        first, stride, layout, matrix = operands
        type, order = matrix.type, int(layout.value or 0)
        assert isinstance(type, Cooperative)
        memory = _memory(array, first, stride)
        if memory.is_direct(type, order):
            memory.require_room(type)
            return scratch.store(matrix, memory.array, memory.first, memory.stride, order)
        before: list[Statement] = []
        memory = _Memory(
            build.pin(memory.array, before),
            build.keep("first", memory.first, before),
            build.keep("stride", memory.stride, before),
        )

        def write(word: Expression, number: Expression, _: Expression) -> list[Statement]:
            places = memory.scalars(type, order, number)
            place = places[0]
            if isinstance(place.type, Atomic):
                arguments = [build.reference(place), build.bitcast(word, place.type.scalar)]
                return [tree.Evaluate(Native(VOID, "atomicStore", arguments, EFFECT))]
            out: list[Statement] = []
            parts = scratch.unpack(word, types.component(place.type), out)
            return [*out, *map(tree.Assign, places, parts)]

        return tree.Block([*before, *self._scratch.take_apart(matrix, order, write)])


def _read(place: Expression) -> Expression:
    if isinstance(place.type, Atomic):
        return Native(place.type.scalar, "atomicLoad", [build.reference(place)])
    return place


def _with_indices(place: Expression, replace: Callable[[Expression], Expression]) -> Expression:
    if isinstance(place, tree.Index):
        return build.index(_with_indices(place.base, replace), replace(place.index))
    if isinstance(place, tree.Member):
        return build.member(_with_indices(place.base, replace), place.name)
    return place


def _way(place: Expression) -> object:
    """Equal for places that differ only in their indices."""
    if isinstance(place, (tree.Index, tree.Member)):
        return _way(place.base), place.name if isinstance(place, tree.Member) else None
    return walk.root(place)
