"""Turns jumps into flags, in code without barriers that only some invocations run.

for (...) {                     for (...) {
    if a { return; }                if a { running = false; }
    x();                            if running { x(); }
}                                   if !running { break; }
                                }
"""

from collections.abc import Iterable, Mapping
from functools import reduce

from wgconv.compiler import build, tree, walk
from wgconv.compiler import traits as has
from wgconv.compiler.glsl.types import BOOL
from wgconv.compiler.tree import Block, Expression, Literal, Node, Statement


def exits(node: Node) -> list[str]:
    """The keywords of the jumps that leave a node."""
    found = [keyword for keyword in ("break", "continue") if walk.has_jump(node, keyword)]
    jumps = walk.find(node, has.JUMP)
    if any(isinstance(jump, tree.Jump) and jump.keyword == "return" for jump in jumps):
        found.append("return")
    return found


def all_of(conditions: Iterable[Expression]) -> Expression:
    first, *rest = list(conditions) or [Literal(BOOL, True)]
    return reduce(lambda left, right: build.binary("&&", left, right), rest, first)


def to_flags(
    node: Statement, flags: Mapping[str, Expression], result: Expression | None
) -> Statement:
    """Clear the keyword's flag in place of each jump out of a node. `result` takes its value."""
    if not flags.keys() & exits(node):
        return node
    match node:
        case tree.Jump():
            keep = [tree.Assign(result, node.value)] if result and node.value else []
            return build.splice([*keep, tree.Assign(flags[node.keyword], Literal(BOOL, False))])
        case Block():
            return Block(_sequence(node.statements, flags, result))
        case tree.Loop():
            body = _sequence(node.body.statements, {"return": flags["return"]}, result)
            leave = build.when(build.negate(flags["return"]), tree.Jump("break"))
            return tree.Loop(
                node.start, node.condition, Block([*body, leave]), node.step, node.until
            )
        case tree.Switch():
            flags = {keyword: flag for keyword, flag in flags.items() if keyword != "break"}
    return node.map(lambda part: to_flags(part, flags, result) if isinstance(part, Block) else part)


def _sequence(
    statements: list[Statement], flags: Mapping[str, Expression], result: Expression | None
) -> list[Statement]:
    for i, statement in enumerate(statements):
        if cleared := [flags[keyword] for keyword in exits(statement) if keyword in flags]:
            rest = _sequence(statements[i + 1 :], flags, result)
            if walk.code(Block(rest)):
                rest = [build.when(all_of(cleared), *rest)]
            return [*statements[:i], to_flags(statement, flags, result), *rest]
    return statements
