"""WGSL has no arrays of bindings, so each element is a variable, and a switch chooses among them.

buffer B { int n; } b[2];       var<storage, read_write> b_0: B;
                                var<storage, read_write> b_1: B;
b[1].n = 1;                     b_1.n = 1;
b[i].n = 2;                     switch i { case 0: { b_0.n = 2; } default: { b_1.n = 2; } }
"""

from __future__ import annotations

import math
from typing import Any

from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Module, Variable
from wgconv.compiler.ir.positions import error
from wgconv.compiler.ir.tree import Block, Expression, Statement, TreeNode
from wgconv.compiler.ir.types import INT
from wgconv.compiler.passes.lowering.handle_parameters import inline_handle_parameters

MAX_CASES = 1024


def split_binding_arrays(module: Module) -> None:
    if module.binding_arrays:
        inline_handle_parameters(module, types.is_array_of_handles)
    for array in module.binding_arrays:
        for element in array.elements:
            element.written = array.written
    for function in walk.callees_first(module.main) if module.binding_arrays else []:
        function.body = walk.rewrite(function.body, has.GLOBAL, _rule)


def _rule(node: TreeNode) -> TreeNode:
    """A value is chosen where it is read. A place or a handle takes its user into the switch."""
    if isinstance(node, tree.Index) and (array := _array(node.base)):
        at = build.known(node.index)
        if at is not None:
            return build.name(array.elements[max(0, min(at, len(array.elements) - 1))])
    whole = node.assignment if isinstance(node, tree.Update) else node
    target = whole.target if isinstance(whole, tree.Assign) else None
    if isinstance(node, (tree.Index, tree.Member, tree.Swizzle)):
        base = node.base
        return node.map(lambda part: part if part is base else _read(part))
    if isinstance(node, Expression) and _is_indirect(node) and not isinstance(node, tree.Call):
        return node

    def is_place(part: TreeNode) -> bool:
        measured = isinstance(node, tree.Builtin) and node.name == "arrayLength"
        return part is target or measured or (isinstance(part, Expression) and _is_indirect(part))

    node = node.map(lambda part: part if is_place(part) else _read(part))
    if not any(_choices(part) for part in walk.children(node)):
        return node
    before: list[Statement] = []

    def evaluate_once(part: Expression) -> Any:
        if is_place(part):
            return _pinned(part, before)
        return part if build.known(part) is not None else build.keep("value", part, before)

    node = node.map(evaluate_once)
    return _switched(node, [x for part in walk.children(node) for x in _choices(part)], before)


def _array(node: TreeNode) -> Variable | None:
    return node.variable if isinstance(node, tree.Name) and node.variable.elements else None


def _is_indirect(node: Expression) -> bool:
    return isinstance(node, tree.Reference) or types.is_handle(node.type)


def _wraps(node: TreeNode) -> bool:
    """Whether it is a reference to a place, or a texture that is joined with a sampler."""
    return isinstance(node, (tree.Reference, tree.Construct)) and _is_indirect(node)


def _choices(node: TreeNode) -> list[tree.Index]:
    """Where a place or a handle indexes an array of bindings at run time."""
    if _wraps(node):
        return [choice for part in walk.children(node) for choice in _choices(part)]
    while isinstance(node, (tree.Index, tree.Member, tree.Swizzle)):
        if isinstance(node, tree.Index) and _array(node.base):
            return [node]
        node = node.base
    return []


def _pinned(place: Any, before: list[Statement]) -> Any:
    if _wraps(place):
        return place.map(lambda part: _pinned(part, before))
    return build.pin(place, before)


def _read(node: TreeNode) -> TreeNode:
    if not _choices(node):
        return node
    before: list[Statement] = []
    node = _pinned(node, before)
    return _switched(node, _choices(node), before)


def _switched(node: TreeNode, choices: list[tree.Index], before: list[Statement]) -> TreeNode:
    arrays = [array for choice in choices if (array := _array(choice.base))]
    if math.prod(len(array.elements) for array in arrays) > MAX_CASES:
        cause = f"one call chooses among more than {MAX_CASES} combinations of bindings"
        raise error(arrays[0].position, cause)
    if isinstance(node, Statement):
        return build.splice([*before, _switch(node, choices, arrays)])
    assert isinstance(node, Expression)
    if node.type is types.VOID:
        switch = _switch(tree.Evaluate(node), choices, arrays)
        return build.sequence([*before, switch], build.NOTHING)
    result = build.var("chosen", node.type, None, before)
    return build.sequence([*before, _switch(tree.Assign(result, node), choices, arrays)], result)


def _switch(statement: Statement, choices: list[tree.Index], arrays: list[Variable]) -> Statement:
    if not choices:
        return statement
    cases: list[tuple[list[Expression | None], Block]] = []
    for number, element in enumerate(arrays[0].elements):
        copy = _switch(_replaced(statement, choices[0], element), choices[1:], arrays[1:])
        label = None if element is arrays[0].elements[-1] else build.number(INT, number)
        cases.append(([label], Block([copy, tree.Jump("break")])))
    return tree.Switch(build.convert(choices[0].index, INT), cases)


def _replaced(node: TreeNode, choice: tree.Index, element: Variable) -> Any:
    if node is choice:
        return build.name(element)
    return node.map(lambda part: _replaced(part, choice, element))
