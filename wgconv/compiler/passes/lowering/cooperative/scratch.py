"""Shared memory in which each subgroup can lay a matrix down and pick it up again.

An invocation holds an equal share of the elements: a run of them, in row-major order. GLSL leaves
that choice open. The run fills whole words, so that no two invocations write the same one.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce

from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.build import binary
from wgconv.compiler.ir.module import Module, Space, Variable
from wgconv.compiler.ir.tree import Builtin, Expression, Statement
from wgconv.compiler.ir.types import BOOL, HALF, UINT, VOID, Array, Cooperative, Scalar
from wgconv.compiler.passes.generated import GeneratedFunctions
from wgconv.rounding import ceil_div

MATRIX_CALL = has.RUNTIME | has.GUARDED
_EFFECT = MATRIX_CALL | has.EFFECT
_ORDERS = ("row_major", "col_major")


def load(
    type: types.Type, array: Expression, first: Expression, stride: Expression, order: int
) -> Expression:
    """WGSL's own load. `order` is 0 for row-major and 1 for column-major."""
    arguments = [build.reference(array), first, stride]
    return tree.Native(type, "subgroupMatrixLoad", arguments, MATRIX_CALL, (type, _ORDERS[order]))


def store(
    matrix: Expression, array: Expression, first: Expression, stride: Expression, order: int
) -> Statement:
    arguments = [build.reference(array), first, matrix, stride]
    call = tree.Native(VOID, "subgroupMatrixStore", arguments, _EFFECT, (_ORDERS[order],))
    return tree.Evaluate(call)


def words_in(type: Cooperative) -> int:
    return ceil_div(type.rows * type.columns * type.scalar.bits, 32)


def line_words(type: Cooperative, order: int) -> int:
    """The words of one row, or of one column if the order is column-major."""
    return ceil_div((type.columns, type.rows)[order] * type.scalar.bits, 32)


def pack(parts: list[Expression]) -> Expression:
    """The word that one, two or four scalars fill."""
    if len(parts) == 1:
        return build.bitcast(parts[0], UINT)
    scalar = types.component(parts[0].type)
    vector = tree.Construct(types.vector(scalar, len(parts)), parts)
    return Builtin(UINT, "packFloat2x16" if scalar is HALF else "pack32", [vector])


def unpack(word: Expression, scalar: Scalar, into: list[Statement]) -> list[Expression]:
    if scalar.bits == 32:
        return [build.bitcast(word, scalar)]
    count, name = (2, "unpackFloat2x16") if scalar is HALF else (4, "unpack8")
    parts = build.let("parts", Builtin(types.vector(scalar, count), name, [word]), into)
    return [build.swizzle(parts, [i]) for i in range(count)]


