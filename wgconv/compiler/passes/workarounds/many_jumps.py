"""Mesa nests whatever follows a jump, and lavapipe silently skips what lies deeper than 80.

So where a function or a loop has very many ways out, they become flags, and all stays flat.

    if k == 0 { a(); return; }      if k == 0 { a(); running = false; }
    if k == 1 { b(); return; }      if running { if k == 1 { b(); running = false; } }
    ...                             ...
"""

from wgconv.compiler.ir import build, tree, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Module
from wgconv.compiler.ir.tree import Block, Literal, Statement
from wgconv.compiler.ir.types import BOOL, VOID
from wgconv.compiler.passes.flags import block_to_flags, exits

_MOST_JUMPS = 30
_FLAG_NAMES = {"break": "looping", "continue": "in_round"}


def flatten_many_jumps(module: Module) -> None:
    for function in module.functions:
        if _count(function.body, "break", "continue", "return") <= _MOST_JUMPS:
            continue
        function.body = walk.rewrite(function.body, has.LOOP, _loop)
        if _count(function.body, "return") > _MOST_JUMPS:
            statements: list[Statement] = []
            running = build.var("running", BOOL, Literal(BOOL, True), statements)
            result = None
            if function.result is not VOID:
                result = build.var("result", function.result, None, statements)
            statements += block_to_flags(function.body, {"return": running}, result)
            function.body = Block(
                [*statements, tree.Jump("return", result)] if result else statements
            )


def _count(node: tree.TreeNode, *keywords: str) -> int:
    jumps = walk.find(node, has.JUMP)
    return sum(isinstance(jump, tree.Jump) and jump.keyword in keywords for jump in jumps)


def _loop(node: tree.TreeNode) -> tree.TreeNode:
    if not isinstance(node, tree.Loop) or _count(node.body, *_FLAG_NAMES) <= _MOST_JUMPS:
        return node
    body: list[Statement] = []
    flags = {
        keyword: build.var(_FLAG_NAMES[keyword], BOOL, Literal(BOOL, True), body)
        for keyword in exits(node.body)
        if keyword in _FLAG_NAMES
    }
    body += block_to_flags(node.body, flags, None)
    if "break" in flags:
        body.append(build.when(build.negate(flags["break"]), tree.Jump("break")))
    return tree.Loop(node.start, node.condition, Block(body), node.step, node.until)
