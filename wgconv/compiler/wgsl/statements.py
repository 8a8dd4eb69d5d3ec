"""Writes statements, a line at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from wgconv.compiler.capabilities import Capabilities
from wgconv.compiler.ir import tree, types
from wgconv.compiler.ir.tree import Block, Statement
from wgconv.compiler.ir.types import Scalar
from wgconv.compiler.wgsl.expressions import ExpressionWriter
from wgconv.compiler.wgsl.names import Names

INDENT = "    "


class StatementWriter(ExpressionWriter):
    def __init__(self, names: Names, capabilities: Capabilities) -> None:
        super().__init__(names, capabilities)
        self.lines: list[str] = []
        self._indent = ""

    def line(self, text: str) -> None:
        self.lines.append(self._indent + text)

    def comments(self, lines: Iterable[str]) -> None:
        for text in lines:
            if text:
                self.line(text)
            elif self.lines and self.lines[-1] and not self.lines[-1].endswith("{"):
                self.lines.append("")

    def trailing(self, text: str) -> None:
        if text and self.lines and self.lines[-1] and "//" not in self.lines[-1]:
            self.lines[-1] += f" {text}"
        elif text:
            self.line(text)

    @contextmanager
    def indented(self) -> Iterator[None]:
        self._indent += INDENT
        yield
        self._indent = self._indent[: -len(INDENT)]
        if self.lines[-1] == "":
            self.lines.pop()

    def statements(self, block: Block) -> None:
        for statement in block.statements:
            self._statement(statement)

    def _body(self, head: str, block: Block) -> None:
        self.line(f"{head} {{".lstrip())
        with self.names.scope(), self.indented():
            self.statements(block)

    def _statement(self, node: Statement) -> None:
        match node:
            case tree.Assign() | tree.Declare() | tree.Evaluate():
                self.line(f"{self._simple(node)};")
            case tree.Comment(trailing=True):
                self.trailing(node.lines[0])
            case tree.Comment():
                self.comments(node.lines)
            case tree.If():
                for number, (condition, body) in enumerate(node.branches):
                    keyword = "} else if" if number else "if"
                    self._body(f"{keyword} {self.expression(condition)}", body)
                if node.otherwise is not None and node.otherwise.statements:
                    self._body("} else", node.otherwise)
                self.line("}")
            case tree.Loop():
                with self.names.scope():
                    self._loop(node)
            case tree.Jump(value=value):
                result = "" if value is None else f" {self.expression(value, typed=False)}"
                self.line(f"{node.keyword}{result};")
            case tree.Switch():
                self._switch(node)
            case Block():
                self._body("", node)
                self.line("}")
            case _:
                raise AssertionError(f"{type(node).__name__} was not lowered")

    def _simple(self, node: Statement) -> str:
        """A statement that may also stand in the head of a `for`."""
        if isinstance(node, tree.Assign):
            target, type = self.expression(node.target), node.target.type
            if node.increment and isinstance(type, Scalar) and type.is_integer:
                return (f"({target})" if target[0] == "*" else target) + node.operator * 2
            return f"{target} {node.operator}= {self.expression(node.value, typed=False)}"
        if isinstance(node, tree.Declare):
            variable = node.variable
            if node.value is None:
                type_name = self.type(variable.type)
                return f"var {self.names.declare(variable)}: {type_name}"
            value = self.expression(node.value)
            keyword = "const" if variable.constant else "var" if variable.written else "let"
            return f"{keyword} {self.names.declare(variable)} = {value}"
        assert isinstance(node, tree.Evaluate)
        call = node.expression
        text = self.expression(call)
        stands_alone = isinstance(call, tree.Call) or call.type is types.VOID
        stands_alone |= isinstance(call, tree.Native) and str(call.function).startswith("atomic")
        return text if stands_alone else f"_ = {text}"

    def _loop(self, node: tree.Loop) -> None:
        start, step = node.start.statements, node.step.statements
        simple = len(step) <= 1 and all(isinstance(x, (tree.Assign, tree.Evaluate)) for x in step)
        if simple and node.until is None and (start or step or node.condition):
            first = "".join([self._simple(statement) for statement in start])
            condition = "" if node.condition is None else self.expression(node.condition)
            last = "".join([self._simple(statement) for statement in step])
            head = f"for ({first}; {condition}; {last})" if start or step else f"while {condition}"
            self._body(head, node.body)
        else:
            self.line("loop {")
            with self.indented():
                self.statements(node.body)
                if step or node.until is not None:
                    self.line("continuing {")
                    with self.indented():  # To naga it is one scope with the body.
                        self.statements(node.step)
                        if node.until is not None:
                            self.line(f"break if {self.expression(node.until)};")
                    self.line("}")
        self.line("}")

    def _switch(self, node: tree.Switch) -> None:
        self.line(f"switch {self.expression(node.selector)} {{")
        with self.indented():
            for labels, body in node.cases:
                texts = [self.expression(x, typed=False) if x else "default" for x in labels]
                self._body("default:" if labels == [None] else f"case {', '.join(texts)}:", body)
                self.line("}")
        self.line("}")
