"""GLSL's constants wrap, overflow and call built-in functions, where WGSL's would be errors.

A constant expression stays as it was written if WGSL is sure to get the same value, and otherwise
becomes its value. Branches that a constant rules out are removed, as is code after a jump.

    const uint A = N * 2u, B = 0u - 3u;     const A = N * 2u;
    if (A == 0u) f(); else g();             const B = 4294967293u;
                                            g();
"""

from __future__ import annotations

import functools
from typing import Any

from wgconv.compiler.ir import build, tree, types, values, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.build import known
from wgconv.compiler.ir.module import Module, Variable
from wgconv.compiler.ir.tree import Block, Expression, Literal, Statement, TreeNode
from wgconv.compiler.ir.types import BOOL
from wgconv.compiler.passes.safe_constants import fold_if_unsafe


def fold_constants(module: Module) -> None:
    folder = Folder()
    for variable in module.variables:
        variable.initializer = variable.initializer and folder.visit(variable.initializer)
        variable.length = variable.length and folder.visit(variable.length)
    module.local_size = [folder.visit(size) for size in module.local_size]
    for function in walk.callees_first(module.main):
        function.body = folder.visit(function.body)


class Folder:
    def __init__(self) -> None:
        self._is_finite = functools.cache(lambda variable: values.is_finite(variable.value))

    def visit(self, node: TreeNode) -> Any:
        if isinstance(node, Expression):
            return self.expression(node)
        if isinstance(node, Block):
            return self._block(node)
        if isinstance(node, tree.Declare):
            return self.declare(node)
        if isinstance(node, tree.If):
            return self._branches(node)
        if isinstance(node, tree.Loop):
            return self.loop(node)
        if isinstance(node, tree.Switch):
            return self._switch(node)
        node = node.map(self.visit)
        if isinstance(node, tree.Evaluate) and not node.traits & has.EFFECT:
            return build.splice([])
        return node

    def expression(self, node: Expression) -> Expression:
        if isinstance(node, tree.Name):
            variable = node.variable
            if variable.value is None:
                return node
            if (variable.constant and not self._is_finite(variable)) or _is_known_double(variable):
                return Literal(node.type, variable.value)
            return build.name(variable)
        if isinstance(node, tree.Conditional):
            condition = self.expression(node.condition)
            if known(condition) is not None:
                return self.expression(node.then if condition.value else node.otherwise)
            then, otherwise = self.expression(node.then), self.expression(node.otherwise)
            return tree.Conditional(node.type, condition, then, otherwise)
        node = node.map(self.visit)
        if node.value is not None:
            return fold_if_unsafe(node)
        if isinstance(node, tree.Binary) and node.operator in ("&&", "||"):
            return short_circuit(node)
        return node

    def declare(self, node: tree.Declare) -> Statement:
        variable = node.variable
        if node.value is None:
            return node
        value = self.expression(node.value)
        if not variable.written:
            build.adopt(variable, value)
        if (variable.constant and not values.is_finite(value.value)) or _is_known_double(variable):
            return build.splice([])
        return tree.Declare(variable, value)

    def loop(self, node: tree.Loop) -> Statement:
        node = node.map(self.visit)
        if node.condition is not None and known(node.condition) is False:
            return unbraced(node.start)
        return node

    def _block(self, node: Block) -> Block:
        statements = []
        for statement in node.statements:
            statements.append(self.visit(statement))
            if walk.jumps_away(statements[-1]):
                break
        kept = node.statements[len(statements) :][:1]
        trailing = [each for each in kept if isinstance(each, tree.Comment) and each.trailing]
        return Block([*statements, *trailing], node.spliced)

    def _branches(self, node: tree.If) -> Statement:
        branches = []
        otherwise = node.otherwise
        for condition, body in node.branches:
            folded = self.expression(condition)
            if known(folded) is None:
                branches.append((folded, self._block(body)))
            elif folded.value:
                otherwise = body
                break
        otherwise = otherwise and self._block(otherwise)
        return tree.If(branches, otherwise) if branches else unbraced(otherwise or Block([]))

    def _switch(self, node: tree.Switch) -> Statement:
        """A switch on a constant is only the cases that run."""
        node = node.map(self.visit)
        selector = known(node.selector)
        if selector is None:
            return node
        keys = [[label and label.value for label in labels] for labels, _ in node.cases]
        starts = [i for key in (selector, None) for i, found in enumerate(keys) if key in found]
        statements: list[Statement] = []
        for _, body in node.cases[starts[0] :] if starts else []:
            statements += body.statements
            if walk.jumps_away(body):
                break
        return breakable(Block(statements))


def _is_known_double(variable: Variable) -> bool:
    """Such a variable leaves no trace, so that a shader needs no f64 for its constants."""
    is_known = variable.value is not None and not variable.traits & (has.OVERRIDE | has.RUNTIME)
    return is_known and types.scalar_of(variable.type) is types.DOUBLE


def _declares(block: Block) -> bool:
    return any(isinstance(statement, tree.Declare) for statement in block.statements)


def unbraced(block: Block) -> Block:
    """A block that has braces only if it needs a scope."""
    return Block(block.statements, spliced=not _declares(block))


def breakable(block: Block) -> Statement:
    """A block that a `break` inside it leaves."""
    last = walk.code(block)[-1:]
    if last and isinstance(last[0], tree.Jump) and last[0].keyword == "break":
        block = Block([statement for statement in block.statements if statement is not last[0]])
    if walk.has_jump(block, "break"):
        return tree.Switch(Literal(types.INT, 0), [([None], block)])
    return unbraced(block)


def short_circuit(node: tree.Binary) -> Expression:
    deciding = node.operator == "||"
    left, right = known(node.left), known(node.right)
    if left is not None:
        return Literal(BOOL, deciding) if left == deciding else node.right
    if right is not None and right != deciding:
        return node.left
    if right is not None and not node.left.traits & has.EFFECT:
        return Literal(BOOL, deciding)
    return node
