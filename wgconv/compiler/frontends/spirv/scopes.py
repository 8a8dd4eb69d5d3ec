"""SPIR-V declares every variable at the top of its function. This declares each where it is needed.

    var x;                              while i < n {
    while i < n { x = data[i]; ... }        let x = data[i]; ...

A variable keeps its value from one round of a loop to the next, so it moves into a loop only if
each round assigns it before reading it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from wgconv.compiler.frontends.spirv.errors import require
from wgconv.compiler.ir import tree, walk
from wgconv.compiler.ir.module import Variable
from wgconv.compiler.ir.tree import Block, Statement, TreeNode

MAX_NESTING = 50
"""Statements inside one another, as for GLSL."""


@dataclass(slots=True, eq=False)
class _BlockScope:
    block: Block
    parent: _BlockScope | None
    at: int
    """The number of the statement that it belongs to, in its parent."""
    depth: int
    is_loop: bool
    declared: dict[int, list[Variable]] = field(default_factory=lambda: defaultdict(list))
    """By the number of the first statement that needs them."""


@dataclass(slots=True)
class _Span:
    """The innermost scope with all the uses of a variable, and the statement of the first."""

    scope: _BlockScope
    first: int


class VariableFinder:
    """Gives the variables in a node, in a fixed order so that the output is the same each time."""

    def __init__(self) -> None:
        self._known: dict[TreeNode, dict[Variable, None]] = {}

    def __call__(self, node: TreeNode) -> dict[Variable, None]:
        if node not in self._known:
            found = self._known[node] = {}
            if isinstance(node, tree.Expression):
                inner = walk.find(node)
                found.update((x.variable, None) for x in inner if isinstance(x, tree.Name))
            else:
                if isinstance(node, tree.Declare):
                    found[node.variable] = None
                for child in walk.children(node):
                    found.update(self(child))
        return self._known[node]


def declare_variables(body: Block, writes: Mapping[Variable, int], names: VariableFinder) -> Block:
    """`writes` has the function's variables, with how many statements write each."""
    placer = _Placer(writes, names)
    placer.collect(body, None, 0, is_loop=False)
    for variable, span in placer.spans.items():
        placer.place(variable, span)
    return placer.rebuild(body)


class _Placer:
    def __init__(self, writes: Mapping[Variable, int], names: VariableFinder) -> None:
        self.writes = writes
        self.spans: dict[Variable, _Span] = {}
        self.scopes: dict[Block, _BlockScope] = {}
        self.names = names

    def collect(
        self, block: Block, parent: _BlockScope | None, at: int, is_loop: bool
    ) -> _BlockScope:
        scope = _BlockScope(block, parent, at, parent.depth + 1 if parent else 0, is_loop)
        require(scope.depth <= MAX_NESTING, f"its statements nest more than {MAX_NESTING} deep")
        self.scopes[block] = scope
        for number, statement in enumerate(block.statements):
            if isinstance(statement, tree.Loop):
                self._note(statement.condition, scope, number)
                self.collect(statement.body, scope, number, is_loop=True)
                step = self.collect(statement.step, scope, number, is_loop=True)
                self._note(statement.until, step, len(statement.step.statements))
            elif isinstance(statement, (tree.If, tree.Switch)):
                for child in walk.children(statement):
                    if isinstance(child, Block):
                        self.collect(child, scope, number, is_loop=False)
                    else:
                        self._note(child, scope, number)
            else:
                self._note(statement, scope, number)
        return scope

    def _note(self, node: TreeNode | None, here: _BlockScope, number: int) -> None:
        for variable in self.names(node) if node else ():
            if variable not in self.writes:
                continue
            span = self.spans.setdefault(variable, _Span(here, number))
            scope = here
            while scope is not span.scope:
                if scope.depth > span.scope.depth:
                    assert scope.parent is not None
                    scope = scope.parent
                else:
                    assert span.scope.parent is not None
                    span.scope, span.first = span.scope.parent, span.scope.at

    def place(self, variable: Variable, span: _Span) -> None:
        scope, outermost = span.scope, None
        while scope.parent is not None:
            if scope.is_loop:
                outermost = _Span(scope.parent, scope.at)
            scope = scope.parent
        first = span.scope.block.statements[span.first : span.first + 1]
        if outermost is not None and not self._is_assigned_first(first, variable):
            span = self.spans[variable] = outermost
        span.scope.declared[span.first].append(variable)

    def _is_assigned_first(self, statements: list[Statement], variable: Variable) -> bool:
        """Whether every path through some statements assigns a variable before it reads it."""
        first = next((each for each in statements if variable in self.names(each)), None)
        if isinstance(first, tree.Assign):
            return self._assigns(first, variable)
        if not isinstance(first, tree.If) or first.otherwise is None:
            return False
        if any(variable in self.names(condition) for condition, _ in first.branches):
            return False
        bodies = [*(body for _, body in first.branches), first.otherwise]
        return all(self._is_assigned_first(body.statements, variable) for body in bodies)

    def _assigns(self, assignment: tree.Assign, variable: Variable) -> bool:
        """Whether it gives all of a variable a value that does not depend on the old one."""
        target = assignment.target
        is_whole = isinstance(target, tree.Name) and target.variable is variable
        return is_whole and not assignment.operator and variable not in self.names(assignment.value)

    def rebuild(self, block: Block) -> Block:
        declared = self.scopes[block].declared
        out: list[Statement] = []
        for number, statement in enumerate(block.statements):
            if isinstance(statement, (tree.If, tree.Switch, tree.Loop)):
                statement = statement.map(lambda x: self.rebuild(x) if x in self.scopes else x)
            for variable in declared.get(number, ()):
                if isinstance(statement, tree.Assign) and self._assigns(statement, variable):
                    variable.written = self.writes[variable] > 1
                    statement = tree.Declare(variable, statement.value)
                else:
                    out.append(tree.Declare(variable, None))
            out.append(statement)
        return Block(out)
