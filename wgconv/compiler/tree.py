"""The typed tree: what the checker makes, the passes rewrite and the writer prints.

A node never changes. It works out its `traits`, and an expression its constant `value`, from its
children when it is made. `node.map(f)` is the node with f applied to each child, in the order in
which they are evaluated.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

from wgconv.compiler import traits as has
from wgconv.compiler.glsl import builtin_values, values
from wgconv.compiler.glsl.tokens import NOWHERE, Position
from wgconv.compiler.glsl.types import Scalar, Struct, Type, Vector
from wgconv.compiler.glsl.values import Value
from wgconv.compiler.module import IN_FUNCTION, Function, Helper, Variable

Visitor: TypeAlias = Callable[[Any], Any]


def _is_narrow(type: Type) -> bool:
    scalar = type.scalar if isinstance(type, Vector) else type
    return isinstance(scalar, Scalar) and scalar.bits < 32 and scalar.kind != "f"


@dataclass(slots=True, eq=False)
class Node:
    traits: int = field(init=False, repr=False)

    def map(self, visit: Visitor) -> Self:
        return self


@dataclass(slots=True, eq=False)
class Expression(Node):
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
        if _is_narrow(self.type):
            traits |= has.NARROW
        self.traits = traits | has.NODE | (has.DEEP if depth >= has.MAX_DEPTH else 0)
        self.depth = depth + 1
        self.value = None
        return known


@dataclass(slots=True, eq=False)
class Literal(Expression):
    """A constant of any type."""

    constant: Value
    hexadecimal: bool = False

    def __post_init__(self) -> None:
        self.traits, self.depth, self.value = has.NODE, 1, self.constant


@dataclass(slots=True, eq=False)
class Name(Expression):
    variable: Variable

    def __post_init__(self) -> None:
        variable = self.variable
        self.traits = variable.traits | has.NODE
        if variable.space not in IN_FUNCTION:
            self.traits |= has.GLOBAL
        self.depth, self.value = 1, variable.value


@dataclass(slots=True, eq=False)
class Unary(Expression):
    operator: str
    operand: Expression

    def __post_init__(self) -> None:
        if self._inherit(has.OPERATOR, (self.operand,)):
            self.value = values.unary(self.operator, self.operand.value, self.type)

    def map(self, visit: Visitor) -> Unary:
        operand = visit(self.operand)
        return self if operand is self.operand else Unary(self.type, self.operator, operand)


@dataclass(slots=True, eq=False)
class Binary(Expression):
    """An operator on operands of one scalar type, shifts apart.

    A comparison whose type is a vector works by component; `==` of type bool compares wholes.
    """

    operator: str
    left: Expression
    right: Expression

    def __post_init__(self) -> None:
        left, right = self.left, self.right
        if self._inherit(has.OPERATOR, (left, right)):
            operands = (left.type, right.type)
            self.value = values.binary(self.operator, left.value, right.value, operands, self.type)

    def map(self, visit: Visitor) -> Binary:
        left, right = visit(self.left), visit(self.right)
        if left is self.left and right is self.right:
            return self
        return Binary(self.type, self.operator, left, right)


@dataclass(slots=True, eq=False)
class Conditional(Expression):
    condition: Expression
    then: Expression
    otherwise: Expression

    def __post_init__(self) -> None:
        if self._inherit(has.CONDITIONAL, (self.condition, self.then, self.otherwise)):
            self.value = (self.then if self.condition.value else self.otherwise).value

    def map(self, visit: Visitor) -> Conditional:
        parts = visit(self.condition), visit(self.then), visit(self.otherwise)
        return Conditional(self.type, *parts)


@dataclass(slots=True, eq=False)
class Construct(Expression):
    """A constructor that WGSL has too: a conversion, a splat, all the parts, or none for zero."""

    arguments: list[Expression]

    def __post_init__(self) -> None:
        if self._inherit(0 if self.arguments else has.RUNTIME, self.arguments) and self.arguments:
            self.value = values.construct(self.type, [part.value for part in self.arguments])

    def map(self, visit: Visitor) -> Construct:
        arguments = [visit(argument) for argument in self.arguments]
        return self if arguments == self.arguments else Construct(self.type, arguments)


@dataclass(slots=True, eq=False)
class Index(Expression):
    base: Expression
    index: Expression

    def __post_init__(self) -> None:
        whole: Value = self.base.value
        index: Value = self.index.value
        in_memory = self.base.traits & has.GLOBAL and whole is None
        if self._inherit(has.GUARDED if index is None or in_memory else 0, (self.base, self.index)):
            self.value = whole[max(0, min(index, len(whole) - 1))]

    def map(self, visit: Visitor) -> Index:
        base, index = visit(self.base), visit(self.index)
        return self if base is self.base and index is self.index else Index(self.type, base, index)


@dataclass(slots=True, eq=False)
class Member(Expression):
    base: Expression
    name: str

    def __post_init__(self) -> None:
        whole: Value = self.base.value
        if self._inherit(0, (self.base,)) and isinstance(self.base.type, Struct):
            self.value = whole[list(self.base.type.fields).index(self.name)]

    def map(self, visit: Visitor) -> Member:
        base = visit(self.base)
        return self if base is self.base else Member(self.type, base, self.name)


@dataclass(slots=True, eq=False)
class Swizzle(Expression):
    """Components of a vector. `build.swizzle` sees to it that the base is no swizzle."""

    base: Expression
    components: tuple[int, ...]
    letters: str = "xyzw"

    def __post_init__(self) -> None:
        whole: Value = self.base.value
        if self._inherit(has.SWIZZLE if len(self.components) > 1 else 0, (self.base,)):
            self.value = values.construct(self.type, [whole[i] for i in self.components])

    def map(self, visit: Visitor) -> Swizzle:
        base = visit(self.base)
        if base is self.base:
            return self
        return Swizzle(self.type, base, self.components, self.letters)


@dataclass(slots=True, eq=False)
class Reference(Expression):
    """A place rather than its value: an `out` argument, or the memory of an atomic function."""

    place: Expression

    def __post_init__(self) -> None:
        self._inherit(has.REFERENCE | has.RUNTIME, (self.place,))

    def map(self, visit: Visitor) -> Reference:
        place = visit(self.place)
        return self if place is self.place else Reference(place.type, place)


@dataclass(slots=True, eq=False)
class Call(Expression):
    function: Function
    arguments: list[Expression]
    position: Position = NOWHERE

    def __post_init__(self) -> None:
        effect = has.EFFECT if self.function.has_effects else 0
        self._inherit(has.CALL | has.RUNTIME | has.GUARDED | effect, self.arguments)

    def map(self, visit: Visitor) -> Call:
        arguments = [visit(argument) for argument in self.arguments]
        return Call(self.type, self.function, arguments, self.position)


@dataclass(slots=True, eq=False)
class Builtin(Expression):
    """A call of one of GLSL's functions. Lowering leaves none."""

    name: str
    arguments: list[Expression]
    own_traits: int = 0
    position: Position = NOWHERE

    def __post_init__(self) -> None:
        if self._inherit(has.BUILTIN | self.own_traits, self.arguments) and not self.own_traits:
            given = [argument.value for argument in self.arguments]
            first = self.arguments[0].type
            self.value = builtin_values.evaluate(self.name, given, first, self.type)

    def map(self, visit: Visitor) -> Builtin:
        arguments = [visit(argument) for argument in self.arguments]
        if arguments == self.arguments:
            return self
        return Builtin(self.type, self.name, arguments, self.own_traits, self.position)


