"""WGSL keeps matrices only in functions, so a global one moves into main, and is passed on.

coopmat<...> sum;               fn add(sum: ptr<function, subgroup_matrix_result<...>>) { ... }
void add() { sum = ...; }       fn main() {
void main() { add(); }              var sum: subgroup_matrix_result<...>;
                                    add(&sum);
                                }
"""

from __future__ import annotations

from dataclasses import replace

from wgconv.compiler.ir import build, tree, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Function, Module, Space, Variable


def move_into_main(module: Module, variable: Variable) -> None:
    stand_ins: dict[Function, Variable] = {}
    for function in walk.callees_first(module.main):
        passes_it = any(call.function in stand_ins for call in walk.calls(function))
        if not passes_it and variable not in walk.named(function.body, has.GLOBAL):
            continue
        is_main = function is module.main
        own = replace(variable, space=Space.LOCAL if is_main else Space.INOUT, written=True)
        function.body = _using(function.body, variable, own, stand_ins)
        stand_ins[function] = own
        if is_main:
            function.body = tree.Block([tree.Declare(own, None), *function.body.statements])
        else:
            function.parameters = [*function.parameters, own]
    module.items.remove(variable)
    module.used.discard(variable)


def _using(
    body: tree.Block, variable: Variable, own: Variable, takers: dict[Function, Variable]
) -> tree.Block:
    def rule(node: tree.TreeNode) -> tree.TreeNode:
        if isinstance(node, tree.Name) and node.variable is variable:
            return build.name(own)
        if isinstance(node, tree.Call) and node.function in takers:
            arguments = [*node.arguments, build.reference(build.name(own))]
            return tree.Call(node.type, node.function, arguments, node.position)
        return node

    return walk.rewrite(body, has.GLOBAL | has.CALL, rule)
