"""Statements, and the two expressions that hold statements."""

from __future__ import annotations

from dataclasses import dataclass

from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Variable
from wgconv.compiler.ir.nodes import Block, Expression, Statement, Visitor
from wgconv.compiler.ir.positions import Position


@dataclass(slots=True, eq=False)
class Comment(Statement):
    lines: tuple[str, ...]
    trailing: bool = False
    """Whether it continues the line above."""
    position: Position | None = None
    """That of the next statement, where a pass may have to refuse it."""


@dataclass(slots=True, eq=False)
class Declare(Statement):
    variable: Variable
    value: Expression | None

    def __post_init__(self) -> None:
        self._inherit(self.variable.type.traits & ~has.NARROW, (self.value,))

    def map(self, visit: Visitor) -> Declare:
        value = self.value and visit(self.value)
        return self if value is self.value else Declare(self.variable, value)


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
            own |= has.OPERATOR | self.target.type.traits
        self._inherit(own, (self.target, self.value))

    def map(self, visit: Visitor) -> Assign:
        target, value = visit(self.target), visit(self.value)
        if target is self.target and value is self.value:
            return self
        return Assign(target, value, self.operator, self.increment)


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
        otherwise = self.otherwise and visit(self.otherwise)
        unchanged = branches == self.branches and otherwise is self.otherwise
        return self if unchanged else If(branches, otherwise)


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
class UnsupportedStatement(Statement):
    """A statement that WGSL cannot express. It is an error only if main reaches it."""

    position: Position
    cause: str

    def __post_init__(self) -> None:
        self.traits = has.NODE | has.UNSUPPORTED | has.EFFECT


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
