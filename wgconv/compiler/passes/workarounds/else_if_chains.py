"""Each `else if` is a level of nesting. Tint stops at 127, and lavapipe silently skips what lies
deeper than 80, so long chains are cut up.

if a { x(); }                   var unmatched = false;
else if b { y(); }              if a { x(); } else if b { y(); } else { unmatched = true; }
else if c { z(); }              if unmatched {
else { w(); }                       if c { z(); } else { w(); }
                                }
"""

from wgconv.compiler.ir import build, tree, walk
from wgconv.compiler.ir.module import Module
from wgconv.compiler.ir.tree import Block, Literal, Statement
from wgconv.compiler.ir.types import BOOL

_MAX_NESTING = 76
"""Levels of nesting that a chain and what is around it may take."""
_SHORTEST_PIECE = 4


def split_else_if_chains(module: Module) -> None:
    for function in module.functions:
        function.body = Block([_split(statement, 0) for statement in function.body.statements])


def _split(node: tree.TreeNode, depth: int) -> Statement:
    """Works from the outside in, since a chain inside a chain has less room."""
    if isinstance(node, tree.If) and len(node.branches) > _piece_length(depth):
        node = _pieces(node, _piece_length(depth))
    if isinstance(node, tree.If):
        depth += len(node.branches)
    elif not (isinstance(node, Block) and node.spliced):
        depth += 1
    result = node.map(lambda child: _split(child, depth) if isinstance(child, Statement) else child)
    assert isinstance(result, Statement)
    return result


def _piece_length(depth: int) -> int:
    return max(_SHORTEST_PIECE, (_MAX_NESTING - depth) // 2)


def _pieces(chain: tree.If, length: int) -> Block:
    length = max(1, length - 2)  # what is put around a piece takes room too
    *firsts, last = (chain.branches[i : i + length] for i in range(0, len(chain.branches), length))
    final = tree.If(last, chain.otherwise)
    if all(walk.jumps_away(body) for _, body in chain.branches):
        return build.splice([*(tree.If(piece) for piece in firsts), final])

    statements: list[Statement] = []
    unmatched = build.var("unmatched", BOOL, Literal(BOOL, False), statements)
    missed = Block([tree.Assign(unmatched, Literal(BOOL, True))])
    statements.append(tree.If(firsts[0], missed))
    for piece in firsts[1:]:
        reset = tree.Assign(unmatched, Literal(BOOL, False))
        statements.append(build.when(unmatched, reset, tree.If(piece, missed)))
    return build.splice([*statements, build.when(unmatched, final)])
