"""Random expressions of a given type.

Every float is a small multiple of 1/4, so each operation is exact at any precision and in any
order. Divisors, shift counts and indices are forced into range.
"""

from collections.abc import Callable
from dataclasses import dataclass

from tools.native.fuzz.scope import Scope
from tools.native.fuzz.types import (
    BOOL,
    FLOAT,
    IMPLICIT,
    INT,
    UINT,
    ArrayOf,
    Matrix,
    Scalar,
    Struct,
    Type,
    Universe,
    Vector,
    leaves,
    parts,
)

_LEVELS = [",", "=", "?", "||", "^^", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -"]
_LEVELS += ["* / %", "prefix", "postfix"]
PRECEDENCE = {name: level for level, names in enumerate(_LEVELS) for name in names.split()}
_COMPARISONS = ["lessThan", "lessThanEqual", "greaterThan", "greaterThanEqual", "equal", "notEqual"]
_FLOAT_SUFFIXES = {16: "hf", 32: "", 64: "lf"}
_INTEGER_SUFFIXES = {16: "s", 32: "", 64: "l"}
TRUTH = Vector(BOOL)


@dataclass(frozen=True)
class Code:
    """Source text, which gets parentheses only where the grammar needs them."""

    text: str
    level: int = PRECEDENCE["postfix"]

    def __str__(self) -> str:
        return self.within(PRECEDENCE["="])

    def within(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"

    def select(self, selector: str) -> "Code":
        literal = self.text[0].isdigit()
        return Code(
            (f"({self.text})" if literal else self.within(PRECEDENCE["postfix"])) + selector
        )


def binary(left: Code, operator: str, right: Code) -> Code:
    level = PRECEDENCE[operator]
    return Code(f"{left.within(level)} {operator} {right.within(level + 1)}", level)


def prefix(operator: str, operand: Code) -> Code:
    text = operand.within(PRECEDENCE["prefix"])
    return Code(operator + " " * (text[0] in "+-") + text, PRECEDENCE["prefix"])


def call(function: object, *arguments: object) -> Code:
    return Code(f"{function}({', '.join(map(str, arguments))})")


def number(scalar: Scalar, value: float) -> Code:
    """A literal, or a cast of one where the type has none."""
    if value < 0:
        return prefix("-", number(scalar, -value))
    if scalar.family == "float":
        return Code(f"{float(value)}{_FLOAT_SUFFIXES[scalar.bits]}")
    if scalar.bits == 8:
        return call(scalar.name, value)
    return Code(f"{value}{'u' * (scalar.family == 'unsigned')}{_INTEGER_SUFFIXES[scalar.bits]}")


class Expressions:
    """Each method takes a type, and the depth that the expression may have."""

    def __init__(self, universe: Universe, scope: Scope) -> None:
        self.universe, self.scope, self.random = universe, scope, universe.random

    def value(self, wanted: Type, depth: int) -> Code:
        if depth <= 0:
            found = self.place(wanted, 0, write=False) if self.random.random() < 0.8 else None
            return found or self._literal(wanted)
        forms: list[Callable[..., Code | None]] = [self._read, self._choice, self._call]
        forms += [self._construct, self._effect]
        if isinstance(wanted, Vector):
            own = {"bool": self._logic, "float": self._real}.get(
                wanted.scalar.family, self._integer
            )
            forms += [self._convert, self._swizzle] + [own] * 7
        elif isinstance(wanted, Matrix):
            forms += [self._matrix] * 4
        while True:
            if code := self.random.choice(forms)(wanted, depth - self.random.choice((1, 1, 2))):
                return code

    def stored(self, wanted: Type, depth: int, loose: bool = True) -> Code:
        """A value fit to keep in a variable; if `loose`, perhaps of a type that converts."""
        if isinstance(wanted, Vector):
            if wanted.scalar.family == "float":
                implicit = self._implicit(wanted, depth) if loose else None
                return implicit or self._small(wanted, depth)
            return self._operand(wanted, depth) if loose else self.value(wanted, depth)
        if isinstance(wanted, Matrix):
            return self._construct(wanted, depth)
        return self.value(wanted, depth)

    def place(self, wanted: Type, depth: int, write: bool) -> Code | None:
        """A variable, or a member, element or swizzle of one."""
        variables = [v for v in self.scope.usable(write) if self._holds(v.type, wanted)]
        if not variables:
            return None
        variable = self.random.choice(variables)
        self.scope.use(variable, write)
        text, at = variable.text, variable.type
        while at != wanted and not isinstance(at, Vector):
            options = [part for part in parts(at) if self._holds(part[1], wanted)]
            selector, inner = self.random.choice(options)
            text += selector if isinstance(at, Struct) else self._index(len(parts(at)), depth)
            at = inner
        if isinstance(at, Vector) and isinstance(wanted, Vector) and at.size > 1:
            if wanted.size == 1 and self.random.random() < 0.3:
                text += self._index(at.size, depth)
            elif at != wanted or self.random.random() < 0.3:
                letters = self.random.choice(("xyzw", "rgba", "stpq"))[: at.size]
                text += "." + "".join(self.random.sample(letters, wanted.size))
        return Code(text)

    def change(self, target: Code, wanted: Type, depth: int) -> Code:
        """An assignment, a compound assignment or an increment of `target`."""
        operator, right = "=", None
        if isinstance(wanted, Vector) and self.random.random() < 0.6:
            if wanted.scalar.integer:
                operator = self.random.choice(["+", "-", "*", "&", "|", "^", "<<", ">>", "/", "++"])
                right = None if operator == "++" else self._right(operator, wanted, depth)
            elif wanted.scalar == FLOAT:
                operator = self.random.choice(["+", "-", "++"])
        if operator == "++":
            step = self.random.choice(("++", "--"))
            return self.random.choice((prefix(step, target), Code(f"{target}{step}")))
        right = right or self.stored(wanted, depth)
        return Code(f"{target} {operator.strip('=')}= {right}", PRECEDENCE["="])

    def bounded(self, count: int, depth: int) -> Code:
        """An int or uint from 0 to count - 1."""
        kind = Vector(self.random.choice((INT, UINT)))
        if count & (count - 1) == 0:
            return binary(self.value(kind, depth), "&", number(kind.scalar, count - 1))
        return binary(self.value(Vector(UINT), depth), "%", number(INT, count))

    def _holds(self, whole: Type, wanted: Type) -> bool:
        if isinstance(whole, Vector) and isinstance(wanted, Vector):
            return whole.scalar == wanted.scalar and whole.size >= wanted.size
        return whole == wanted or any(self._holds(part, wanted) for _, part in parts(whole))

    def _index(self, count: int, depth: int) -> str:
        if depth > 0 and self.random.random() < 0.6:
            return f"[{self.bounded(count, depth - 1)}]"
        return f"[{self.random.randrange(count)}]"

    def _literal(self, wanted: Type) -> Code:
        if not isinstance(wanted, Vector):
            return call(wanted, *(self._literal(part) for _, part in parts(wanted)))
        scalar, random = wanted.scalar, self.random
        if wanted.size > 1:
            count = random.choice((1, wanted.size))
            return call(wanted, *(self._literal(Vector(scalar)) for _ in range(count)))
        if scalar == BOOL:
            return Code(random.choice(("true", "false")))
        if scalar.family == "float":
            return number(scalar, random.randint(-32, 32) / 4)
        top = (1 << scalar.bits - (scalar.family == "signed")) - 1
        size = random.choice((random.randint(0, 9), random.randint(0, top), top))
        return number(scalar, random.choice((size, size, -size)))

    def _small(self, wanted: Vector, depth: int, limit: int = 8) -> Code:
        bounds = (number(wanted.scalar, bound) for bound in (-limit, limit))
        return call("clamp", self.value(wanted, depth), *bounds)

    def _whole(self, wanted: Vector, depth: int) -> Code:
        rounding = self.random.choice(("trunc", "floor", "ceil", "roundEven"))
        return call(rounding, self._small(wanted, depth, 4))

    def _few_bits(self, source: Vector, depth: int) -> Code:
        code = binary(self.value(source, depth), "&", number(source.scalar, 7))
        signed = source.scalar.family == "signed"
        return binary(code, "-", number(source.scalar, 4)) if signed else code

    def _implicit(self, wanted: Vector, depth: int) -> Code | None:
        sources = [s for s in IMPLICIT.get(wanted.scalar, []) if s in self.universe.scalars]
        if not sources or self.random.random() < 0.75:
            return None
        source = Vector(self.random.choice(sources), wanted.size)
        if wanted.scalar != FLOAT:
            return self.value(source, depth)
        return (
            self._few_bits(source, depth) if source.scalar.integer else self._small(source, depth)
        )

    def _operand(self, wanted: Vector, depth: int) -> Code:
        return self._implicit(wanted, depth) or self.value(wanted, depth)

    def _or_scalar(self, wanted: Vector) -> Vector:
        return Vector(wanted.scalar, self.random.choice((1, wanted.size, wanted.size)))

    def _either_way(self, first: Code, operator: str, second: Code) -> Code:
        left, right = self.random.sample((first, second), 2)
        return binary(left, operator, right)

    def _right(self, operator: str, wanted: Vector, depth: int) -> Code:
        """The right operand of an integer operator."""
        shape = self._or_scalar(wanted)
        if operator in ("<<", ">>"):
            count = self.universe.integer(shape.size)
            mask = number(count.scalar, wanted.scalar.bits - 1)
            return binary(self.value(count, depth), "&", mask)
        if operator in ("/", "%"):
            few = binary(self.value(shape, depth), "&", number(shape.scalar, 15))
            if operator == "/" and shape.scalar.family == "signed" and self.random.random() < 0.4:
                return binary(few, "-", number(shape.scalar, 17))
            return binary(few, "+", number(shape.scalar, 1))
        return self._operand(shape, depth)

    def _read(self, wanted: Type, depth: int) -> Code | None:
        return self.place(wanted, depth, write=False)

    def _effect(self, wanted: Type, depth: int) -> Code | None:
        if self.random.random() < 0.3:
            other = self.universe.vector()
            target = self.place(other, depth, write=True)
            return target and binary(
                self.change(target, other, depth), ",", self.value(wanted, depth)
            )
        target = self.place(wanted, depth, write=True)
        return target and self.change(target, wanted, depth)

    def _choice(self, wanted: Type, depth: int) -> Code:
        test = self.value(TRUTH, depth).within(PRECEDENCE["||"])
        yes, no = (self.value(wanted, depth).within(PRECEDENCE["?"]) for _ in range(2))
        return Code(f"{test} ? {yes} : {no}", PRECEDENCE["?"])

    def _call(self, wanted: Type, depth: int) -> Code | None:
        functions = [f for f in self.scope.functions if f.result == wanted]
        if not functions:
            return None
        function = self.random.choice(functions)
        arguments = [
            self.place(kind, depth, write=True) if "out" in qualifier else self.stored(kind, depth)
            for qualifier, kind in function.parameters
        ]
        return call(function.name, *arguments) if all(arguments) else None

    def _construct(self, wanted: Type, depth: int) -> Code:
        if not isinstance(wanted, Vector):
            loose = not isinstance(wanted, Matrix)
            return call(wanted, *(self.stored(part, depth - 1, loose) for _, part in parts(wanted)))
        pieces, missing = [], wanted.size
        while missing > 0:
            piece = Vector(wanted.scalar, self.random.randint(1, 3))
            pieces.append(self._convertible(piece, depth))
            missing -= piece.size
        return call(wanted, *pieces)

    def _convertible(self, wanted: Vector, depth: int) -> Code:
        """A value of any type whose cast to `wanted` is defined and exact."""
        source = self.universe.vector(wanted.size)
        if source.scalar.family == "float" and wanted.scalar != BOOL:
            small = self._small(source, depth)
            return call("abs", small) if wanted.scalar.family == "unsigned" else small
        if source.scalar.integer and wanted.scalar.family == "float":
            return self._few_bits(source, depth)
        return self.value(source, depth)

    def _convert(self, wanted: Vector, depth: int) -> Code:
        return call(wanted, self._convertible(self._or_scalar(wanted), depth))

    def _swizzle(self, wanted: Vector, depth: int) -> Code:
        source = Vector(wanted.scalar, self.random.randint(1, 4))
        if wanted.size == 1 and self.random.random() < 0.4:
            holder = source if source.size > 1 else ArrayOf(wanted, 2)
            return self.value(holder, depth).select(self._index(max(source.size, 2), depth))
        letters = self.random.choices("xyzw"[: source.size], k=wanted.size)
        return self.value(source, depth).select("." + "".join(letters))

    def _common(self, wanted: Vector, depth: int) -> Code:
        """The functions that integers and floats share."""
        name = self.random.choice(("min", "max", "mix", "abs", "sign"))
        first = self.value(wanted, depth)
        if name == "mix":
            mask = self.value(Vector(BOOL, wanted.size), depth)
            return call(name, first, self.value(wanted, depth), mask)
        if name in ("min", "max"):
            return call(name, first, self.value(self._or_scalar(wanted), depth))
        # Unsigned types have neither, and glslang folds them wrongly on integers of other widths.
        has_both = wanted.scalar == INT or wanted.scalar.family == "float"
        return call(name, first) if has_both else prefix("-", first)

    def _integer(self, wanted: Vector, depth: int) -> Code:
        draw = self.random.random()
        if draw < 0.15:
            return self._common(wanted, depth)
        if draw < 0.25:
            return prefix(self.random.choice("-~+"), self.value(wanted, depth))
        if draw < 0.35 and wanted.scalar.bits == 32:
            return self._bits(wanted, depth)
        operator = self.random.choice(["+", "-", "*", "&", "|", "^", "<<", ">>", "/", "%"])
        left, right = self.value(wanted, depth), self._right(operator, wanted, depth)
        if operator == "%" and wanted.scalar.family == "signed":
            left = binary(left, "&", number(wanted.scalar, (1 << wanted.scalar.bits - 1) - 1))
        if operator in ("<<", ">>", "/", "%"):
            return binary(left, operator, right)
        return self._either_way(left, operator, right)

    def _bits(self, wanted: Vector, depth: int) -> Code:
        name = self.random.choice(
            ("bitCount", "findLSB", "findMSB", "Reverse", "Extract", "Insert")
        )
        if name[0].islower():
            source = Vector(self.random.choice((INT, UINT)), wanted.size)
            return call(wanted, call(name, self.value(source, depth)))
        values = [self.value(wanted, depth) for _ in range(2 if name == "Insert" else 1)]
        field = [] if name == "Reverse" else [call("int", self.bounded(17, depth)) for _ in "ab"]
        return call("bitfield" + name, *values, *field)

    def _real(self, wanted: Vector, depth: int) -> Code:
        other, scalar = self._or_scalar(wanted), wanted.scalar
        match self.random.randrange(10):
            case 0:
                return self._common(wanted, depth)
            case 1:
                name = self.random.choice(("fract", "floor", "ceil", "trunc", "roundEven"))
                return call(name, self.value(wanted, depth))
            case 2:
                return call("step", self.value(other, depth), self.value(wanted, depth))
            case 3:
                divisor = number(scalar, self.random.choice((-4, -2, 0.5, 1, 2, 4)))
                return call("mod", self.value(wanted, depth), divisor)
            case 4:
                return self._either_way(self._small(wanted, depth), "*", self._whole(other, depth))
            case 5:
                return binary(self._whole(wanted, depth), "/", number(scalar, 4))
            case 6 if scalar == FLOAT and wanted.size == 1:
                both = Vector(FLOAT, self.random.randint(1, 4))
                return call("dot", self._small(both, depth), self._whole(both, depth))
            case 6 if scalar == FLOAT:
                inner = self.random.randint(2, 4)
                factor = self._whole(Vector(FLOAT, inner), depth)
                if self.random.random() < 0.5:
                    return binary(self._construct(Matrix(inner, wanted.size), depth), "*", factor)
                return binary(factor, "*", self._construct(Matrix(wanted.size, inner), depth))
            case 7 if scalar == FLOAT and wanted.size > 1:
                matrix = Matrix(self.random.randint(2, 4), wanted.size)
                return self.value(matrix, depth).select(self._index(matrix.columns, depth))
        operator = self.random.choice("+-")
        return self._either_way(self.value(wanted, depth), operator, self._operand(other, depth))

    def _matrix(self, wanted: Matrix, depth: int) -> Code:
        match self.random.randrange(6):
            case 0:
                return call(wanted, self._small(Vector(FLOAT), depth))
            case 1:
                return call(wanted, self.value(self.universe.matrix(), depth))
            case 2:
                return call("transpose", self.value(Matrix(wanted.rows, wanted.columns), depth))
            case 3:
                column = self._small(Vector(FLOAT, wanted.rows), depth)
                return call(
                    "outerProduct", column, self._whole(Vector(FLOAT, wanted.columns), depth)
                )
            case 4:
                return prefix("-", self.value(wanted, depth))
        other = self.value(self.random.choice((wanted, Vector(FLOAT))), depth)
        return self._either_way(self.value(wanted, depth), self.random.choice("+-"), other)

    def _logic(self, wanted: Vector, depth: int) -> Code:
        compared = self.universe.vector(wanted.size)
        if wanted.size > 1:
            if compared.scalar == BOOL:
                return call("not", self.value(wanted, depth))
            sides = (self.value(compared, depth) for _ in range(2))
            return call(self.random.choice(_COMPARISONS), *sides)
        match self.random.randrange(8):
            case 0:
                return prefix("!", self.value(TRUTH, depth))
            case 1:
                mask = self.value(Vector(BOOL, self.random.randint(2, 4)), depth)
                return call(self.random.choice(("any", "all")), mask)
            case 2:
                whole = self.universe.any()
                if all(leaf.scalar.bits == 32 for _, leaf in leaves("", whole)):
                    left, right = self.value(whole, depth), self.value(whole, depth)
                    return binary(left, self.random.choice(("==", "!=")), right)
            case 3 | 4 | 5 if compared.scalar != BOOL:
                operator = self.random.choice(("<", ">", "<=", ">=", "==", "!="))
                left, right = self.value(compared, depth), self._operand(compared, depth)
                return self._either_way(left, operator, right)
        left, right = self.value(TRUTH, depth), self.value(TRUTH, depth)
        return binary(left, self.random.choice(("&&", "||", "^^")), right)
