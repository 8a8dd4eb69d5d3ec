"""The interface of a lowered module."""

from __future__ import annotations

import math
from collections import Counter

from wgconv.compiler.capabilities import Capabilities
from wgconv.compiler.interface import Binding, BlockMember, Interface, Kind, SpecializationConstant
from wgconv.compiler.ir import formats, layout, tree, types
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.layout import MemoryLayout
from wgconv.compiler.ir.module import Module, Resource, Space, Variable
from wgconv.compiler.ir.types import Array, Field, ImageType, Matrix, Struct, Type
from wgconv.compiler.wgsl.spelling import shaped
from wgconv.compiler.wgsl.writer import Output
from wgconv.rounding import round_up

_DEFAULT_LIMITS = {
    "maxBindGroups": 4,
    "maxBindingsPerBindGroup": 1000,
    "maxStorageBuffersPerShaderStage": 8,
    "maxUniformBuffersPerShaderStage": 12,
    "maxSampledTexturesPerShaderStage": 16,
    "maxSamplersPerShaderStage": 16,
    "maxStorageTexturesPerShaderStage": 4,
    "maxUniformBufferBindingSize": 65536,
    "maxStorageBufferBindingSize": 134217728,
    "maxComputeWorkgroupStorageSize": 16384,
    "maxComputeInvocationsPerWorkgroup": 256,
    "maxComputeWorkgroupSizeX": 256,
    "maxComputeWorkgroupSizeY": 256,
    "maxComputeWorkgroupSizeZ": 64,
}


def describe(module: Module, output: Output) -> Interface:
    bindings = [
        _binding(variable, variable.resource, module, output)
        for variable in module.variables
        if variable.resource is not None and variable is not module.grid
    ]
    bindings.sort(key=lambda each: (each.source is None, each.source))
    grid = None
    if module.grid is not None and module.grid.resource is not None:
        grid = _binding(module.grid, module.grid.resource, module, output)
    shared = [variable for variable in module.variables if variable.space is Space.WORKGROUP]
    shared_bytes = layout.workgroup_bytes(variable.type for variable in shared)
    inputs = {variable.name for variable in module.used if variable.space is Space.INPUT}
    x, y, z = (_axis(size, output) for size in module.local_size)
    used = [binding for binding in bindings if binding.used]
    return Interface(
        workgroup_size=(x, y, z),
        constants=tuple(_constant(variable, output) for variable in module.constants),
        bindings=tuple(bindings),
        features=_features(used, output, module.capabilities),
        limits=_limits(used, module, shared_bytes),
        open_axes=module.open_axes,
        depends_on_local_size=bool(shared or inputs - {"gl_GlobalInvocationID"})
        or module.uses_local_size
        or "subgroups" in output.features
        or "workgroupBarrier" in output.predeclared,
        workgroup_bytes=shared_bytes,
        has_loops=any(function.body.traits & has.LOOP for function in module.functions),
        _grid=grid,
        _checks_own_bounds=module.checks_own_bounds,
    )


def _axis(size: tree.Expression, output: Output) -> int | str:
    while isinstance(size, tree.Construct):
        size = size.arguments[0]
    if isinstance(size, tree.Name) and size.traits & has.OVERRIDE:
        return output.names.use(size.variable)
    return int(size.value or 1)


def _constant(variable: Variable, output: Output) -> SpecializationConstant:
    assert variable.value is not None
    name = output.names.use(variable) if output.names.is_declared(variable) else variable.name
    overridable = variable.space is Space.OVERRIDE
    type_name = types.component(variable.type).code
    return SpecializationConstant(
        name, variable.id, type_name, variable.value, overridable, variable.name
    )


def _binding(variable: Variable, resource: Resource, module: Module, output: Output) -> Binding:
    image, block = resource.image or variable.type, resource.block
    kind: Kind = "sampler"
    if variable.space is Space.STORAGE:
        kind = "storage"
    elif variable.space is Space.UNIFORM:
        kind = "uniform" if resource.source or variable is module.grid else "push"
    elif isinstance(image, ImageType):
        kind = "storage-texture" if resource.format else "texture"
    sampler_type = "non-filtering" if resource.on_integers else "filtering"
    sampler_type = "comparison" if resource.compares else sampler_type
    sample_type = None
    if kind == "texture" and isinstance(image, ImageType):
        floats = "float" if resource.filtered else "unfilterable-float"
        floats = "depth" if image.shadow else floats
        sample_type = {"f": floats, "i": "sint", "u": "uint"}[image.scalar.kind]
    return Binding(
        output.names.use(variable),
        *resource.slot,
        kind,
        resource.access,
        resource.source,
        resource.names,
        used=variable in module.used,
        size=_size(variable, block) if block else None,
        min_size=_min_size(variable.type, resource.matrix_bytes) if block else None,
        members=_members(block) if block else (),
        dimension=image.dimension if isinstance(image, ImageType) else None,
        format=resource.format,
        formatless=resource.formatless,
        sample_type=sample_type,
        sampler_type=sampler_type if kind == "sampler" else None,
        multisampled=isinstance(image, ImageType) and image.multisampled,
        written=variable.written or (kind == "storage-texture" and resource.access != "read"),
        reads_length=kind == "storage" and resource.source in module.lengths_read,
    )


