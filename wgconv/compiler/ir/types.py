"""GLSL's types. Scalars, vectors and matrices exist once each, so `is` compares them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, TypeAlias, TypeGuard

from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.comments import NO_COMMENTS, Comments


class _NamedType:
    __slots__ = ()
    name: str
    traits: int = 0
    """Those that an expression has for being of this type."""

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True, eq=False)
class Scalar(_NamedType):
    name: str
    kind: Literal["b", "i", "u", "f"]
    bits: int
    traits: int = 0

    @property
    def is_integer(self) -> bool:
        return self.kind in "iu"

    @property
    def is_narrow(self) -> bool:
        """Whether it is an 8- or 16-bit integer, which WGSL holds in 32 bits."""
        return self.bits < 32 and self.kind != "f"

    @property
    def code(self) -> str:
        """Its name in WGSL's manner: f32, u8, bool."""
        return "bool" if self.kind == "b" else f"{self.kind}{self.bits}"


@dataclass(frozen=True, slots=True, eq=False)
class Vector(_NamedType):
    name: str
    scalar: Scalar
    size: int
    traits: int = 0


@dataclass(frozen=True, slots=True, eq=False)
class Matrix(_NamedType):
    name: str
    scalar: Scalar
    columns: int
    rows: int
    traits: int = 0


@dataclass(frozen=True, slots=True)
class Cooperative:
    """A matrix whose elements are spread over the invocations of a subgroup."""

    scalar: Scalar
    rows: int
    columns: int
    use: int
    """0 for the left factor of a product, 1 for the right one, and 2 for the sum."""
    traits: ClassVar[int] = has.COOPERATIVE

    def __str__(self) -> str:
        use = ("A", "B", "Accumulator")[self.use]
        shape = f"{self.rows}, {self.columns}"
        return f"coopmat<{self.scalar}, gl_ScopeSubgroup, {shape}, gl_MatrixUse{use}>"


@dataclass(frozen=True, slots=True)
class Array:
    element: Type
    length: int | None
    traits: ClassVar[int] = 0

    def __str__(self) -> str:
        sizes = ""
        inner: Type = self
        while isinstance(inner, Array):
            sizes += f"[{inner.length or ''}]"
            inner = inner.element
        return f"{inner}{sizes}"


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    type: Type
    comments: Comments = NO_COMMENTS
    precise: bool = False
    default: Any = None
    location: int | None = None
    """With `default`, what OpenGL lets a uniform outside a block declare."""
    size: int | None = None
    """The bytes that it must take up in WGSL, where that is more than it would."""


@dataclass(slots=True, eq=False)
class Struct(_NamedType):
    name: str
    fields: dict[str, Field]
    comments: Comments = NO_COMMENTS


@dataclass(frozen=True, slots=True, eq=False)
class ImageType(_NamedType):
    name: str
    kind: Literal["sampler", "texture", "image"]
    """A texture with its sampler, a texture alone, or a storage image."""
    dimension: str
    scalar: Scalar
    shadow: bool = False
    multisampled: bool = False

    @property
    def axes(self) -> int:
        """The components of a coordinate, without the layer."""
        return 3 if self.dimension.startswith("cube") else int(self.dimension[0])

    @property
    def arrayed(self) -> bool:
        return self.dimension.endswith("array")

    @property
    def is_cube(self) -> bool:
        return "Cube" in self.name

    @property
    def is_buffer(self) -> bool:
        return self.name.endswith("Buffer")

    @property
    def size_axes(self) -> int:
        """The components of its size, with the count of layers or of cubes."""
        return (2 if self.is_cube else self.axes) + ("Array" in self.name)


@dataclass(frozen=True, slots=True, eq=False)
class Opaque(_NamedType):
    """A type with no parts: void, a sampler, or one that WGSL lacks."""

    name: str
    unsupported_feature: str = ""
    """The feature that it belongs to, if WGSL has no such thing."""


@dataclass(frozen=True, slots=True)
class Atomic:
    """WGSL's atomic<T>, which only lowering makes."""

    scalar: Scalar
    traits: ClassVar[int] = 0


Type: TypeAlias = (
    Scalar | Vector | Matrix | Cooperative | Array | Struct | ImageType | Opaque | Atomic
)

