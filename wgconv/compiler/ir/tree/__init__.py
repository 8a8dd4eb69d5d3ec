"""The typed tree: what the checker makes, the passes rewrite and the writer prints.

A node never changes. It works out its `traits`, and an expression its constant `value`, from its
children when it is made. `node.map(f)` is the node with f applied to each child, in the order in
which they are evaluated.
"""

from wgconv.compiler.ir.nodes import Block, Expression, Statement, TreeNode
from wgconv.compiler.ir.tree.expressions import (
    Binary,
    Builtin,
    Call,
    Conditional,
    Construct,
    Index,
    Literal,
    Member,
    Name,
    Native,
    Reference,
    Swizzle,
    Unary,
)
from wgconv.compiler.ir.tree.statements import (
    Assign,
    Comment,
    Declare,
    Evaluate,
    If,
    Jump,
    Loop,
    Sequence,
    Switch,
    UnsupportedStatement,
    Update,
)

__all__ = [
    "Assign",
    "Binary",
    "Block",
    "Builtin",
    "Call",
    "Comment",
    "Conditional",
    "Construct",
    "Declare",
    "Evaluate",
    "Expression",
    "If",
    "Index",
    "Jump",
    "Literal",
    "Loop",
    "Member",
    "Name",
    "Native",
    "Reference",
    "Sequence",
    "Statement",
    "Switch",
    "Swizzle",
    "TreeNode",
    "Unary",
    "UnsupportedStatement",
    "Update",
]
