"""Decides what keeps its type and what becomes a region, and retypes the variables to match."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import pairwise
from typing import TypeAlias

from wgconv.compiler.capabilities import FEATURES
from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.layout import MemoryLayout, extent, layout_of, workgroup_bytes
from wgconv.compiler.ir.module import Module, Space, Variable
from wgconv.compiler.ir.positions import Position, error
from wgconv.compiler.ir.types import (
    BOOL,
    DOUBLE,
    FLOAT,
    HALF,
    INT,
    INT64,
    UINT,
    UINT64,
    Array,
    Atomic,
    Field,
    Matrix,
    Scalar,
    Struct,
    Type,
    Vector,
)
from wgconv.compiler.passes.lowering.bindings import by_source
from wgconv.compiler.passes.lowering.buffers.region import Address, FlatMemory
from wgconv.rounding import ceil_div, round_up

Key: TypeAlias = tuple[Variable, str]
"""A variable with one of its block's members, or with "" for the whole."""

_PLAIN = (FLOAT, HALF, INT, UINT)
_PORTABLE_STORAGE_BUFFERS = 8
_PORTABLE_SHARED_BYTES = 16384


@dataclass
class _Usage:
    native: set[Type]
    """The scalars and vectors that keep their types in memory."""
    atomic: set[Key] = field(default_factory=set)
    """What atomic functions work on."""
    partial: set[Key] = field(default_factory=set)
    """What has stores of less than a word, which neighbours may share."""
    wide_atomic: dict[Key, Position] = field(default_factory=dict)
    """What 64-bit atomic functions work on, and where."""
    as_words: set[Key] = field(default_factory=set)
    """The arrays of cooperative matrices whose elements WGSL's loads and stores do not take."""

    def needs_region(self, key: Key) -> bool:
        return key in self.atomic or key in self.as_words


def plan(module: Module) -> dict[Key, Address]:
    """The address of everything that lies in a region."""
    usage = _find_usage(module)
    places: dict[Key, Address] = {}
    shared = [variable for variable in module.variables if variable.space is Space.WORKGROUP]
    crowded = workgroup_bytes(variable.type for variable in shared) > _PORTABLE_SHARED_BYTES
    blocks = {variable: variable.overlay for variable in shared if variable.overlay}
    if len(blocks) > 1:
        places |= _overlay(module, blocks, usage)
        shared = [variable for variable in shared if variable not in blocks]
    for variable in shared:
        # A word for each narrow integer is faster than sharing words, while there is room.
        narrow = any(types.component(leaf).is_narrow for leaf in types.leaves(variable.type))
        # naga spaces bools one byte apart, and NVIDIA's driver then lets them overlap.
        bools = variable.type is not BOOL and BOOL in types.leaves(variable.type)
        if usage.needs_region((variable, "")) or (crowded and narrow) or bools:
            places |= _plan_shared(variable, usage)
    # Views with types of their own are faster, so a pipeline keeps them while it has the room.
    storage = sum(variable.space is Space.STORAGE for variable in module.used)
    shares_views = not module.options.fold_defaults or storage > _PORTABLE_STORAGE_BUFFERS
    for group in by_source(module):
        for variable, resource in group:
            if variable.space is Space.STORAGE and resource.source in module.options.writable:
                resource.access = "read_write"
            # Atomics may be ordering it between workgroups, so no cache may hold it.
            uncached = resource.coherent and bool(usage.atomic)
            uncached |= resource.volatile and not module.capabilities.volatile_memory
            if uncached and variable.written:
                usage.atomic |= {(variable, name) for name in ("", *_block(variable).members)}
        buffers = [variable for variable, _ in group if variable.space is Space.STORAGE]
        if len(buffers) > 1 and (shares_views or any(variable.written for variable in buffers)):
            places |= _merge(module, buffers, usage)
            continue
        for variable, resource in group:
            if resource.block is not None:
                if len(buffers) > 1 and resource.source not in module.options.writable:
                    resource.access = "read"
                places |= _plan_block(variable, usage)
    return places


