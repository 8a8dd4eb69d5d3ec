"""WGSL's cases do not fall through, and it needs a default.

    switch (k) {                    switch k {
    case 0: f();                        case 0: { f(); g(); }
    case 1: g(); break;                 case 1: { g(); }
    }                                   default: {}
                                    }

Where copying would add much code, the switch only finds the first case to run.
"""

from __future__ import annotations

from wgconv.compiler.ir import build, tree, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Module
from wgconv.compiler.ir.tree import Block, Expression, Statement
from wgconv.compiler.ir.types import INT
from wgconv.compiler.passes.lowering.constants import unbraced

_MAX_COPIED_NODES = 300


def lower_switches(module: Module) -> None:
    walk.rewrite_functions(module, has.SWITCH, _rule)


def _rule(node: tree.TreeNode) -> tree.TreeNode:
    if not isinstance(node, tree.Switch):
        return node
    cases = list(node.cases)
    if not any(None in labels for labels, _ in cases):
        cases.append(([None], Block([])))
    result: list[tuple[list[Expression | None], Block]] = []
    following = Block([])
    copied = 0
    for labels, body in reversed(cases):
        if not walk.jumps_away(body):
            copied += len(walk.find(following))
            if copied > _MAX_COPIED_NODES:
                return _from_first_case(node.selector, cases)
            body = Block([*body.statements, unbraced(following)])
        following = body
        result.append((labels, _without_last_break(body)))
    return tree.Switch(node.selector, result[::-1])


def _without_last_break(body: Block) -> Block:
    for last in walk.code(body)[-1:]:
        if isinstance(last, tree.Jump) and last.keyword == "break":
            return Block([statement for statement in body.statements if statement is not last])
    return body


def _from_first_case(
    selector: Expression, cases: list[tuple[list[Expression | None], Block]]
) -> Statement:
    out: list[Statement] = []
    first = build.var("first_case", INT, None, out)
    numbered = [
        (labels, Block([tree.Assign(first, build.number(INT, number))]))
        for number, (labels, _) in enumerate(cases)
    ]
    out.append(tree.Switch(selector, numbered))
    steps: list[Statement] = [
        tree.If([(build.binary("<=", first, number), body)])
        for number, (_, body) in enumerate(cases)
    ]
    out.append(tree.Switch(build.number(INT, 0), [([None], Block(steps))]))
    return build.splice(out)
