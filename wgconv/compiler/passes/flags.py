"""Turns jumps into flags, for the passes that need control to go straight on.

for (...) {                     for (...) {
    if a { return; }                if a { running = false; }
    x();                            if running { x(); }
}                                   if !running { break; }
                                }
"""

from collections.abc import Collection, Iterable, Mapping
from functools import reduce

from wgconv.compiler.ir import build, tree, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Variable
from wgconv.compiler.ir.tree import Block, Expression, Literal, Statement, TreeNode
from wgconv.compiler.ir.types import BOOL


def exits(node: TreeNode) -> list[str]:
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
            return Block(block_to_flags(node, flags, result))
        case tree.Loop():
            body = block_to_flags(node.body, {"return": flags["return"]}, result)
            leave = build.when(build.negate(flags["return"]), tree.Jump("break"))
            return tree.Loop(
                node.start, node.condition, Block([*body, leave]), node.step, node.until
            )
        case tree.Switch():
            flags = {keyword: flag for keyword, flag in flags.items() if keyword != "break"}
    return node.map(lambda part: to_flags(part, flags, result) if isinstance(part, Block) else part)


def block_to_flags(
    block: Block, flags: Mapping[str, Expression], result: Expression | None
) -> list[Statement]:
    """Put each stretch up to a jump under the flags that the jumps before it may have cleared."""
    statements = block.statements
    last_use = {v: i for i, statement in enumerate(statements) for v in walk.named(statement)}
    output: list[Statement] = []
    stretch: list[Statement] = []
    guard: dict[Expression, None] = {}
    for i, statement in enumerate(statements):
        stretch.append(to_flags(statement, flags, result))
        if cleared := [flags[keyword] for keyword in exits(statement) if keyword in flags]:
            output += guarded(stretch, guard, needed_from(i + 1, stretch, last_use))
            stretch = []
            guard |= dict.fromkeys(cleared)
    return output + guarded(stretch, guard)


def needed_from(
    index: int, run: list[Statement], last_use: Mapping[Variable, int]
) -> set[Variable]:
    """What a run of statements declares, and the statement at an index or a later one uses."""
    declared = (each.variable for each in run if isinstance(each, tree.Declare))
    return {variable for variable in declared if last_use.get(variable, -1) >= index}


def guarded(
    run: list[Statement], guard: Collection[Expression], needed: Collection[Variable] = ()
) -> list[Statement]:
    """Put statements under a guard, and declare in front of it what is needed later."""
    if not guard or not walk.code(Block(run)):
        return run
    front: list[Statement] = []
    body: list[Statement] = []
    for statement in run:
        if not isinstance(statement, tree.Declare):
            body.append(statement)
        elif statement.variable.constant:
            front.append(statement)
        elif statement.variable in needed:
            statement.variable.written = True
            front.append(tree.Declare(statement.variable, None))
            if statement.value:
                body.append(tree.Assign(build.name(statement.variable), statement.value))
        else:
            body.append(statement)
    below: list[Statement] = []  # the comments that are about what follows
    while body and isinstance(last := body[-1], tree.Comment) and not last.trailing:
        below.insert(0, body.pop())
    return [*front, build.when(all_of(guard), *body), *below]
