"""WGSL has no ?: and its `select` evaluates both sides, so only harmless choices may use it.

    x = a > b ? a : b;              x = select(b, a, a > b);
    y = i < n ? data[i] : 0.0;      if i < n {
                                        y = data[i];
                                    } else {
                                        y = 0.0;
                                    }

The right side of && and || becomes an `if` as well, when it needs statements of its own.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from wgconv.compiler.ir import build, tree
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Module
from wgconv.compiler.ir.tree import Assign, Block, Expression, Statement
from wgconv.compiler.ir.types import BOOL, VOID, Scalar, Vector

_NEEDS_STATEMENTS = has.SEQUENCE | has.EFFECT | has.DEEP
_COMPLEX = _NEEDS_STATEMENTS | has.CONDITIONAL
_MAX_SELECT_DEPTH = 12


def lower_conditionals(module: Module) -> None:
    for variable in module.variables:
        variable.initializer = variable.initializer and _selects(variable.initializer)
        variable.length = variable.length and _selects(variable.length)
    for function in module.functions:
        function.body = _visit(function.body)


def _selects(node: Expression) -> Expression:
    node = node.map(_selects) if node.traits & has.CONDITIONAL else node
    if isinstance(node, tree.Conditional):
        return tree.Native(node.type, "select", [node.otherwise, node.then, node.condition])
    return node


def _needs_if(node: Expression | None) -> bool:
    if not isinstance(node, tree.Conditional):
        return False
    sides = node.then.traits | node.otherwise.traits
    if sides & (has.GUARDED | _NEEDS_STATEMENTS) or node.condition.traits & has.EFFECT:
        return True
    if isinstance(node.otherwise, tree.Conditional) and node.depth > _MAX_SELECT_DEPTH:
        return True
    return not isinstance(node.type, (Scalar, Vector))


def _visit(node: tree.TreeNode) -> Any:
    if not node.traits & _COMPLEX:
        return node
    before: list[Statement] = []
    match node:
        case tree.Conditional() if _needs_if(node):
            if node.type is VOID:
                return build.sequence([_branch(node, tree.Evaluate)], build.NOTHING)
            chosen = build.var("chosen", node.type, None, before)
            return build.sequence([*before, _branch(node, lambda x: Assign(chosen, x))], chosen)
        case tree.Conditional():
            node = node.map(_visit)
            return tree.Native(node.type, "select", [node.otherwise, node.then, node.condition])
        case tree.Binary(operator="&&" | "||"):
            node = node.map(_visit)
            if not node.right.traits & _NEEDS_STATEMENTS:
                return node
            holds = build.var("holds", BOOL, node.left, before)
            undecided = holds if node.operator == "&&" else build.negate(holds)
            return build.sequence(
                [*before, build.when(undecided, Assign(holds, node.right))], holds
            )
        case tree.Declare(variable=variable, value=value) if value and _needs_if(value):
            variable.written = True
            target = build.name(variable)
            filled = _branch(value, lambda x: Assign(target, x))
            return build.splice([tree.Declare(variable, None), filled])
        case Assign(target=target, value=value, operator=operator) if _needs_if(value):
            if not node.value.traits & has.EFFECT and not target.traits & _COMPLEX:
                return _branch(value, lambda x: Assign(target, x, operator))
        case tree.Jump(value=value) if value and _needs_if(value):
            return _branch(value, lambda x: tree.Jump("return", x))
    return node.map(_visit)


def _branch(node: Expression, use: Callable[[Expression], Statement]) -> Statement:
    """A chain of conditionals as one `if`, whose bodies use the chosen value."""
    branches = []
    while isinstance(node, tree.Conditional):
        branches.append((_visit(node.condition), Block([_visit(use(node.then))])))
        node = node.otherwise
    return tree.If(branches, Block([_visit(use(node))]))
