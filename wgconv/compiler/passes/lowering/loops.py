"""The head of WGSL's `for` takes one statement to start and one to step.

    for (int i = 0, j = n; i < j; i++, j--)     var i = 0i;
        swap(i, j);                             for (var j = n; i < j; j--) {
                                                    swap(i, j);
                                                    i++;
                                                }

A loop that still does not fit is written as `loop` with a `continuing` block.
"""

from __future__ import annotations

from wgconv.compiler.ir import build, tree, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Module
from wgconv.compiler.ir.tree import Block, Loop, Statement
from wgconv.compiler.ir.types import BOOL

_SIMPLE = (tree.Assign, tree.Evaluate)


def lower_loops(module: Module) -> None:
    walk.rewrite_functions(module, has.LOOP, _rule)


def _rule(node: tree.TreeNode) -> tree.TreeNode:
    if not isinstance(node, Loop):
        return node
    start, condition = node.start.statements, node.condition
    body, step = node.body.statements, node.step.statements
    if len(step) > 1 and node.until is None and not walk.has_jump(node.body, "continue"):
        kept = int(not any(isinstance(each, tree.Declare) for each in step))
        kept = kept if isinstance(step[-1], _SIMPLE) else 0
        body, step = body + step[: len(step) - kept], step[len(step) - kept :]
    if not walk.has_jump(node.body, "break") and condition is None and node.until is None:
        condition = tree.Literal(BOOL, True)  # WGSL rejects a loop with no way out.
    before: list[Statement] = start
    if node.until is None and len(step) <= 1 and all(isinstance(each, _SIMPLE) for each in step):
        if start and isinstance(start[-1], (tree.Declare, *_SIMPLE)):
            before = start[:-1]
    elif condition is not None:
        body = [build.when(build.negate(condition), tree.Jump("break")), *body]
        condition = None
    loop = Loop(Block(start[len(before) :]), condition, Block(body), Block(step), node.until)
    return build.splice([*before, loop])
