"""Ways to go through the typed tree, and the questions that several passes ask of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir import tree
from wgconv.compiler.ir.module import Function, Module, Variable
from wgconv.compiler.ir.tree import Block, Expression, Statement, TreeNode

N = TypeVar("N", bound=TreeNode)
Rule = Callable[[Any], TreeNode]
_LEAVES = (tree.Name, tree.Literal)


def rewrite(node: N, wanted: int, rule: Rule) -> N:
    """Apply a rule, children first, to every node that has one of the wanted traits."""

    def visit(inner: TreeNode) -> Any:
        return rule(inner.map(visit)) if inner.traits & wanted else inner

    result: N = visit(node)
    return result


def rewrite_statements(node: N, rule: Rule) -> N:
    """Apply a rule, children first, to every statement that is not inside an expression."""

    def visit(inner: TreeNode) -> Any:
        return rule(inner.map(visit)) if isinstance(inner, Statement) else inner

    result: N = visit(node)
    return result


def rewrite_functions(module: Module, wanted: int, rule: Rule) -> None:
    for function in module.functions:
        function.body = rewrite(function.body, wanted, rule)


def children(node: TreeNode) -> list[TreeNode]:
    """In the order in which they are evaluated."""
    found: list[TreeNode] = []

    def note(child: TreeNode) -> TreeNode:
        found.append(child)
        return child

    node.map(note)
    return found


def find(node: TreeNode, wanted: int = has.NODE) -> list[TreeNode]:
    """The node and all inside it that have one of the wanted traits, outermost first."""
    found = []
    pending = [node]
    while pending:
        inner = pending.pop()
        if inner.traits & wanted:
            found.append(inner)
            if type(inner) not in _LEAVES:
                pending += reversed(children(inner))
    return found


def calls(function: Function) -> list[tree.Call]:
    return [node for node in find(function.body, has.CALL) if isinstance(node, tree.Call)]


def callees_first(main: Function) -> list[Function]:
    """The functions that main reaches, each after all that it calls."""
    ordered: dict[Function, None] = {}

    def visit(function: Function) -> None:
        if function not in ordered:
            for call in calls(function):
                visit(call.function)
            ordered[function] = None

    visit(main)
    return list(ordered)


def root(place: Expression) -> Variable | None:
    """The variable that an expression is, or is a part of."""
    while isinstance(place, (tree.Index, tree.Member, tree.Swizzle)):
        place = place.base
    return place.variable if isinstance(place, tree.Name) else None


def written_places(node: TreeNode) -> list[Expression]:
    """What a node assigns to or passes on to be written, not counting what its calls do."""
    places = []
    for inner in find(node, has.EFFECT | has.REFERENCE):
        if isinstance(inner, tree.Assign):
            places.append(inner.target)
        elif isinstance(inner, tree.Update):
            places.append(inner.assignment.target)
        elif isinstance(inner, tree.Reference):
            places.append(inner.place)
    return places


def named(node: TreeNode, wanted: int = has.NODE) -> set[Variable]:
    return {inner.variable for inner in find(node, wanted) if isinstance(inner, tree.Name)}


def code(block: Block) -> list[Statement]:
    """A block's statements without its comments."""
    return [statement for statement in block.statements if not isinstance(statement, tree.Comment)]


def jumps_away(statement: Statement | None) -> bool:
    """Whether every path through a statement ends in a break, a continue or a return."""
    if statement is None or not statement.traits & has.JUMP:
        return False
    if isinstance(statement, Block):
        return any(jumps_away(inner) for inner in reversed(statement.statements))
    if isinstance(statement, tree.If):
        bodies = [body for _, body in statement.branches]
        return jumps_away(statement.otherwise) and all(jumps_away(body) for body in bodies)
    return isinstance(statement, tree.Jump)


def has_jump(node: TreeNode, keyword: str) -> bool:
    """Whether a break or a continue inside a node refers to something around that node."""
    if not node.traits & has.JUMP or isinstance(node, tree.Loop):
        return False
    if isinstance(node, tree.Jump):
        return node.keyword == keyword
    if isinstance(node, tree.Switch) and keyword == "break":
        return False
    return any(has_jump(child, keyword) for child in children(node))