VOID = Opaque("void")
SAMPLER = Opaque("sampler")
BOOL = Scalar("bool", "b", 32)
INT = Scalar("int", "i", 32)
UINT = Scalar("uint", "u", 32)
FLOAT = Scalar("float", "f", 32)
HALF = Scalar("float16_t", "f", 16, has.HALF)
DOUBLE = Scalar("double", "f", 64, has.DOUBLE)
INT64 = Scalar("int64_t", "i", 64, has.INT64)
UINT64 = Scalar("uint64_t", "u", 64, has.INT64)

RARE_EXTENSIONS = "this extension"
"""How a feature starts that WGSL may be able to express, and wgconv does not translate."""

BY_NAME: dict[str, Type] = {"void": VOID, "sampler": SAMPLER, "samplerShadow": SAMPLER}
SCALARS: dict[str, Scalar] = {}
"""By `Scalar.code`."""
_VECTORS: dict[tuple[Scalar, int], Scalar | Vector] = {}
_MATRICES: dict[tuple[Scalar, int, int], Matrix] = {}


def _define_numbers(scalar: Scalar, *prefixes: str) -> None:
    BY_NAME[scalar.name] = SCALARS[scalar.code] = _VECTORS[scalar, 1] = scalar
    for size in (2, 3, 4):
        _VECTORS[scalar, size] = Vector(f"{prefixes[0]}vec{size}", scalar, size, scalar.traits)
        BY_NAME.update({f"{prefix}vec{size}": _VECTORS[scalar, size] for prefix in prefixes})
        for rows in (2, 3, 4) if scalar.kind == "f" else ():
            shapes = [f"mat{size}"] * (size == rows) + [f"mat{size}x{rows}"]
            made = _MATRICES[scalar, size, rows] = Matrix(
                prefixes[0] + shapes[0], scalar, size, rows, scalar.traits
            )
            BY_NAME.update({prefix + shape: made for prefix in prefixes for shape in shapes})


def _define_images(scalar: Scalar, prefix: str) -> None:
    dimensions = {"1D": "1d", "2D": "2d", "3D": "3d", "2DArray": "2d-array"}
    dimensions |= {"1DArray": "1d-array", "Buffer": "1d"}  # Until `passes.image_shapes`.
    cubes = {"Cube": "cube", "CubeArray": "cube-array"}
    kinds: tuple[Literal["sampler", "texture", "image"], ...] = ("sampler", "texture", "image")
    for kind in kinds:
        for suffix in ("2DRect", "2DMS", "2DMSArray"):
            name = prefix + kind + suffix
            BY_NAME[name] = Opaque(name, f"the type {name}")
        if kind != "image":
            name = f"{prefix}{kind}2DMS"
            BY_NAME[name] = ImageType(name, kind, "2d", scalar, multisampled=True)
        # A cube's faces can be stored to only as layers.
        faces = dict.fromkeys(cubes, "2d-array") if kind == "image" else cubes
        for suffix, dimension in (dimensions | faces).items():
            name = prefix + kind + suffix
            BY_NAME[name] = ImageType(name, kind, dimension, scalar)


def _define() -> None:
    _define_numbers(BOOL, "b")
    _define_numbers(INT, "i", "i32")
    _define_numbers(UINT, "u", "u32")
    _define_numbers(FLOAT, "", "f32")
    _define_numbers(HALF, "f16")
    _define_numbers(DOUBLE, "d", "f64")
    _define_numbers(INT64, "i64")
    _define_numbers(UINT64, "u64")
    for bits in (8, 16):
        _define_numbers(Scalar(f"int{bits}_t", "i", bits, has.NARROW), f"i{bits}")
        _define_numbers(Scalar(f"uint{bits}_t", "u", bits, has.NARROW), f"u{bits}")
    BY_NAME.update(int32_t=INT, uint32_t=UINT, float32_t=FLOAT, float64_t=DOUBLE)
    for scalar, prefix in ((FLOAT, ""), (INT, "i"), (UINT, "u")):
        _define_images(scalar, prefix)
    for shape in ("1D", "2D", "Cube", "2DRect", "1DArray", "2DArray", "CubeArray"):
        name, plain = f"sampler{shape}Shadow", BY_NAME[f"sampler{shape}"]
        BY_NAME[name] = Opaque(name, f"the type {name}")
        if isinstance(plain, ImageType) and plain.axes > 1:
            BY_NAME[name] = replace(plain, name=name, shadow=True)
    unsupported = {
        "NVIDIA's own cooperative matrices": "fcoopmatNV icoopmatNV ucoopmatNV tensorLayoutNV "
        "tensorViewNV",
        "cooperative vectors": "coopvecNV",
        "bfloat16 types": "bfloat16_t bf16vec2 bf16vec3 bf16vec4",
        "8-bit floats": "floate4m3_t floate5m2_t fe4m3vec2 fe4m3vec3 fe4m3vec4 fe5m2vec2 "
        "fe5m2vec3 fe5m2vec4",
        "ray queries": "accelerationStructureEXT rayQueryEXT",
        "atomic counters as parameters": "atomic_uint",
        "tensors": "tensorARM",
        "images of 64-bit texels": " ".join(
            f"{kind}64image{shape}" for kind in "iu" for shape in ("1D", "2D", "3D", "2DArray")
        ),
    }
    for feature, names in unsupported.items():
        BY_NAME.update({name: Opaque(name, f"{feature} ({name})") for name in names.split()})