def _find_usage(module: Module) -> _Usage:
    usage = _Usage(_native_types(module), as_words=_matrices_in_words(module))
    if not any(v.written and v.space in (Space.STORAGE, Space.WORKGROUP) for v in module.used):
        return usage
    for function in module.functions:
        for node in walk.find(function.body, has.EFFECT):
            if isinstance(node, tree.Builtin) and node.name.startswith("atomic"):
                assert isinstance(node.arguments[0], tree.Reference)
                place = node.arguments[0].place
                usage.atomic |= _keys(place)
                if types.is_int64(place.type):
                    _require_wide_atomics(module, node.position)
                    usage.wide_atomic |= dict.fromkeys(_keys(place), node.position)
            elif isinstance(node, tree.Assign) and not _fills_words(node.target):
                usage.partial |= _keys(node.target)
    for array in module.binding_arrays:  # Its elements share a struct, so they must share a plan.
        for keys in (usage.atomic, usage.partial, usage.as_words):
            members = {member for variable, member in keys if variable in array.elements}
            keys |= {(element, member) for element in array.elements for member in members}
    return usage


def _matrices_in_words(module: Module) -> set[Key]:
    keys: set[Key] = set()
    for function in module.functions:
        for node in walk.find(function.body, has.COOPERATIVE):
            match node:
                case tree.Builtin(
                    _, "coopMatLoad" | "coopMatStore", [tree.Reference(_, array), *_]
                ):
                    element = types.element_of(array.type)
                    if types.component(element) not in _PLAIN or types.size_of(element) == 3:
                        keys |= _keys(array)
    return keys


def _native_types(module: Module) -> set[Type]:
    """A 64-bit member that is never used must not make the shader need such a type."""
    traits = reduce(operator.or_, (function.body.traits for function in module.functions))
    scalars = [each for each in _PLAIN if not (each is HALF and module.widens_halves)]
    if traits & has.DOUBLE:
        scalars.append(DOUBLE)
    if traits & has.INT64 and module.capabilities.int64:
        scalars += [INT64, UINT64]
    native: set[Type] = {types.vector(x, size) for x in scalars for size in (1, 2, 3, 4)}
    return native | {INT64, UINT64} if traits & has.INT64 else native  # A pair lies as a u64 does.


def _require_wide_atomics(module: Module, position: Position) -> None:
    if not module.capabilities.int64_atomics:
        needs = f'target="wgpu" and a device with {FEATURES["int64_atomics"]}'
        raise error(position, f"standard WGSL cannot express 64-bit atomics; they need {needs}")


def _keys(place: tree.Expression) -> set[Key]:
    member = ""
    while isinstance(place, (tree.Index, tree.Member, tree.Swizzle)):
        member = place.name if isinstance(place, tree.Member) else member
        place = place.base
    assert isinstance(place, tree.Name)
    return {(place.variable, ""), (place.variable, member)}


def _fills_words(place: tree.Expression) -> bool:
    if all(isinstance(leaf, Scalar) and leaf.bits >= 32 for leaf in types.leaves(place.type)):
        return True
    variable = walk.root(place)
    assert variable is not None
    block = variable.resource.block if variable.resource else variable.overlay
    return is_whole_words(layout_of(place.type)) and _aligns_vectors(block)


def is_whole_words(layout: MemoryLayout) -> bool:
    """Whether it is a vector of narrow components that starts and ends with a word."""
    packed = layout.element is not None and layout.stride == layout.element.size
    return (
        isinstance(layout.type, Vector) and packed and layout.size % 4 == layout.alignment % 4 == 0
    )


def _aligns_vectors(layout: MemoryLayout | None) -> bool:
    """Whether its vectors lie as std430 would have them: not so under scalar or row_major."""
    if layout is None:
        return True
    if isinstance(layout.type, Vector):
        natural = layout_of(layout.type)
        return (layout.alignment, layout.stride) == (natural.alignment, natural.stride)
    parts = {member for _, member in layout.members.values()}
    return all(_aligns_vectors(part) for part in (layout.element, *parts))


