"""Leaves barriers only in `if`s, loops and plain calls, which every invocation can go through.

    data[i] = reduce(tile[k]);      let argument = tile[k];
                                    let reduced = reduce(argument);
                                    data[i] = reduced;

Earlier passes have made each call with effects the whole of its statement's expression.
"""

from functools import reduce

from wgconv.compiler.ir import build, tree, walk
from wgconv.compiler.ir.tree import Block, Expression, Statement
from wgconv.compiler.passes.browser.uniformity import Uniformity, is_harmless


def expose_barriers(node: Statement, facts: Uniformity) -> Statement:
    if not facts.waits(node):
        return node
    before: list[Statement] = []

    def visit(part: tree.TreeNode) -> tree.TreeNode:
        if isinstance(part, Statement):
            return expose_barriers(part, facts)
        if not isinstance(part, tree.Call) or not facts.waits(part):
            return part
        call = part.map(lambda argument: _harmless(argument, before))
        stays = isinstance(node, tree.Declare | tree.Evaluate)
        return call if stays else build.let(f"{part.function.name}_result", call, before)

    node = node.map(visit)
    if isinstance(node, tree.Switch):
        node = _as_branches(node, before)
    return build.splice([*before, node]) if before else node


def _harmless(argument: Expression, before: list[Statement]) -> Expression:
    """Idle invocations make the call too, but must not evaluate just any argument."""
    if isinstance(argument, tree.Reference) or is_harmless(argument):
        return argument
    return build.let("argument", argument, before)


def _as_branches(node: tree.Switch, before: list[Statement]) -> Statement:
    """A chain of `if`s. Where a `break` needs it, a switch of one case stays around them."""
    selector = build.keep("selector", node.selector, before)
    branches, otherwise = [], Block([])
    for labels, body in node.cases:
        tests = [build.binary("==", selector, label) for label in labels if label]
        if len(tests) < len(labels):
            otherwise = body
        else:
            branches.append((reduce(lambda a, b: build.binary("||", a, b), tests), body))
    chain = tree.If(branches, otherwise) if branches else otherwise
    if not walk.has_jump(chain, "break"):
        return chain
    return tree.Switch(build.uint(0), [([None], Block([chain]))])
