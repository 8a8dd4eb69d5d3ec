"""Assignments and increments are expressions in GLSL, and statements in WGSL.

a[i++] = b = 2;         let old = i;
                        i++;
                        b = 2;
                        a[old] = b;
"""

from __future__ import annotations

from wgconv.compiler.ir import build, tree, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import IN_FUNCTION, Module
from wgconv.compiler.ir.tree import Assign, Statement


def lower_assignment_values(module: Module) -> None:
    walk.rewrite_functions(module, has.UPDATE, _rule)


def _rule(node: tree.TreeNode) -> tree.TreeNode:
    if not isinstance(node, tree.Update):
        return node
    before: list[Statement] = []
    old = node.assignment
    target = build.pin(old.target, before)
    assignment = Assign(target, old.value, old.operator, old.increment)
    variable = walk.root(target)
    if node.gives_old_value:
        result = build.let("old", target, before)
    elif variable is not None and variable.space in IN_FUNCTION:
        result = target
    else:  # Reading memory back could give another invocation's value.
        value = old.value
        if old.operator:
            value = build.keep("operand", value, before) if value.traits & has.EFFECT else value
            value = build.operation(Assign(target, value, old.operator))
        result = build.keep("value", value, before)
        assignment = Assign(target, result)
    return build.sequence([*before, assignment], result)
