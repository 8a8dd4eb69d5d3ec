"""Where the bytes of a block lie. SPIR-V gives every offset and stride, and names no rule."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

from wgconv.compiler.frontends.semantics.variables import MAX_BYTES
from wgconv.compiler.frontends.spirv.declarations import is_unsized
from wgconv.compiler.frontends.spirv.enumerants import Decoration
from wgconv.compiler.frontends.spirv.errors import InvalidInstruction, require
from wgconv.compiler.frontends.spirv.sections import Sections
from wgconv.compiler.ir import types
from wgconv.compiler.ir.layout import MemoryLayout, layout_of
from wgconv.compiler.ir.types import Array, Matrix, Struct, Type, Vector
from wgconv.rounding import round_up


def block_layout(sections: Sections, id: int, struct: Struct) -> MemoryLayout:
    """With its members in the order of their offsets."""
    layout = _layout(sections, id, struct, {}, 0)
    require(_end(layout) <= MAX_BYTES, f"{struct} takes more than {MAX_BYTES} bytes")
    return replace(layout, members=dict(_by_offset(layout.members)))


def _layout(
    sections: Sections, id: int, type: Type, member: Mapping[int, int], grain: int
) -> MemoryLayout:
    """`member` has the decorations of the member that it lies in. `grain` divides its offset."""
    if isinstance(type, Struct):
        return _struct(sections, id, type, grain)
    if isinstance(type, Array):
        stride = _number(sections.decorations(id), Decoration.ARRAY_STRIDE, "an array a stride")
        element_id = sections.globals[id].operands[0]
        element = _layout(sections, element_id, type.element, member, math.gcd(grain, stride))
        require(not is_unsized(type.element), "an array's elements need a length")
        return _repeated(type, element, stride)
    if isinstance(type, Matrix):
        stride = _number(member, Decoration.MATRIX_STRIDE, "a matrix a stride")
        grain = math.gcd(grain, stride)
        if Decoration.ROW_MAJOR not in member:
            return _repeated(type, _leaf(types.element_of(type), grain), stride)
        row = _leaf(types.vector(type.scalar, type.columns), grain)
        rows = _repeated(types.matrix(type.scalar, type.rows, type.columns), row, stride)
        part = layout_of(type.scalar)
        column = MemoryLayout(types.element_of(type), rows.size, part.size, part, stride)
        return MemoryLayout(type, rows.size, rows.alignment, column, part.size)
    return _leaf(type, grain)


def _leaf(type: Type, grain: int) -> MemoryLayout:
    require(not types.is_handle(type), f"a block cannot hold {type}")
    layout = layout_of(type)
    if isinstance(type, Vector) and grain % layout.alignment:
        layout = layout_of(type, "scalar")
    require(grain % layout.alignment == 0, f"a {type} does not lie at a multiple of its size")
    return layout


def _repeated(type: Type, element: MemoryLayout, stride: int) -> MemoryLayout:
    require(stride >= _end(element), f"the elements of {type} overlap")
    return MemoryLayout(
        type, stride * (types.length_of(type) or 0), element.alignment, element, stride
    )


def _struct(sections: Sections, id: int, struct: Struct, grain: int) -> MemoryLayout:
    members = {}
    for number, (part, field) in enumerate(
        zip(sections.globals[id].operands, struct.fields.values(), strict=True)
    ):
        decorations = sections.decorations((id, number))
        offset = _number(decorations, Decoration.OFFSET, "a member an offset")
        layout = _layout(sections, part, field.type, decorations, math.gcd(grain, offset))
        if not types.is_open(field.type):
            require(
                not is_unsized(field.type), "only a buffer's last member may have an open length"
            )
        members[field.name] = offset, layout
    for (before, (start, layout)), (after, (offset, _)) in pairwise(_by_offset(members)):
        if start + _end(layout) > offset or types.is_open(layout.type):
            raise InvalidInstruction(f"the members {before} and {after} overlap")
    alignment = max(layout.alignment for _, layout in members.values())
    end = max(offset + layout.size for offset, layout in members.values())
    return MemoryLayout(struct, round_up(end, alignment), alignment, members=members)


def _by_offset(
    members: dict[str, tuple[int, MemoryLayout]],
) -> list[tuple[str, tuple[int, MemoryLayout]]]:
    return sorted(members.items(), key=lambda member: member[1][0])


def _end(layout: MemoryLayout) -> int:
    """The bytes up to its last one, without any padding after that."""
    if layout.members:
        return max(offset + _end(member) for offset, member in layout.members.values())
    length = layout.element and types.length_of(layout.type)
    if layout.element is None or not length:
        return layout.size
    return layout.stride * (length - 1) + _end(layout.element)


def _number(decorations: Mapping[int, int], decoration: Decoration, need: str) -> int:
    require(decoration in decorations, f"a block must give {need}")
    return decorations[decoration]