_define()


def vector(scalar: Scalar, size: int) -> Scalar | Vector:
    """The vector of that size, or for a size of 1 the scalar."""
    return _VECTORS[scalar, size]


def matrix(scalar: Scalar, columns: int, rows: int) -> Matrix:
    return _MATRICES[scalar, columns, rows]


def scalar_of(type: Type) -> Scalar | None:
    """What a scalar, vector or matrix is made of."""
    if isinstance(type, Scalar):
        return type
    return type.scalar if isinstance(type, (Vector, Matrix)) else None


def component(type: Type) -> Scalar:
    """`scalar_of` a type that is known to have one."""
    scalar = scalar_of(type)
    assert scalar is not None, type
    return scalar


def size_of(type: Type) -> int:
    """How many scalars a scalar, vector or matrix has."""
    if isinstance(type, Matrix):
        return type.columns * type.rows
    return type.size if isinstance(type, Vector) else 1


def with_scalar(type: Type, scalar: Scalar) -> Type:
    """The same shape, made of another scalar."""
    if isinstance(type, Matrix):
        return matrix(scalar, type.columns, type.rows)
    return vector(scalar, size_of(type))


def element_of(type: Type) -> Type:
    """What indexing gives."""
    if isinstance(type, Array):
        return type.element
    if isinstance(type, Cooperative):
        return type.scalar
    return vector(type.scalar, type.rows) if isinstance(type, Matrix) else component(type)


def length_of(type: Type) -> int | None:
    """How far an index may run."""
    if isinstance(type, Array):
        return type.length
    return type.columns if isinstance(type, Matrix) else size_of(type)


def leaves(type: Type) -> Iterator[Type]:
    """The scalar and opaque types that a type is made of."""
    pending, seen = [type], set()
    while pending:
        part = pending.pop()
        if isinstance(part, Array):
            pending.append(part.element)
        elif not isinstance(part, Struct):
            yield scalar_of(part) or part
        elif part not in seen:
            seen.add(part)
            pending += [field.type for field in part.fields.values()]


def unsupported_feature(type: Type) -> str:
    """The feature that a type needs and WGSL does not have, or ""."""
    for leaf in leaves(type):
        if isinstance(leaf, Opaque) and leaf.unsupported_feature:
            return leaf.unsupported_feature
    return ""


def is_int64(type: Type) -> bool:
    """Whether it is a 64-bit integer, or a vector of them."""
    return scalar_of(type) in (INT64, UINT64)


def word(type: Type) -> str:
    """Its name in a form that can be part of an identifier."""
    if isinstance(type, Array):
        return f"{word(type.element)}_array"
    if isinstance(type, Cooperative):
        use = ("left", "right", "result")[type.use]
        return f"{use}_{type.scalar.code}_{type.rows}x{type.columns}"
    return str(type).removesuffix("_t")


def is_handle(type: Type) -> bool:
    return isinstance(type, ImageType) or type is SAMPLER


def is_array_of_handles(type: Type) -> bool:
    return isinstance(type, Array) and is_handle(type.element)


def is_open(type: Type) -> TypeGuard[Array]:
    """Whether it is an array with no length of its own."""
    return isinstance(type, Array) and type.length is None