def _block(variable: Variable) -> MemoryLayout:
    assert variable.resource is not None and variable.resource.block is not None
    return variable.resource.block


def _whole(variable: Variable) -> MemoryLayout:
    """The layout of a variable's own type, which is that of a lone member."""
    block = _block(variable)
    return block if block.type is variable.type else next(iter(block.members.values()))[1]


def _is_open(layout: MemoryLayout) -> bool:
    parts = [layout, *(member for _, member in layout.members.values())]
    return any(types.is_open(part.type) for part in parts)


def _is_native(layout: MemoryLayout, uniform: bool, usage: _Usage) -> bool:
    """Whether WGSL would put everything inside it in the same place."""
    type, natural = layout.type, layout_of(layout.type)
    if isinstance(type, (Scalar, Vector)) and type not in usage.native:
        return False
    if layout.element is not None:
        spaced = not uniform or layout.stride % 16 == 0 or isinstance(type, Vector)
        return (
            spaced
            and layout.stride == natural.stride
            and _is_native(layout.element, uniform, usage)
        )
    if not layout.members:
        return isinstance(type, Scalar)
    offsets = [offset for offset, _ in layout.members.values()]
    if offsets != [offset for offset, _ in natural.members.values()]:
        return False
    placed = zip(layout.members.values(), [*offsets[1:], None], strict=True)
    return all(
        _is_native(member, uniform, usage) and _fits(member.type, offset, end, uniform)
        for (offset, member), end in placed
    )


def _fits(type: Type, offset: int, end: int | None, uniform: bool) -> bool:
    """Whether WGSL lets a member of this type start at an offset, with the next one at `end`."""
    natural = layout_of(type)
    alignment, size = natural.alignment, natural.size
    if uniform and isinstance(type, (Array, Struct, Matrix)):
        alignment, size = round_up(alignment, 16), round_up(size, 16)
    return offset % alignment == 0 and (end is None or offset + size <= end)


def _region(
    name: str, layouts: list[MemoryLayout], keys: Iterable[Key], usage: _Usage
) -> FlatMemory:
    """One region that can hold any of the layouts."""
    keys = set(keys)
    uniform = any(variable.space is Space.UNIFORM for variable, _ in keys)
    atomic = bool(keys & usage.atomic)
    leaves = {leaf for layout in layouts for leaf in types.leaves(layout.type)}
    allowed = (INT,) if atomic else (FLOAT, INT) if uniform else usage.native
    unit = next((x for x in allowed if isinstance(x, Scalar) and leaves == {x}), UINT)
    if keys & usage.as_words:
        unit = UINT
    for key in keys & usage.wide_atomic.keys():
        if not leaves <= {INT64, UINT64}:
            cause = "WGSL cannot express a 64-bit atomic in a struct or a binding with other types"
            raise error(usage.wide_atomic[key], cause)
        unit = INT64 if leaves == {INT64} else UINT64
    atomic = atomic or (unit is not HALF and bool(keys & usage.partial))
    cell: Type = Atomic(unit) if atomic else unit
    count = ceil_div(max(extent(layout) for layout in layouts) * 8, unit.bits)
    type: Type = Array(cell, count)
    if any(_is_open(layout) for layout in layouts):
        type = Array(cell, None)
    elif uniform:
        type = (
            types.vector(unit, count)
            if count <= 4
            else Array(types.vector(unit, 4), ceil_div(count, 4))
        )
    elif count == 1 and not isinstance(layouts[0].type, Array):
        type = cell
    return FlatMemory(name, unit, atomic, type)


def _occupy(variable: Variable, region: FlatMemory) -> None:
    variable.type = region.type
    region.place = build.name(variable)


