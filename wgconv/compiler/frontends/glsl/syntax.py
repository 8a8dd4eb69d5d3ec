"""The syntax tree of GLSL as it was written: no name is resolved and nothing has a type yet.

Parentheses leave no node. A chain of operators is a left-deep tree, as deep as the chain is long
(see `limits`). A chain of `else if` is one flat node. Every body is a compound statement,
braces or not.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from wgconv.compiler.ir.comments import NO_COMMENTS, Comments
from wgconv.compiler.ir.positions import Position


@dataclass(slots=True)
class SyntaxNode:
    position: Position


@dataclass(slots=True)
class Commented(SyntaxNode):
    comments: Comments = field(default=NO_COMMENTS, kw_only=True)


# Expressions. The position of an operation is its operator's.


@dataclass(slots=True)
class LiteralExpression(SyntaxNode):
    value: bool | int | float
    """Not negative, and not rounded. An integer fits its type's bits: 0xFFFFFFFF is an int."""
    type: str
    """bool, int, uint, float, float16_t, double, int16_t, uint16_t, int64_t or uint64_t."""
    text: str
    """The spelling without its suffix: "0xFF", "017", "1.", ".5e-3"."""


@dataclass(slots=True)
class String(SyntaxNode):
    """Only extensions such as debugPrintfEXT take one."""

    text: str


@dataclass(slots=True)
class Identifier(SyntaxNode):
    name: str


@dataclass(slots=True)
class UnaryExpression(SyntaxNode):
    operator: str
    """One of + - ! ~"""
    operand: Expression


@dataclass(slots=True)
class Increment(SyntaxNode):
    operator: str
    """++ or --"""
    target: Expression
    prefix: bool


@dataclass(slots=True)
class BinaryExpression(SyntaxNode):
    operator: str
    left: Expression
    right: Expression


@dataclass(slots=True)
class Assignment(SyntaxNode):
    operator: str
    """As written: = += <<= and so on."""
    target: Expression
    value: Expression


@dataclass(slots=True)
class ConditionalExpression(SyntaxNode):
    condition: Expression
    then: Expression
    otherwise: Expression


@dataclass(slots=True)
class Comma(SyntaxNode):
    items: list[Expression]


@dataclass(slots=True)
class CallExpression(SyntaxNode):
    """A call or a constructor, as the name decides: `f(x)`, `vec2(0)`, `float[](1, 2)`."""

    callee: TypeName
    arguments: list[Expression]


@dataclass(slots=True)
class FieldSelection(SyntaxNode):
    """A member or a swizzle. The position is the name's."""

    base: Expression
    name: str


@dataclass(slots=True)
class Subscript(SyntaxNode):
    base: Expression
    index: Expression


@dataclass(slots=True)
class Length(SyntaxNode):
    """`base.length()`"""

    base: Expression


@dataclass(slots=True)
class InitializerList(SyntaxNode):
    """`{a, b}`: only as a variable's initializer, or inside another list."""

    items: list[Expression]


Expression: TypeAlias = (
    LiteralExpression
    | String
    | Identifier
    | UnaryExpression
    | Increment
    | BinaryExpression
    | Assignment
    | ConditionalExpression
    | Comma
    | CallExpression
    | FieldSelection
    | Subscript
    | Length
    | InitializerList
)

Dimensions: TypeAlias = list[Expression | None]
"""Array sizes, outermost first; None stands for `[]`. In `T[3] a[2]`, the 2 is the outer one."""


# Types and qualifiers.


@dataclass(slots=True)
class TypeName(SyntaxNode):
    name: str
    """Empty for a struct that has none."""
    dimensions: Dimensions = field(default_factory=list)
    struct: list[VariableDeclaration] | None = None
    """The members, where a struct is defined right here."""
    parameters: list[Expression] = field(default_factory=list)
    """What stands between the angle brackets of `coopmat<...>` and its like."""


@dataclass(slots=True)
class LayoutQualifier(SyntaxNode):
    """One item of `layout(...)`. Its name is in lower case, as glslang ignores the case."""

    name: str
    value: Expression | None


@dataclass(slots=True)
class Qualifiers:
    words: dict[str, Position] = field(default_factory=dict)
    """const, in, shared, readonly, highp and the rest, each with its place."""
    layout: list[LayoutQualifier] = field(default_factory=list)
    """The items of all its `layout(...)`, in order: a later one overrides an earlier one."""


@dataclass(slots=True)
class Attribute(SyntaxNode):
    """One item of `[[unroll, dependency_length(4)]]`."""

    name: str
    arguments: list[Expression]


