"""A function that asks the whole workgroup, and whose answer WGSL knows to be uniform."""

from wgconv.compiler.ir import build, tree
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.comments import Comments
from wgconv.compiler.ir.module import Function, Space, Variable
from wgconv.compiler.ir.tree import Block, Statement
from wgconv.compiler.ir.types import BOOL, UINT, VOID, Atomic

_PURPOSE = "// Whether any invocation of the workgroup says true. All of them must call this."


def make_vote() -> tuple[Variable, Function]:
    votes = Variable("votes", Atomic(UINT), Space.WORKGROUP, written=True)
    mine = Variable("mine", BOOL, Space.PARAMETER)
    box = build.reference(build.name(votes))

    def store(value: int) -> Statement:
        arguments = [box, build.uint(value)]
        return tree.Evaluate(tree.Native(VOID, "atomicStore", arguments, has.EFFECT))

    # This load has a barrier on each side, so the next vote cannot clear the box too early.
    outcome = tree.Native(UINT, "workgroupUniformLoad", [box], has.EFFECT)
    body: list[Statement] = [
        store(0),  # first, since wgpu-native does not start shared memory at zero
        tree.Evaluate(tree.Native(VOID, "workgroupBarrier", [], has.EFFECT)),
        build.when(build.name(mine), store(1)),
        tree.Jump("return", build.binary("!=", outcome, 0)),
    ]
    comments = Comments(("", _PURPOSE))
    return votes, Function("any_invocation", BOOL, [mine], Block(body), comments=comments)
