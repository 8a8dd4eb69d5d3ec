"""Statements."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from wgconv.compiler.frontends.glsl import syntax
from wgconv.compiler.frontends.glsl.checker.variables import Variables
from wgconv.compiler.frontends.semantics.context import Context, Unsupported, is_plain_constant
from wgconv.compiler.frontends.semantics.conversions import coerce
from wgconv.compiler.ir import build, tree, types
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.positions import error
from wgconv.compiler.ir.tree import Block, Comment, Expression, Statement
from wgconv.compiler.ir.types import INT, UINT, Scalar
from wgconv.errors import TranslationError

_UNROLLING = {"unroll": True, "dont_unroll": False, "loop": False}


class Statements(Variables):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._enclosing: list[str] = []

    def body(self, node: syntax.CompoundStatement) -> Block:
        """A block's statements, in the current scope."""
        statements = self._statements(node.statements)
        if node.closing:
            statements.append(Comment(node.closing))
        return Block(statements)

    def _block(self, node: syntax.CompoundStatement) -> Block:
        with self.context.scope():
            return self.body(node)

    def _statements(self, nodes: Iterable[syntax.Statement]) -> list[Statement]:
        result: list[Statement] = []
        for node in nodes:
            if node.comments.leading:
                result.append(Comment(node.comments.leading))
            try:
                statement = self._statement(node)
            except Unsupported as problem:
                statement = self.unsupported_statement(problem)
            except TranslationError as problem:
                self.recover(problem, node)
                continue
            if statement.traits & has.DOUBLE and not self.context.options.capabilities.float64:
                result.append(Comment((), position=node.position))
            result.append(statement)
            if node.comments.trailing:
                result.append(Comment((node.comments.trailing,), trailing=True))
        return result

    def _statement(self, node: syntax.Statement) -> Statement:
        match node:
            case syntax.ExpressionStatement():
                return self.effects(node.expression)
            case syntax.VariableDeclaration():
                return self.locals(node)
            case syntax.QualifierDeclaration():
                self.requalify(node)
                return build.splice([])
            case syntax.CompoundStatement():
                return self._block(node)
            case syntax.IfStatement():
                return self._if(node)
            case syntax.For() | syntax.While():
                return self._loop(node)
            case syntax.DoWhile():
                with self._inside("loop"):
                    body = self.body(node.body)
                until = build.negate(self.condition(node.condition))
                return tree.Loop(Block([]), None, body, Block([]), until)
            case syntax.SwitchStatement():
                return self._switch(node)
            case syntax.Break():
                if not self._enclosing:
                    raise error(node.position, "break is outside any loop or switch")
                return tree.Jump("break")
            case syntax.Continue():
                if "loop" not in self._enclosing:
                    raise error(node.position, "continue is outside any loop")
                return tree.Jump("continue")
            case syntax.Return():
                return self._return(node)

    @contextmanager
    def _inside(self, construct: str) -> Iterator[None]:
        self._enclosing.append(construct)
        try:
            with self.context.scope():
                yield
        finally:
            self._enclosing.pop()

    def _if(self, node: syntax.IfStatement) -> Statement:
        branches = []
        for branch in node.branches:
            test = self.if_reached(branch.condition, types.BOOL)
            condition = coerce(test, types.BOOL, branch.condition.position, "a condition")
            branches.append((condition, self._block(branch.body)))
        return tree.If(branches, self._block(node.otherwise) if node.otherwise else None)

    def _loop(self, node: syntax.For | syntax.While) -> Statement:
        start: list[Statement] = []
        step: list[Statement] = []
        with self._inside("loop"):
            if isinstance(node, syntax.For) and node.start is not None:
                start.append(self._statement(node.start))
            condition = None
            first: list[Statement] = []
            if isinstance(node.condition, syntax.VariableDeclaration):
                declarator = node.condition.declarators[0]
                first.append(self.locals(node.condition))
                more = self.condition(syntax.Identifier(declarator.position, declarator.name))
                first.append(build.when(build.negate(more), tree.Jump("break")))
            elif node.condition is not None:
                condition = self.condition(node.condition)
            if isinstance(node, syntax.For) and node.step is not None:
                step.append(self.effects(node.step))
            body = Block([*first, *self._block(node.body).statements])
        wishes = [_UNROLLING[each.name] for each in node.attributes if each.name in _UNROLLING]
        unroll = wishes[-1] if wishes else None
        return tree.Loop(Block(start), condition, body, Block(step), unroll=unroll)

    def _switch(self, node: syntax.SwitchStatement) -> Statement:
        selector = self.value(node.selector)
        if not (isinstance(selector.type, Scalar) and selector.type.is_integer):
            raise error(node.position, f"switch needs an integer, not {selector.type}")
        if types.is_int64(selector.type):
            raise error(node.position, f"switch needs at most 32 bits, not {selector.type}")
        scalar = INT if selector.type.kind == "i" else UINT
        cases: list[tuple[list[Expression | None], Block]] = []
        labels: list[Expression | None] = []
        comments: list[Statement] = []
        seen: set[int | None] = set()
        with self._inside("switch"):
            for case in node.cases:
                label = None if case.value is None else self._label(case.value, scalar)
                if (key := label.value if label else None) in seen:
                    name = "default" if key is None else f"case {key}"
                    raise error(case.position, f"this switch already has {name}")
                seen.add(key)
                labels.append(label)
                if lines := tuple(filter(None, (*case.comments.leading, case.comments.trailing))):
                    comments.append(Comment(lines))
                if case.statements or case is node.cases[-1]:
                    cases.append((labels, Block(comments + self._statements(case.statements))))
                    labels, comments = [], []
        return tree.Switch(build.convert(selector, scalar), cases)

    def _label(self, node: syntax.Expression, scalar: Scalar) -> Expression:
        label = self.integer(node, "a case label")
        if not is_plain_constant(label):
            raise error(node.position, "a case label cannot be a specialization constant")
        return build.convert(label, scalar)

    def _return(self, node: syntax.Return) -> Statement:
        function = self.context.function
        assert function is not None
        if node.value is None:
            if function.result is not types.VOID:
                raise error(node.position, f"{function.name} must return {function.result}")
            return tree.Jump("return")
        if function.result is types.VOID:
            raise error(node.position, f"{function.name} is void and cannot return a value")
        purpose = f"the result of {function.name}"
        value = coerce(self.value(node.value), function.result, node.position, purpose)
        return tree.Jump("return", value)
