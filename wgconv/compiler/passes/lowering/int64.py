"""WGSL cannot cast between widths, and counts the bits only of words.

int64_t(word)           i64(u64(word))
packUint2x32(v)         join_words(v)
bitCount(key)           bitCount_u64(key)       which adds the counts of both words
"""

from __future__ import annotations

from wgconv.compiler.ir import build, builtins, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Module
from wgconv.compiler.ir.tree import Builtin, Expression
from wgconv.compiler.ir.types import INT, INT64, UINT, UINT64, Scalar, Vector
from wgconv.compiler.passes.generated import GeneratedFunctions
from wgconv.compiler.wgsl import helpers

WORDS = types.vector(UINT, 2)
_COUNTS = ("bitCount", "findLSB", "findMSB")


def join(module: Module, words: Expression, scalar: Scalar) -> Expression:
    """The 64-bit number that has the bits of two words, of which the first is the low one."""
    if module.capabilities.int64:
        return build.bitcast(helpers.call("join_words", UINT64, [words]), scalar)
    return tree.Native(scalar, scalar.code, [words])


def split(module: Module, value: Expression) -> Expression:
    """The low and the high word of a 64-bit number."""
    if module.capabilities.int64:
        return helpers.call("split_words", WORDS, [build.bitcast(value, UINT64)])
    return tree.Native(WORDS, "vec2", [value])


def lower_int64_functions(module: Module) -> None:
    walk.rewrite_functions(module, has.INT64 | has.DOUBLE, _Int64Lowering(module).rule)


def _widened(node: tree.Construct) -> Expression:
    """naga extends a word by the sign of the result's type, where GLSL goes by the word's own."""
    if not types.is_int64(node.type) or len(node.arguments) != 1:
        return node
    source = types.component(node.arguments[0].type)
    if not source.is_integer or source.bits == 64:
        return node
    extended = build.convert(node.arguments[0], INT64 if source.kind == "i" else UINT64)
    return build.convert(extended, types.component(node.type))


class _Int64Lowering:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._functions = GeneratedFunctions(module)

    def rule(self, node: tree.TreeNode) -> tree.TreeNode:
        if isinstance(node, tree.Construct) and self._module.capabilities.int64:
            return _widened(node)
        if not isinstance(node, Builtin):
            return node
        if node.name in _COUNTS and types.is_int64(node.type):
            return self._count(node.name, node.arguments[0])
        if node.name not in builtins.REINTERPRETATIONS:
            return node
        value = node.arguments[0]
        source, target = types.component(value.type), types.component(node.type)
        if source.bits == target.bits == 64:
            return build.bitcast(value, target)
        if target.bits == 64:
            return join(self._module, self._as_words(value), target)
        if source.bits == 64:
            return self._from_words(split(self._module, value), node.type)
        return node

    def _as_words(self, parts: Expression) -> Expression:
        if types.size_of(parts.type) == 2:
            return build.convert(parts, UINT)

        def pack(fields: Expression) -> Expression:
            halves = (build.swizzle(fields, pair) for pair in ((0, 1), (2, 3)))
            return tree.Construct(WORDS, [Builtin(UINT, "pack32", [half]) for half in halves])

        return self._functions.call("pack4x16", WORDS, {"fields": parts}, pack)

    def _from_words(self, words: Expression, result: types.Type) -> Expression:
        scalar = types.component(result)
        if scalar.bits == 32:
            return build.convert(words, scalar)

        def unpack(both: Expression) -> Expression:
            pair = types.vector(scalar, 2)
            halves = [Builtin(pair, "unpack16", [build.swizzle(both, [i])]) for i in (0, 1)]
            return tree.Construct(result, list(halves))

        return self._functions.call("unpack4x16", result, {"words": words}, unpack)

    def _count(self, name: str, value: Expression) -> Expression:
        result = types.with_scalar(value.type, INT64)
        title = f"{name}_{types.word(value.type)}"
        if isinstance(value.type, Vector):
            return self._functions.by_component(
                title, result, [value], lambda part: self._count(name, part)
            )

        def count(number: Expression) -> Expression:
            before: list[tree.Statement] = []
            if name == "findMSB" and number.type is INT64:  # The highest that is not a sign bit.
                number = build.binary("^", number, build.binary(">>", number, 63))
            both = Builtin(types.vector(INT, 2), name, [split(self._module, number)])
            counts = build.let("counts", both, before)
            low, high = (build.swizzle(counts, [i]) for i in (0, 1))
            total = build.binary("+", low, high)
            if name != "bitCount":
                high = build.binary("|", high, 32)  # -1, for no bit, stays -1.
                in_low = build.binary(">=", low, 0)
                if name == "findMSB":
                    in_low = build.binary("<", high, 0)
                total = build.select(high, low, in_low)
            return build.sequence(before, build.convert(total, INT64))

        return self._functions.call(title, result, {"number": value}, count)
