"""Bounds checks in the WGSL, in place of the engine's.

    tile[i]         tile[min(u32(i), 15u)]
    x[i]            select(0, x[min(u32(i), arrayLength(&x) - 1u)], u32(i) < arrayLength(&x))
    y[i] = v;       if u32(i) < arrayLength(&y) { y[...] = v; }

Past the end of a buffer or an image, a load of numbers gives zero and a store is dropped, as with
Vulkan's robust access. Every other index is clamped, unless it is known to be in range.

Dawn can turn its checks off only for all shaders at once. wgpu clamps every index into shared
memory, which keeps drivers from merging neighbouring loads and costs a tiled kernel up to 30%.
"""

from __future__ import annotations

from functools import reduce
from typing import Any

from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.build import binary
from wgconv.compiler.ir.module import Module, Space
from wgconv.compiler.ir.tree import Expression, Native, Statement
from wgconv.compiler.ir.types import BOOL, INT, UINT, Array, Cooperative, ImageType, Scalar, Vector
from wgconv.compiler.passes.ranges import Ranges
from wgconv.rounding import ceil_div

_PLACES = (tree.Index, tree.Member, tree.Swizzle)


def check_bounds(module: Module) -> None:
    if not module.must_check_bounds:
        return
    module.checks_own_bounds = True
    for function in module.functions:
        checker = _BoundsChecker(Ranges(module, function), module.capabilities.robust_buffers)
        function.body = checker.visit(function.body)


class _BoundsChecker:
    """`inside` gains the conditions under which an access lies within its buffer or image."""

    def __init__(self, ranges: Ranges, robust_buffers: bool) -> None:
        self._ranges = ranges
        self._safe_spaces = (Space.STORAGE, Space.UNIFORM) if robust_buffers else ()

    def visit(self, node: tree.TreeNode) -> Any:
        inside: list[Expression] = []
        match node:
            case tree.Assign(target=target, value=value):
                target, value = self._place(target, inside), self.visit(value)
                # Every invocation must still take part in what the value calls.
                before: list[Statement] = []
                value = build.keep("value", value, before) if inside else value
                assignment = tree.Assign(target, value, node.operator, node.increment)
                return _only_if(inside, before, assignment)
            case tree.If(branches=branches, otherwise=otherwise):
                checked = [(self.visit(test), self._branch(test, body)) for test, body in branches]
                return tree.If(checked, otherwise and self.visit(otherwise))
            case tree.Evaluate(expression=Native() as call):
                before = []
                return _only_if(inside, before, tree.Evaluate(self._call(call, inside, before)))
            case Native():
                safe = self._call(node, inside, None)
                return _or_zero(safe, inside) if node.function == "textureLoad" else safe
            case tree.Reference(place=place):
                return build.reference(self._place(place, inside))
            case tree.Index() | tree.Member() | tree.Swizzle():
                return _or_zero(self._place(node, inside), inside)
        return node.map(self.visit)

    def _branch(self, condition: Expression, body: tree.Block) -> tree.Block:
        with self._ranges.given(condition):
            return body.map(self.visit)

    def _place(self, node: Expression, inside: list[Expression]) -> Expression:
        """A place with its indices clamped."""
        if not isinstance(node, _PLACES):
            visited: Expression = self.visit(node)
            return visited
        if not isinstance(node, tree.Index):
            return node.map(lambda base: self._place(base, inside))
        base, index = self._place(node.base, inside), self.visit(node.index)
        variable, length = walk.root(base), _length(base)
        count = build.known(length)
        is_safe = variable is not None and variable.space in self._safe_spaces
        if is_safe or self._ranges.is_below(index, count or 1):  # A binding has an element.
            return tree.Index(node.type, base, index)
        index = build.convert(index, UINT)
        if count is None:
            inside.append(binary("<", index, length))
        return tree.Index(node.type, base, _below(index, length))

    def _call(
        self, node: Native, inside: list[Expression], before: list[Statement] | None
    ) -> Expression:
        """A call with safe arguments. Where it may be skipped, `before` takes what must not be."""
        arguments: list[Expression] = []
        for argument in node.arguments:
            if isinstance(argument, tree.Reference):
                arguments.append(build.reference(self._place(argument.place, inside)))
            elif before is not None and argument.traits & (has.EFFECT | has.GUARDED):
                arguments.append(build.keep("value", self.visit(argument), before))
            else:
                arguments.append(self.visit(argument))
        if node.function in ("textureLoad", "textureStore"):
            _clamp_texel(arguments, inside)
        elif node.function == "textureDimensions" and len(arguments) == 2:
            arguments[1] = _clamp(arguments[1], _query("textureNumLevels", arguments[0]), [])
        elif node.function in ("subgroupMatrixLoad", "subgroupMatrixStore"):
            _clamp_matrix(node, arguments, inside, self._ranges)
        return Native(node.type, node.function, arguments, node.own_traits, node.template)