@dataclass(slots=True, eq=False)
class Native(Expression):
    """A call of one of WGSL's functions, or of a helper."""

    function: str | Helper
    arguments: list[Expression]
    own_traits: int = 0

    def __post_init__(self) -> None:
        runtime = 0 if isinstance(self.function, str) else has.RUNTIME
        self._inherit(self.own_traits | runtime, self.arguments)

    def map(self, visit: Visitor) -> Native:
        arguments = [visit(argument) for argument in self.arguments]
        if arguments == self.arguments:
            return self
        return Native(self.type, self.function, arguments, self.own_traits)


@dataclass(slots=True, eq=False)
class Update(Expression):
    """An assignment or an increment whose value is used. Lowering leaves none."""

    assignment: Assign
    gives_old_value: bool = False

    def __post_init__(self) -> None:
        self._inherit(has.UPDATE | has.RUNTIME | self.assignment.traits, ())

    def map(self, visit: Visitor) -> Update:
        return Update(self.type, self.assignment.map(visit), self.gives_old_value)


@dataclass(slots=True, eq=False)
class Sequence(Expression):
    """Statements, and then a value. Lowering leaves none."""

    before: Block
    result: Expression

    def __post_init__(self) -> None:
        own = has.SEQUENCE | has.GUARDED | self.before.traits
        if self._inherit(own, (self.result,)) and not own & (has.RUNTIME | has.EFFECT):
            self.value = self.result.value

    def map(self, visit: Visitor) -> Sequence:
        return Sequence(self.type, visit(self.before), visit(self.result))


