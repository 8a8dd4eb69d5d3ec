"""The base classes of the typed tree. `module` needs only these, and `tree` needs `module`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.types import Type
from wgconv.compiler.ir.values import Value

Visitor: TypeAlias = Callable[[Any], Any]


@dataclass(slots=True, eq=False)
class TreeNode:
    traits: int = field(init=False, repr=False)

    def map(self, visit: Visitor) -> Self:
        return self


@dataclass(slots=True, eq=False)
class Expression(TreeNode):
    type: Type
    value: Value | None = field(init=False, repr=False)
    """None if it is known only at run time. With `traits.OVERRIDE`, the value by default."""
    depth: int = field(init=False, repr=False)

    def _inherit(self, traits: int, operands: Iterable[Expression]) -> bool:
        """Set what follows from the operands, and tell whether all of them have values."""
        depth, known = 0, True
        for operand in operands:
            traits |= operand.traits
            if operand.depth > depth:
                depth = operand.depth
            if operand.value is None:
                known = False
        traits |= self.type.traits
        self.traits = traits | has.NODE | (has.DEEP if depth >= has.MAX_DEPTH else 0)
        self.depth = depth + 1
        self.value = None
        return known


@dataclass(slots=True, eq=False)
class Statement(TreeNode):
    def __post_init__(self) -> None:
        self.traits = has.NODE

    def _inherit(self, traits: int, children: Iterable[TreeNode | None]) -> None:
        for child in children:
            if child is not None:
                traits |= child.traits
        self.traits = traits | has.NODE


@dataclass(slots=True, eq=False)
class Block(Statement):
    statements: list[Statement]
    spliced: bool = False
    """Whether it has no braces, and so dissolves into the block that it is put in."""

    def __post_init__(self) -> None:
        flat: list[Statement] = []
        for statement in self.statements:
            if isinstance(statement, Block) and statement.spliced:
                flat += statement.statements
            else:
                flat.append(statement)
        self.statements = flat
        self._inherit(0, flat)

    def map(self, visit: Visitor) -> Block:
        statements = [visit(statement) for statement in self.statements]
        return self if statements == self.statements else Block(statements, self.spliced)
