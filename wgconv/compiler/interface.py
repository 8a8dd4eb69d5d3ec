"""What a host must know to run a translated shader."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

VERSION = 1

Kind: TypeAlias = Literal["storage", "uniform", "push", "texture", "storage-texture", "sampler"]
Access: TypeAlias = Literal["read", "write", "read_write"]
Source: TypeAlias = tuple[int, ...]
"""A GLSL set and binding, and then the index of an array's element other than the first."""


@dataclass(frozen=True, slots=True)
class SpecializationConstant:
    """A specialization constant, or an axis of the local size that the source leaves open."""

    name: str
    """Its name in the WGSL."""
    id: int | None
    """None for an axis of the local size that has no id: its override goes by name."""
    type: str
    value: bool | int | float
    """The value that was given, or else the default."""
    overridable: bool
    """Whether it is an `override` in the WGSL."""
    source_name: str
    """Its name in the GLSL."""


@dataclass(frozen=True, slots=True)
class BlockMember:
    """Where a member of a block lies. `shape` and `strides` describe it as NumPy would."""

    name: str
    """Its name in the GLSL."""
    type: str
    """In WGSL's notation, extended to what only GLSL has: "vec3<f32>", "array<u8>", "bool"."""
    offset: int
    """Bytes from the start of the block, or of the struct that holds it."""
    scalar: str | None
    """f16, f32, f64, i8 to i64, u8 to u64, or bool (four bytes). None for a struct."""
    shape: tuple[int | None, ...]
    """Array lengths (None: as long as the buffer), then a matrix's columns, then components."""
    strides: tuple[int, ...]
    """Bytes from one element to the next, for each axis of `shape`."""
    members: tuple[BlockMember, ...] = ()
    """Those of the struct that it is, or is an array of."""
    array_stride: int | None = None
    matrix_stride: int | None = None
    row_major: bool = False
    default: Any = None
    """The value that a uniform outside a block declares: a number, or nested tuples of them."""
    location: int | None = None


@dataclass(frozen=True, slots=True)
class Binding:
    """One WGSL variable that the host binds."""

    name: str
    """Its name in the WGSL."""
    group: int
    binding: int
    kind: Kind
    access: Access
    source: Source | None
    """The GLSL set and binding, which aliases and split samplers share. None for the push block."""
    source_names: tuple[str, ...]
    """What the GLSL calls it: instance, block, and the members of a block with no instance name."""
    used: bool
    """Whether main reaches it. An automatic pipeline layout has only those that it does."""
    size: int | None = None
    """A buffer's bytes, up to its array of open length if it has one."""
    min_size: int | None = None
    """The fewest bytes that WebGPU lets the host bind."""
    members: tuple[BlockMember, ...] = ()
    dimension: str | None = None
    """A texture's view dimension: "1d", "2d", "2d-array", "3d", "cube" or "cube-array"."""
    format: str | None = None
    """A storage texture's format. A buffer that stands for an image has this and `dimension`."""
    formatless: bool = False
    """Whether the GLSL names no format, so that `formats` chooses it."""
    sample_type: str | None = None
    """A texture's: "float" if filtered, else "unfilterable-float", "sint", "uint" or "depth"."""
    sampler_type: str | None = None
    """A sampler's: "filtering", "comparison", or for an integer texture "non-filtering"."""
    multisampled: bool = False
    written: bool = False
    """Whether the shader may store to it, whatever access it declares."""
    reads_length: bool = False
    """Whether the shader calls `length()` on its array of open length."""


@dataclass(frozen=True, slots=True)
class Interface:
    """A shader's bindings, constants and workgroup size, and what it needs of a device."""

    workgroup_size: tuple[int | str, int | str, int | str]
    """For each axis a number, or the name of an override."""
    constants: tuple[SpecializationConstant, ...]
    bindings: tuple[Binding, ...]
    """In the order of their sources, then the push block."""
    features: tuple[str, ...]
    limits: Mapping[str, int]
    """Those above WebGPU's defaults, as `requiredLimits` spells them."""
    open_axes: tuple[bool, bool, bool]
    """The axes of the local size for which neither the source nor the caller gave a number."""
    depends_on_local_size: bool
    """Whether it uses shared memory, subgroups, or local or group ids, counts or sizes."""
    workgroup_bytes: int
    """Its shared memory, with overrides at their defaults."""
    has_loops: bool
    _grid: Binding | None = field(default=None, repr=False)
    """Only in a partitioned variant: a uniform of two uvec3, at bytes 0 and 16. They hold the
    first group of this part, and the group count of the whole grid."""
    _checks_own_bounds: bool = field(default=False, repr=False)
    """Whether the runtime may turn off the engine's bounds checks."""
    entry_point: str = "main"
    version: int = VERSION

    def to_dict(self) -> dict[str, Any]:
        """The content of the JSON."""
        return {
            "version": self.version,
            "entry_point": self.entry_point,
            "workgroup_size": list(self.workgroup_size),
            "constants": [_constant(constant) for constant in self.constants],
            "bindings": [_binding(binding) for binding in self.bindings],
            "features": list(self.features),
            "limits": dict(self.limits),
        }

    def to_json(self) -> str:
        """All that a host in another language needs."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)


def _constant(constant: SpecializationConstant) -> dict[str, Any]:
    keys = ("name", "id", "type", "value", "overridable", "source_name")
    return {key: _value(getattr(constant, key)) for key in keys}


def _value(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_value(part) for part in value]
    is_beyond_json = isinstance(value, float) and not math.isfinite(value)
    return json.dumps(value) if is_beyond_json else value


def _binding(binding: Binding) -> dict[str, Any]:
    keys = ("name", "group", "binding", "kind", "access", "used")
    result = {key: getattr(binding, key) for key in keys}
    source = binding.source
    result["source"] = source and dict(zip(("set", "binding", "element"), source, strict=False))
    result["source_names"] = list(binding.source_names)
    if binding.size is not None:
        result["size"] = binding.size
        result["min_size"] = binding.min_size
        result["members"] = [_member(member) for member in binding.members]
        if binding.dimension is not None:
            result["image"] = {"dimension": binding.dimension, "format": binding.format}
    elif binding.dimension is not None:
        result["dimension"] = binding.dimension
        result["format"] = binding.format
        result["sample_type"] = binding.sample_type
        result["multisampled"] = binding.multisampled
    else:
        result["sampler_type"] = binding.sampler_type
    return result


def _member(member: BlockMember) -> dict[str, Any]:
    result: dict[str, Any] = {"name": member.name, "type": member.type, "offset": member.offset}
    if member.array_stride is not None:
        result["array_stride"] = member.array_stride
    if member.matrix_stride is not None:
        result["matrix_stride"] = member.matrix_stride
        result["row_major"] = member.row_major
    if member.shape:
        result["shape"] = list(member.shape)
        result["strides"] = list(member.strides)
    if member.default is not None:
        result["default"] = _value(member.default)
    if member.location is not None:
        result["location"] = member.location
    if member.members:
        result["members"] = [_member(inner) for inner in member.members]
    return result