# Declarations.


@dataclass(slots=True)
class Declarator(SyntaxNode):
    name: str
    dimensions: Dimensions
    initializer: Expression | None


@dataclass(slots=True)
class VariableDeclaration(Commented):
    """Globals, locals or members of one type. `struct S {...};` is one with no declarators."""

    qualifiers: Qualifiers
    type: TypeName
    declarators: list[Declarator]


@dataclass(slots=True)
class InterfaceBlock(Commented):
    """`layout(...) buffer Name { members } instance[2];` The position is the name's."""

    qualifiers: Qualifiers
    name: str
    members: list[VariableDeclaration]
    instance: Declarator | None


@dataclass(slots=True)
class QualifierDeclaration(Commented):
    """`layout(local_size_x = 8) in;`, `layout(std430) buffer;`, or with names, `precise a, b;`."""

    qualifiers: Qualifiers
    names: list[Identifier]


@dataclass(slots=True)
class ParameterDeclaration(SyntaxNode):
    qualifiers: Qualifiers
    type: TypeName
    name: str
    """Empty where it has none."""
    dimensions: Dimensions


@dataclass(slots=True)
class FunctionDefinition(Commented):
    """A definition, or with no body a prototype. `f(void)` has no parameters."""

    qualifiers: Qualifiers
    result: TypeName
    name: str
    parameters: list[ParameterDeclaration]
    body: CompoundStatement | None
    attributes: list[Attribute] = field(default_factory=list)


Declaration: TypeAlias = (
    VariableDeclaration | InterfaceBlock | QualifierDeclaration | FunctionDefinition
)


# Statements. Empty statements and `precision highp float;` leave no node.


@dataclass(slots=True)
class CompoundStatement(Commented):
    statements: list[Statement]
    closing: tuple[str, ...] = ()
    """The comment lines between the last statement and the closing brace."""


@dataclass(slots=True)
class ExpressionStatement(Commented):
    expression: Expression


@dataclass(slots=True)
class IfClause(SyntaxNode):
    condition: Expression
    body: CompoundStatement


@dataclass(slots=True)
class IfStatement(Commented):
    """`if` and each `else if` are the branches. Comments before an `else` open its body."""

    branches: list[IfClause]
    otherwise: CompoundStatement | None
    attributes: list[Attribute] = field(default_factory=list)


@dataclass(slots=True)
class Case(Commented):
    """One label and the statements up to the next, which may be none."""

    value: Expression | None
    """None for `default`."""
    statements: list[Statement]


@dataclass(slots=True)
class SwitchStatement(Commented):
    selector: Expression
    cases: list[Case]
    attributes: list[Attribute] = field(default_factory=list)


@dataclass(slots=True)
class For(Commented):
    start: VariableDeclaration | ExpressionStatement | None
    condition: Expression | VariableDeclaration | None
    """Variables is the rare `bool more = f()`: one declarator, with an initializer."""
    step: Expression | None
    body: CompoundStatement
    attributes: list[Attribute] = field(default_factory=list)


@dataclass(slots=True)
class While(Commented):
    condition: Expression | VariableDeclaration
    body: CompoundStatement
    attributes: list[Attribute] = field(default_factory=list)


@dataclass(slots=True)
class DoWhile(Commented):
    body: CompoundStatement
    condition: Expression
    attributes: list[Attribute] = field(default_factory=list)


@dataclass(slots=True)
class Break(Commented):
    pass


@dataclass(slots=True)
class Continue(Commented):
    pass


@dataclass(slots=True)
class Return(Commented):
    value: Expression | None


Statement: TypeAlias = (
    CompoundStatement
    | VariableDeclaration
    | QualifierDeclaration
    | ExpressionStatement
    | IfStatement
    | SwitchStatement
    | For
    | While
    | DoWhile
    | Break
    | Continue
    | Return
)


@dataclass(slots=True)
class Unit:
    """A whole shader: its dialect's declarations (`position.in_prelude`), then its own.

    Those of the dialect are shared between units, so nothing may change them.
    """

    position: Position
    """The start of the main file, for errors about the whole, such as a missing `main`."""
    declarations: list[Declaration]
    dialect: str
    """The one that was asked for or found: never "auto"."""
    unsupported: frozenset[str]
    """The extensions that it turns on and wgconv does not translate."""
    opening: tuple[str, ...] = ()
    """The comment lines above `#version`."""
    closing: tuple[str, ...] = ()
    """The comment lines after the last declaration."""
    includes: tuple[Path, ...] = ()
    """The files that it includes, directly or not."""