def _plan_shared(variable: Variable, usage: _Usage) -> dict[Key, Address]:
    layout = layout_of(variable.type)
    region = _region(variable.name, [layout], [(variable, "")], usage)
    if variable.length is not None and layout.stride != region.unit_size:
        unit = region.unit_size
        size = build.binary("*", build.convert(variable.length, UINT), layout.stride)
        variable.length = build.binary("/", build.binary("+", size, unit - 1), unit)
    _occupy(variable, region)
    return {(variable, ""): Address(region, layout)}


def _merge(module: Module, buffers: list[Variable], usage: _Usage) -> dict[Key, Address]:
    """One variable for all declarations of a binding, as WebGPU demands if any is written."""
    first = buffers[0]
    assert first.resource is not None
    is_written = any(variable.written for variable in buffers)
    is_written |= first.resource.source in module.options.writable
    first.resource.access = "read_write" if is_written else "read"
    for other in buffers[1:]:
        assert other.resource is not None
        first.resource.names = tuple(dict.fromkeys(first.resource.names + other.resource.names))
        first.resource.coherent |= other.resource.coherent
        first.resource.volatile |= other.resource.volatile
    return _overlay(module, {variable: _whole(variable) for variable in buffers}, usage)


def _overlay(
    module: Module, views: dict[Variable, MemoryLayout], usage: _Usage
) -> dict[Key, Address]:
    """The first of several views of the same memory becomes a region for them all."""
    first, *others = views
    region = _region(first.name, list(views.values()), [(each, "") for each in views], usage)
    for other in others:
        module.items.remove(other)
    first.written = any(variable.written for variable in views)
    _occupy(first, region)
    return {(variable, ""): Address(region, layout) for variable, layout in views.items()}


def _plan_block(variable: Variable, usage: _Usage) -> dict[Key, Address]:
    layout, uniform = _whole(variable), variable.space is Space.UNIFORM
    if layout is _block(variable):
        places = _plan_members(variable, layout, usage)
        if places is not None:
            return places
    elif _is_native(layout, uniform, usage) and not usage.needs_region((variable, "")):
        return {}
    region = _region(variable.name, [layout], [(variable, "")], usage)
    _occupy(variable, region)
    return {(variable, ""): Address(region, layout)}


def _plan_members(
    variable: Variable, block: MemoryLayout, usage: _Usage
) -> dict[Key, Address] | None:
    """Keep the block a struct, if each member can stand by itself at its offset."""
    struct, uniform = block.type, variable.space is Space.UNIFORM
    assert isinstance(struct, Struct)
    fields: dict[str, Field] = {}
    regions: dict[str, FlatMemory] = {}
    offsets = [offset for offset, _ in block.members.values()]
    if offsets[0]:
        if offsets[0] < 4 or "padding" in struct.fields:
            return None
        fields["padding"] = Field("padding", UINT)
    ends = [*offsets[1:], None]
    for (name, (offset, layout)), end in zip(block.members.items(), ends, strict=True):
        type = layout.type
        native = _is_native(layout, uniform, usage) and _fits(type, offset, end, uniform)
        if not native or usage.needs_region((variable, name)):
            regions[name] = _region(name, [layout], [(variable, name)], usage)
            type = regions[name].type
            if not _fits(type, offset, end, uniform):
                return None
        fields[name] = replace(struct.fields[name], type=type)
    _space_out(fields, dict(zip(block.members, offsets, strict=True)))
    struct.fields = fields
    for name, region in regions.items():
        region.place = build.member(build.name(variable), name)
    return {(variable, name): Address(regions[name], block.members[name][1]) for name in regions}


def _space_out(fields: dict[str, Field], offsets: dict[str, int]) -> None:
    """Give a size to each field after which WGSL would start the next one too early."""
    for first, second in pairwise(list(fields.values())):
        start, wanted = offsets.get(first.name, 0), offsets[second.name]
        end = start + layout_of(first.type).size
        if round_up(end, layout_of(second.type).alignment) != wanted:
            fields[first.name] = replace(first, size=wanted - start)