def _size(variable: Variable, block: MemoryLayout) -> int:
    """A buffer of this size can be bound, unless the block ends in an array of open length."""
    if any(types.is_open(member.type) for _, member in block.members.values()):
        return layout.extent(block)
    return max(layout.extent(block), _min_size(variable.type))


def _min_size(type: Type, matrix_bytes: int = 0) -> int:
    """WebGPU wants room for one element of an array of open length. It wants whole words of a
    storage buffer, and a driver may read less than a word of a uniform as zero.
    """
    found = layout.layout_of(type)
    offset, last = list(found.members.values())[-1] if found.members else (0, found)
    if types.is_open(last.type):
        return round_up(
            offset + round_up(max(matrix_bytes, 1), last.stride), max(found.alignment, 4)
        )
    return round_up(found.size, 4)


def _members(struct: MemoryLayout) -> tuple[BlockMember, ...]:
    fields = struct.type.fields if isinstance(struct.type, Struct) else {}
    return tuple(_member(fields[name], *placed) for name, placed in struct.members.items())


def _member(field: Field, offset: int, whole: MemoryLayout) -> BlockMember:
    levels = [whole]
    while levels[-1].element is not None:
        levels.append(levels[-1].element)
    *axes, leaf = levels
    matrix = next((i for i, axis in enumerate(axes) if isinstance(axis.type, Matrix)), None)
    steps = [axis.stride for axis in axes[matrix:]] if matrix is not None else []
    return BlockMember(
        field.name,
        _type_name(whole.type),
        offset,
        scalar=None if leaf.members else _type_name(leaf.type),
        shape=tuple(types.length_of(axis.type) for axis in axes),
        strides=tuple(axis.stride for axis in axes),
        members=_members(leaf),
        array_stride=whole.stride if isinstance(whole.type, Array) else None,
        matrix_stride=max(steps, default=None),
        row_major=bool(steps) and steps[0] < steps[1],
        default=field.default,
        location=field.location,
    )


def _type_name(type: Type) -> str:
    if isinstance(type, Array):
        length = "" if type.length is None else f", {type.length}"
        return f"array<{_type_name(type.element)}{length}>"
    scalar = types.scalar_of(type)
    if scalar is None:
        return type.name if isinstance(type, Struct) else "u64"  # A buffer reference.
    return shaped(type, scalar.code)


def _features(
    bindings: list[Binding], output: Output, capabilities: Capabilities
) -> tuple[str, ...]:
    features = list(output.features)
    for binding in bindings:
        if binding.kind != "storage-texture" or binding.format is None:
            continue
        both_ways = binding.access == "read_write" and not binding.format.startswith("r32")
        if capabilities.adapter_formats and (both_ways or binding.format not in formats.CORE):
            features.append("texture-adapter-specific-format-features")
        elif both_ways or binding.format not in formats.CORE:
            features.append("texture-formats-tier2" if both_ways else "texture-formats-tier1")
    return tuple(dict.fromkeys(features))


def _limits(bindings: list[Binding], module: Module, shared_bytes: int) -> dict[str, int]:
    kinds = Counter(binding.kind for binding in bindings)
    sizes = [int(size.value or 1) for size in module.local_size]
    x, y, z = (math.prod(sizes), 1, 1) if module.flattened else sizes

    def largest(*wanted: Kind) -> int:
        return max((each.min_size or 0 for each in bindings if each.kind in wanted), default=0)

    needed = {
        "maxBindGroups": max((each.group + 1 for each in bindings), default=0),
        "maxBindingsPerBindGroup": max((each.binding + 1 for each in bindings), default=0),
        "maxStorageBuffersPerShaderStage": kinds["storage"],
        "maxUniformBuffersPerShaderStage": kinds["uniform"] + kinds["push"],
        "maxSampledTexturesPerShaderStage": kinds["texture"],
        "maxSamplersPerShaderStage": kinds["sampler"],
        "maxStorageTexturesPerShaderStage": kinds["storage-texture"],
        "maxUniformBufferBindingSize": largest("uniform", "push"),
        "maxStorageBufferBindingSize": largest("storage"),
        "maxComputeWorkgroupStorageSize": shared_bytes,
        "maxComputeInvocationsPerWorkgroup": math.prod(sizes),
        "maxComputeWorkgroupSizeX": x,
        "maxComputeWorkgroupSizeY": y,
        "maxComputeWorkgroupSizeZ": z,
    }
    return {name: value for name, value in needed.items() if value > _DEFAULT_LIMITS[name]}
