"""The GLSL types of random programs."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class Scalar:
    name: str
    prefix: str  # of its vectors
    bits: int
    family: str  # "bool", "signed", "unsigned" or "float"

    @property
    def integer(self) -> bool:
        return self.family in ("signed", "unsigned")


BOOL = Scalar("bool", "b", 32, "bool")
INT = Scalar("int", "i", 32, "signed")
UINT = Scalar("uint", "u", 32, "unsigned")
FLOAT = Scalar("float", "", 32, "float")
HALF = Scalar("float16_t", "f16", 16, "float")
INT8 = Scalar("int8_t", "i8", 8, "signed")
UINT8 = Scalar("uint8_t", "u8", 8, "unsigned")
INT16 = Scalar("int16_t", "i16", 16, "signed")
UINT16 = Scalar("uint16_t", "u16", 16, "unsigned")
INT64 = Scalar("int64_t", "i64", 64, "signed")
UINT64 = Scalar("uint64_t", "u64", 64, "unsigned")
DOUBLE = Scalar("double", "d", 64, "float")

# What becomes each type with no cast.
IMPLICIT = {
    INT16: [INT8, UINT8],
    UINT16: [INT8, UINT8, INT16],
    INT: [INT8, UINT8, INT16, UINT16],
    UINT: [INT, INT8, UINT8, INT16, UINT16],
    FLOAT: [INT, UINT, HALF, INT16, UINT8],
    INT64: [INT, UINT, INT8, UINT16],
    UINT64: [INT, UINT, INT64, INT16],
}

_EXTENSIONS = ["control_flow_attributes", "scalar_block_layout"]
_NARROW_EXTENSIONS = [
    "shader_8bit_storage",
    "shader_16bit_storage",
    "shader_explicit_arithmetic_types",
]


@dataclass(frozen=True)
class Vector:
    """A vector, or with a size of 1 a scalar."""

    scalar: Scalar
    size: int = 1

    def __str__(self) -> str:
        return self.scalar.name if self.size == 1 else f"{self.scalar.prefix}vec{self.size}"


@dataclass(frozen=True)
class Matrix:
    columns: int
    rows: int

    def __str__(self) -> str:
        return f"mat{self.columns}" + (f"x{self.rows}" if self.rows != self.columns else "")


@dataclass(frozen=True)
class ArrayOf:
    element: "Type"
    length: int

    def __str__(self) -> str:
        base, bracket, inner = str(self.element).partition("[")
        return f"{base}[{self.length}]{bracket}{inner}"


@dataclass(frozen=True)
class Struct:
    name: str
    members: tuple["Type", ...]

    def __str__(self) -> str:
        return self.name

    def declaration(self) -> str:
        members = " ".join(f"{member} m{i};" for i, member in enumerate(self.members))
        return f"struct {self.name} {{ {members} }};"


Type = Vector | Matrix | ArrayOf | Struct


def parts(whole: Type) -> list[tuple[str, Type]]:
    """The selector and type of each member, element or column; none for a vector."""
    match whole:
        case Matrix(columns, rows):
            return [(f"[{i}]", Vector(FLOAT, rows)) for i in range(columns)]
        case ArrayOf(element, length):
            return [(f"[{i}]", element) for i in range(length)]
        case Struct(_, members):
            return [(f".m{i}", member) for i, member in enumerate(members)]
    return []


def leaves(text: str, whole: Type) -> Iterator[tuple[str, Vector]]:
    """Every scalar and vector within a variable."""
    if isinstance(whole, Vector):
        yield text, whole
    for selector, part in parts(whole):
        yield from leaves(text + selector, part)


class Universe:
    """The types that one program draws from. Two seeds in five have 64-bit ones."""

    def __init__(self, random: Random, seed: int, doubles: bool) -> None:
        self.random = random
        self.scalars = [BOOL, INT, INT, UINT, FLOAT]
        self.scalars += [INT64, UINT64] * (seed % 5 in (1, 3))
        self.scalars += [DOUBLE] * (doubles and seed % 5 == 3)
        for extra in ([HALF], [INT8, UINT8], [INT16, UINT16]):
            self.scalars += extra if random.random() < 0.25 else []
        self.structs: list[Struct] = []
        for i in range(random.randint(0, 2)):
            members = tuple(self.any() for _ in range(random.randint(1, 4)))
            self.structs.append(Struct(f"S{i}", members))

    def header(self) -> list[str]:
        """The version, extensions and structs. The explicit types change the rules of conversion,
        so they are enabled only where they are used."""
        narrow = any(scalar.bits != 32 for scalar in self.scalars)
        names = _EXTENSIONS + _NARROW_EXTENSIONS * narrow
        extensions = [f"#extension GL_EXT_{name} : require" for name in names]
        return ["#version 460", *extensions, *(struct.declaration() for struct in self.structs)]

    def vector(self, size: int | None = None) -> Vector:
        return Vector(self.random.choice(self.scalars), size or self.random.choice((1, 1, 2, 3, 4)))

    def integer(self, size: int = 1) -> Vector:
        return Vector(self.random.choice([s for s in self.scalars if s.integer]), size)

    def matrix(self) -> Matrix:
        return Matrix(self.random.randint(2, 4), self.random.randint(2, 4))

    def any(self, most_leaves: int = 8) -> Type:
        while True:
            draw = self.random.random()
            chosen: Type = self.vector()
            if draw < 0.12:
                chosen = self.matrix()
            elif draw < 0.28 and most_leaves > 1:
                chosen = ArrayOf(self.any(most_leaves // 2), self.random.randint(1, 3))
            elif draw < 0.42 and self.structs:
                chosen = self.random.choice(self.structs)
            if len(list(leaves("", chosen))) <= most_leaves and not _garbled_by_glslang(chosen):
                return chosen


def _garbled_by_glslang(type: Type) -> bool:
    """It writes junk for all but the first matrix of a constant such as `mat2[1][2](...)`."""
    match type:
        case ArrayOf(ArrayOf(Matrix(), inner), 1):
            return inner > 1
    return False
