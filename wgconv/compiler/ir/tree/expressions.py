"""Expressions."""

from __future__ import annotations

from dataclasses import dataclass

from wgconv.compiler.ir import builtin_values, values
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import IN_FUNCTION, Function, Helper, Variable
from wgconv.compiler.ir.nodes import Expression, Visitor
from wgconv.compiler.ir.positions import NOWHERE, Position
from wgconv.compiler.ir.types import Struct, Type
from wgconv.compiler.ir.values import Value


@dataclass(slots=True, eq=False)
class Literal(Expression):
    """A constant of any type."""

    constant: Value
    hexadecimal: bool = False

    def __post_init__(self) -> None:
        self.traits = has.NODE | (self.type.traits & ~has.NARROW)
        self.depth, self.value = 1, self.constant


@dataclass(slots=True, eq=False)
class Name(Expression):
    variable: Variable

    def __post_init__(self) -> None:
        variable = self.variable
        self.traits = variable.traits | has.NODE | (self.type.traits & ~has.NARROW)
        if variable.space not in IN_FUNCTION:
            self.traits |= has.GLOBAL
        if variable.precise:
            self.traits |= has.PRECISE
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
        is_late = not self.arguments or self.type.traits & has.COOPERATIVE
        if self._inherit(has.RUNTIME if is_late else 0, self.arguments) and not is_late:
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
    variables: tuple[bool, ...] = ()
    """Which arguments the source writes as a variable or a part of one, before any folding."""

    def __post_init__(self) -> None:
        effect = has.EFFECT if self.function.has_effects else 0
        self._inherit(has.CALL | has.RUNTIME | has.GUARDED | effect, self.arguments)

    def map(self, visit: Visitor) -> Call:
        arguments = [visit(argument) for argument in self.arguments]
        return Call(self.type, self.function, arguments, self.position, self.variables)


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
    template: tuple[Type | str, ...] = ()
    """The types and enumerants in angle brackets after its name."""

    def __post_init__(self) -> None:
        runtime = 0 if isinstance(self.function, str) else has.RUNTIME
        self._inherit(self.own_traits | runtime, self.arguments)

    def map(self, visit: Visitor) -> Native:
        arguments = [visit(argument) for argument in self.arguments]
        if arguments == self.arguments:
            return self
        return Native(self.type, self.function, arguments, self.own_traits, self.template)
