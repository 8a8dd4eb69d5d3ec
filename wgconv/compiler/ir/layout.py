"""Where the bytes of a block lie, under std140, std430 and scalar layout."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field

from wgconv.compiler.ir import types
from wgconv.compiler.ir.types import Array, Atomic, Matrix, Scalar, Struct, Type, Vector
from wgconv.rounding import round_up

RULES = ("std140", "std430", "scalar")
WIDENED = "widened"
"""The rule of a variable as WGSL holds it: std430, with narrow integers in 32 bits."""


@dataclass(frozen=True, slots=True, eq=False)
class MemoryLayout:
    """A type as it lies in memory. An array of open length has a size of 0."""

    type: Type
    size: int
    alignment: int
    element: MemoryLayout | None = None
    """An array's element, a matrix's column or a vector's component."""
    stride: int = 0
    """The bytes between two of those. A row-major matrix has close columns with a wide stride."""
    members: dict[str, tuple[int, MemoryLayout]] = field(default_factory=dict)
    """A struct's, each with its offset."""


def layout_of(type: Type, rule: str = "std430", row_major: bool = False) -> MemoryLayout:
    """Lay a type out. WGSL's own rule is std430."""
    if isinstance(type, (Scalar, Vector)):
        return _number_layout(type, rule)
    return _layout(type, rule, row_major, {})


@functools.cache
def _number_layout(type: Scalar | Vector, rule: str) -> MemoryLayout:
    if isinstance(type, Scalar):
        size = 4 if type.is_narrow and rule == WIDENED else type.bits // 8
        return MemoryLayout(type, size, size)
    part = _number_layout(type.scalar, rule)
    alignment = part.size * (1 if rule == "scalar" else round_up(type.size, 2))
    return MemoryLayout(type, part.size * type.size, alignment, part, part.size)


def struct_layout(
    type: Struct, members: Iterable[tuple[str, int, MemoryLayout]], rule: str
) -> MemoryLayout:
    placed = {name: (offset, layout) for name, offset, layout in members}
    alignment = _aggregate(max(layout.alignment for _, layout in placed.values()), rule)
    end = max(offset + layout.size for offset, layout in placed.values())
    size = end if rule == "scalar" else round_up(end, alignment)
    return MemoryLayout(type, size, alignment, members=placed)


def repeated(block: MemoryLayout, type: Type) -> MemoryLayout:
    """A block, or the array of any depth of it that `type` is."""
    if not isinstance(type, Array):
        return block
    element = repeated(block, type.element)
    stride = round_up(element.size, element.alignment)
    return MemoryLayout(type, stride * (type.length or 0), element.alignment, element, stride)


def _layout(
    type: Type, rule: str, row_major: bool, known: dict[Struct, MemoryLayout]
) -> MemoryLayout:
    match type:
        case Scalar() | Vector():
            return _number_layout(type, rule)
        case Atomic():
            return MemoryLayout(type, type.scalar.bits // 8, type.scalar.bits // 8)
        case Matrix() if row_major:
            rows = layout_of(types.matrix(type.scalar, type.rows, type.columns), rule)
            part = layout_of(type.scalar)
            column = MemoryLayout(types.element_of(type), rows.size, part.size, part, rows.stride)
            return MemoryLayout(type, rows.size, rows.alignment, column, part.size)
        case Matrix() | Array():
            element = _layout(types.element_of(type), rule, row_major, known)
            alignment = _aggregate(element.alignment, rule)
            stride = round_up(element.size, alignment)
            size = stride * (types.length_of(type) or 0)
            if rule == "scalar" and size:
                size -= stride - element.size
            return MemoryLayout(type, size, alignment, element, stride)
        case Struct():
            if type not in known:
                members, end = [], 0
                for member in type.fields.values():
                    layout = _layout(member.type, rule, row_major, known)
                    offset = round_up(end, layout.alignment)
                    members.append((member.name, offset, layout))
                    end = offset + max(layout.size, member.size or 0)
                known[type] = struct_layout(type, members, rule)
            return known[type]
    return MemoryLayout(type, 8, 8)  # A buffer reference.


def _aggregate(alignment: int, rule: str) -> int:
    return round_up(alignment, 16) if rule == "std140" else alignment


def workgroup_bytes(variables: Iterable[Type]) -> int:
    """The memory that shared variables of these types take, as WebGPU counts it."""
    return sum(round_up(layout_of(type, WIDENED).size, 16) for type in variables)


def extent(layout: MemoryLayout) -> int:
    """The bytes up to the end of the last member, without the padding that follows it."""
    if not layout.members:
        return layout.size
    return max(offset + member.size for offset, member in layout.members.values())