class Scratch:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._functions = GeneratedFunctions(module)

    def elements_type(self, type: Cooperative) -> Array:
        """An array that can hold an invocation's share."""
        least, _ = self._module.capabilities.subgroup_sizes
        return Array(type.scalar, ceil_div(words_in(type), least) * 32 // type.scalar.bits)

    def elements_of(self, matrix: Expression) -> Expression:
        """This invocation's share. The whole subgroup must ask at once."""
        type = matrix.type
        assert isinstance(type, Cooperative)

        def body(given: Expression) -> Expression:
            before: list[Statement] = []
            elements = build.var("elements", self.elements_type(type), None, before)

            def read(word: Expression, _: Expression, i: Expression) -> list[Statement]:
                out: list[Statement] = []
                parts = unpack(word, type.scalar, out)
                return [*out, *map(tree.Assign, _in_word(elements, i, type), parts)]

            return build.sequence([*before, *self.take_apart(given, 0, read)], elements)

        name = f"elements_of_{types.word(type)}"
        return self._functions.call(name, self.elements_type(type), {"matrix": matrix}, body)

    def matrix_of(self, type: Cooperative, elements: Expression) -> Expression:
        """The matrix of which each invocation gives its share."""

        def body(given: Expression) -> Expression:
            before: list[Statement] = []
            made = self.put_together(type, 0, lambda _, i: pack(_in_word(given, i, type)), before)
            return build.sequence(before, made)

        return self._functions.call(f"make_{types.word(type)}", type, {"elements": elements}, body)

    def take_apart(
        self, matrix: Expression, order: int, use: Callable[..., list[Statement]]
    ) -> list[Statement]:
        """Call `use(word, its number in the matrix, its number in this invocation's share)`."""
        type = matrix.type
        assert isinstance(type, Cooperative)
        out: list[Statement] = []
        memory, start = self._reserve(out)
        out += [store(matrix, memory, start, build.uint(line_words(type, order)), order), _wait()]

        def visit(i: Expression) -> list[Statement]:
            number = self._word_number(type, i)
            return use(build.index(memory, binary("+", start, number)), number, i)

        return [*out, self.each_of_share(words_in(type), visit), _wait()]

    def put_together(
        self, type: Cooperative, order: int, word: Callable[..., Expression], out: list[Statement]
    ) -> Expression:
        """The matrix of each `word(its number in the matrix, its number in the share)`."""
        memory, start = self._reserve(out)

        def visit(i: Expression) -> list[Statement]:
            number = self._word_number(type, i)
            return [tree.Assign(build.index(memory, binary("+", start, number)), word(number, i))]

        out += [self.each_of_share(words_in(type), visit), _wait()]
        loaded = load(type, memory, start, build.uint(line_words(type, order)), order)
        matrix = build.let("matrix", loaded, out)
        out.append(_wait())
        return matrix

    def each_of_share(self, total: int, body: Callable[[Expression], list[Statement]]) -> Statement:
        """A loop over an invocation's share of that many things, unrolled if its size is known."""
        count = self._share(total)
        if build.known(count) is None:
            return build.repeat(count, body)
        return build.splice(x for i in range(count.value or 0) for x in body(build.uint(i)))

    def _share(self, total: int) -> Expression:
        least, most = self._module.capabilities.subgroup_sizes
        if least == most:
            return build.uint(total // least)
        return binary("/", build.uint(total), self._input("gl_SubgroupSize"))

    def _word_number(self, type: Cooperative, i: Expression) -> Expression:
        first = binary("*", self._input("gl_SubgroupInvocationID"), self._share(words_in(type)))
        return binary("+", first, i)

    def _input(self, name: str) -> Expression:
        return build.name(self._module.inputs[name])

    def _reserve(self, out: list[Statement]) -> tuple[Expression, Expression]:
        """The memory, and the first word in it that is this subgroup's."""
        module = self._module
        if module.matrix_scratch is None:
            module.matrix_scratch = _declare(module)
        variable, words = module.matrix_scratch
        start = binary("*", self._input("gl_SubgroupID"), words)
        return build.name(variable), build.let("start", start, out)


def _declare(module: Module) -> tuple[Variable, int]:
    least, _ = module.capabilities.subgroup_sizes
    nodes = [node for f in module.functions for node in walk.find(f.body, has.COOPERATIVE)]
    matrices = {node.type for node in nodes if isinstance(node, Expression)}
    words = max(words_in(each) for each in matrices if isinstance(each, Cooperative))
    invocations = math.prod(size.value or 1 for size in module.local_size)
    type = Array(UINT, ceil_div(invocations, least) * words)
    variable = Variable("matrix_scratch", type, Space.WORKGROUP, written=True)
    if any(size.traits & has.OVERRIDE for size in module.local_size):
        total = reduce(lambda a, b: binary("*", a, b), module.local_size)
        variable.length = binary("*", binary("/", binary("+", total, least - 1), least), words)
    first_function = module.items.index(module.functions[0])
    module.items.insert(first_function, variable)
    module.used.add(variable)
    return variable, words


def _in_word(elements: Expression, word: Expression, type: Cooperative) -> list[Expression]:
    count = 32 // type.scalar.bits
    first = word if count == 1 else binary("*", word, count)
    return [build.index(elements, binary("+", first, i) if i else first) for i in range(count)]


def _wait() -> Statement:
    """Any subgroup operation brings the invocations together. WGSL has no barrier for them."""
    return tree.Evaluate(tree.Native(BOOL, "subgroupAll", [tree.Literal(BOOL, True)], _EFFECT))
