"""How WGSL spells numbers and their types, and the words that it keeps for itself."""

from __future__ import annotations

import functools

from wgconv.compiler.ir import types, values
from wgconv.compiler.ir.types import ImageType, Matrix, Scalar, Type, Vector
from wgconv.compiler.ir.values import Value

RESERVED = frozenset(
    """
    _ alias break case const const_assert continue continuing default diagnostic discard else enable
    false fn for if let loop override requires return struct switch true var while
    NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await become
    binding_array cast catch class co_await co_return co_yield coherent column_major common compile
    compile_fragment concept const_cast consteval constexpr constinit crate debugger decltype delete
    demote demote_to_helper do dynamic_cast enum explicit export extends extern external fallthrough
    filter final finally friend from fxgroup get goto groupshared highp impl implements import
    inline instanceof interface layout lowp macro macro_rules match mediump meta mod module move mut
    mutable namespace new nil noexcept noinline nointerpolation non_coherent noncoherent
    noperspective null nullptr of operator package packoffset partition pass patch pixelfragment
    precise precision premerge priv protected pub public readonly ref regardless register
    reinterpret_cast require resource restrict self set shared sizeof smooth snorm static
    static_assert static_cast std subroutine super target template this thread_local throw trait try
    type typedef typeid typename typeof union unless unorm unsafe unsized use using varying virtual
    volatile wgsl where with writeonly yield
    """.split()  # noqa: SIM905
)
"""Keywords and reserved words. Predeclared names may be hidden, as long as nothing needs them."""


def is_identifier(name: str) -> bool:
    return name not in RESERVED and not name.startswith("__")


@functools.cache
def numeric_type(type: Type) -> str:
    """A scalar, a vector or a matrix. Narrow integers are held in 32 bits."""
    scalar = types.component(type)
    return shaped(type, f"{scalar.kind}32" if scalar.is_narrow else scalar.code)


def shaped(type: Type, scalar: str) -> str:
    if isinstance(type, Matrix):
        return f"mat{type.columns}x{type.rows}<{scalar}>"
    return f"vec{type.size}<{scalar}>" if isinstance(type, Vector) else scalar


PAIR_ALIASES = {
    **dict.fromkeys(("i64", "u64"), "vec2<u32>"),
    **{f"{x}vec{n}": f"array<{x}, {n}>" for x in ("i64", "u64") for n in (2, 3, 4)},
}
"""The 64-bit integers and their vectors, on a target that has none."""


def texture_shape(image: ImageType) -> str:
    """As the names of texture types end."""
    return "multisampled_2d" if image.multisampled else image.dimension.replace("-", "_")


def number(value: Value, scalar: Scalar, typed: bool, hexadecimal: bool = False) -> str:
    """A finite number. Unless it must be `typed`, an i32 or an f32 goes without its suffix."""
    if scalar.kind == "b":
        return "true" if value else "false"
    if scalar is types.DOUBLE:
        return f"{value!r}lf"
    if scalar.kind == "f":
        text = _shortest(value, scalar) if value else str(value)
        return text + ("h" if scalar.bits == 16 else "f" if typed else "")
    text = hex(value) if hexadecimal and value >= 0 else str(value)
    if scalar.bits == 64:
        return f"i64({value + 1} - 1)" if value == -(1 << 63) else f"{text}l{scalar.kind}"
    if value == -(1 << 31):  # Its magnitude is no i32.
        return f"i32({text})"
    return text + ("u" if scalar.kind == "u" else "i" if typed else "")


@functools.lru_cache(maxsize=4096)
def _shortest(value: float, scalar: Scalar) -> str:
    """The fewest digits that give the same number, and do not exceed the largest one."""
    largest = 65504.0 if scalar.bits == 16 else 3.4028234663852886e38
    for digits in range(1, 18):
        rounded = float(f"{value:.{digits}g}")
        if values.fit(rounded, scalar) == value and abs(rounded) <= largest:
            break
    return repr(value if value.is_integer() and abs(value) < 1e10 else rounded)