@dataclass(slots=True, eq=False)
class Statement(Node):
    def __post_init__(self) -> None:
        self.traits = has.NODE

    def _inherit(self, traits: int, children: Iterable[Node | None]) -> None:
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
        return Block([visit(statement) for statement in self.statements], self.spliced)


@dataclass(slots=True, eq=False)
class Comment(Statement):
    lines: tuple[str, ...]
    trailing: bool = False
    """Whether it continues the line above."""


@dataclass(slots=True, eq=False)
class Declare(Statement):
    variable: Variable
    value: Expression | None

    def __post_init__(self) -> None:
        self._inherit(0, (self.value,))

    def map(self, visit: Visitor) -> Declare:
        return self if self.value is None else Declare(self.variable, visit(self.value))


@dataclass(slots=True, eq=False)
class Assign(Statement):
    target: Expression
    value: Expression
    operator: str = ""
    """That of a compound assignment, without the "="."""
    increment: bool = False
    """Whether it was written with ++ or --."""

    def __post_init__(self) -> None:
        own = has.EFFECT
        if self.operator:
            own |= has.OPERATOR | (has.NARROW if _is_narrow(self.target.type) else 0)
        self._inherit(own, (self.target, self.value))

    def map(self, visit: Visitor) -> Assign:
        return Assign(visit(self.target), visit(self.value), self.operator, self.increment)


@dataclass(slots=True, eq=False)
class Evaluate(Statement):
    expression: Expression

    def __post_init__(self) -> None:
        self._inherit(0, (self.expression,))

    def map(self, visit: Visitor) -> Evaluate:
        return Evaluate(visit(self.expression))


@dataclass(slots=True, eq=False)
class If(Statement):
    """`if` and each `else if` are the branches."""

    branches: list[tuple[Expression, Block]]
    otherwise: Block | None = None

    def __post_init__(self) -> None:
        self._inherit(0, [*(part for branch in self.branches for part in branch), self.otherwise])

    def map(self, visit: Visitor) -> If:
        branches = [(visit(condition), visit(body)) for condition, body in self.branches]
        return If(branches, self.otherwise and visit(self.otherwise))


@dataclass(slots=True, eq=False)
class Switch(Statement):
    """Each case has its labels, None being `default`, and falls through until `passes.switches`."""

    selector: Expression
    cases: list[tuple[list[Expression | None], Block]]

    def __post_init__(self) -> None:
        labels = [label for labels, _ in self.cases for label in labels]
        self._inherit(has.SWITCH, [self.selector, *labels, *(body for _, body in self.cases)])

    def map(self, visit: Visitor) -> Switch:
        selector = visit(self.selector)
        cases = [([x and visit(x) for x in labels], visit(body)) for labels, body in self.cases]
        return Switch(selector, cases)


@dataclass(slots=True, eq=False)
class Loop(Statement):
    """`start`, then while `condition`: `body`, `step`, and out if `until`. None is no test."""

    start: Block
    condition: Expression | None
    body: Block
    step: Block
    until: Expression | None = None
    unroll: bool | None = None
    """What an attribute asks for."""

    def __post_init__(self) -> None:
        own = has.LOOP | (has.UNROLL if self.unroll else 0)
        self._inherit(own, (self.start, self.condition, self.body, self.step, self.until))

    def map(self, visit: Visitor) -> Loop:
        start, condition = visit(self.start), self.condition and visit(self.condition)
        body, step = visit(self.body), visit(self.step)
        return Loop(start, condition, body, step, self.until and visit(self.until), self.unroll)


@dataclass(slots=True, eq=False)
class Jump(Statement):
    keyword: str
    """break, continue or return."""
    value: Expression | None = None

    def __post_init__(self) -> None:
        self._inherit(has.JUMP, (self.value,))

    def map(self, visit: Visitor) -> Jump:
        return self if self.value is None else Jump(self.keyword, visit(self.value))


@dataclass(slots=True, eq=False)
class Refusal(Statement):
    """A statement that WGSL cannot express. It is an error only if main reaches it."""

    position: Position
    cause: str

    def __post_init__(self) -> None:
        self.traits = has.NODE | has.REFUSAL | has.EFFECT
