"""The cases of a GLSL switch share one scope, where each of WGSL's has its own.

switch (k) {                            var n: i32;
case 0: int n = 1; f(n); break;         switch k {
case 1: n = 2; g(n);                        case 0: { n = 1; f(n); }
}                                           case 1: { n = 2; g(n); }
"""

from __future__ import annotations

from wgconv.compiler.ir import build, tree, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Module, Variable
from wgconv.compiler.ir.tree import Block, Expression, Statement


def hoist_case_variables(module: Module) -> None:
    walk.rewrite_functions(module, has.SWITCH, _rule)


def _rule(node: tree.TreeNode) -> tree.TreeNode:
    if not isinstance(node, tree.Switch):
        return node
    hoisted: list[Statement] = []
    cases: list[tuple[list[Expression | None], Block]] = []
    used_later: set[Variable] = set()
    for labels, body in reversed(node.cases):
        kept: list[Statement] = []
        for statement in reversed(body.statements):
            if not (isinstance(statement, tree.Declare) and statement.variable in used_later):
                kept.append(statement)
            elif statement.variable.constant:
                used_later |= walk.named(statement)
                hoisted.append(statement)
            else:
                variable, value = statement.variable, statement.value
                variable.written = True
                hoisted.append(tree.Declare(variable, None))
                kept += [tree.Assign(build.name(variable), value)] if value else []
        used_later |= walk.named(body)
        cases.append((labels, Block(kept[::-1])))
    return build.splice([*reversed(hoisted), tree.Switch(node.selector, cases[::-1])])