def _only_if(inside: list[Expression], before: list[Statement], statement: Statement) -> Statement:
    if inside:
        statement = build.when(_all(inside), statement)
    return build.splice([*before, statement]) if before else statement


def _or_zero(value: Expression, inside: list[Expression]) -> Expression:
    if not inside or not isinstance(value.type, Scalar | Vector):
        return value
    return build.select(build.number(value.type, 0), value, _all(inside))


def _all(conditions: list[Expression]) -> Expression:
    return reduce(lambda left, right: binary("&", left, right), conditions)


def _length(array: Expression) -> Expression:
    given = array.variable.length if isinstance(array, tree.Name) else None
    if given is not None and given.traits & has.OVERRIDE:
        return build.convert(given, UINT)
    if length := types.length_of(array.type):
        return build.uint(length)
    return Native(UINT, "arrayLength", [build.reference(array)], has.RUNTIME)


def _below(value: Expression, limit: Expression) -> Expression:
    known = build.known(limit)
    last = binary("-", limit, 1) if known is None else build.uint(known - 1)
    return Native(value.type, "min", [value, last])


def _clamp_texel(arguments: list[Expression], inside: list[Expression]) -> None:
    """The arguments are a texture, a point, and perhaps a layer and a level or a sample."""
    texture, variable = arguments[0], walk.root(arguments[0])
    assert isinstance(texture.type, ImageType) and variable and variable.resource
    level = []
    if texture.type.arrayed:
        arguments[2] = _clamp(arguments[2], _query("textureNumLayers", texture), inside)
    if texture.type.multisampled:
        arguments[-1] = _clamp(arguments[-1], _query("textureNumSamples", texture), inside)
    elif not variable.resource.format:
        arguments[-1] = _clamp(arguments[-1], _query("textureNumLevels", texture), inside)
        level = arguments[-1:]
    size = types.with_scalar(arguments[1].type, UINT)
    limit = Native(size, "textureDimensions", [texture, *level], has.RUNTIME)
    arguments[1] = _clamp(arguments[1], limit, inside)


def _query(function: str, texture: Expression) -> Expression:
    return Native(UINT, function, [texture], has.RUNTIME)


def _clamp(value: Expression, limit: Expression, inside: list[Expression]) -> Expression:
    unsigned = build.convert(value, UINT)
    below = binary("<", unsigned, limit)
    inside.append(below if below.type is BOOL else Native(BOOL, "all", [below]))
    return build.convert(_below(unsigned, limit), INT)


def _clamp_matrix(
    node: Native, arguments: list[Expression], inside: list[Expression], ranges: Ranges
) -> None:
    """The arguments are an array, the first element, perhaps a matrix, and the stride."""
    array, matrix = arguments[0], node.type if len(arguments) == 3 else arguments[2].type
    assert isinstance(array, tree.Reference) and isinstance(array.type, Array)
    assert isinstance(matrix, Cooperative)
    lines, across = matrix.rows, matrix.columns
    if node.template[-1] == "col_major":
        lines, across = across, lines
    element = array.type.element
    line = ceil_div(
        across * matrix.scalar.bits, types.component(element).bits * types.size_of(element)
    )
    first, stride = (build.convert(arguments[at], UINT) for at in (1, -1))
    length = _length(array.place)
    # An array is shorter than 2**31, so the sum cannot wrap once its terms are in range.
    end = binary("+", binary("+", first, binary("*", stride, lines - 1)), line)
    if ranges.is_below(end, (build.known(length) or 0) + 1):
        return
    widest = binary("/", length, max(lines - 1, 1))
    fits = _all(
        [binary("<=", *pair) for pair in ((first, length), (stride, widest), (end, length))]
    )
    inside.append(fits)
    if not build.known(fits):
        arguments[1] = build.select(build.uint(0), first, fits)
        arguments[-1] = build.select(build.uint(0), stride, fits)
