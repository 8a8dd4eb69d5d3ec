"""Commands and resources as plain data, which an engine can record again and again."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

Handle: TypeAlias = Any
"""A pointer to an object of an engine, which is released with the last reference to it."""
Triple: TypeAlias = tuple[int, int, int]


class BufferUsage(enum.IntFlag):
    """As in webgpu.h."""

    MAP_READ = 0x1
    MAP_WRITE = 0x2
    COPY_SRC = 0x4
    COPY_DST = 0x8
    UNIFORM = 0x40
    STORAGE = 0x80
    INDIRECT = 0x100
    QUERY_RESOLVE = 0x200


class TextureUsage(enum.IntFlag):
    """As in webgpu.h."""

    COPY_SRC = 0x1
    COPY_DST = 0x2
    TEXTURE_BINDING = 0x4
    STORAGE_BINDING = 0x8


MAP_READ, MAP_WRITE = 1, 2


@dataclass(eq=False, slots=True)
class ComputePipeline:
    """A compiled shader."""

    handle: Handle
    layouts: list[Handle]
    """The layout of each bind group."""
    recorded: bool = False


class TextureDescriptor(NamedTuple):
    """What a texture is made from."""

    dimension: str
    extent: Triple
    """Width, height, and depth or layers."""
    format: str
    levels: int
    usage: int


class Dispatch(NamedTuple):
    pipeline: ComputePipeline
    bind_groups: tuple[tuple[int, Handle], ...]
    x: int
    y: int
    z: int
    offset: int | None = None
    """That of the one dynamic binding, which is in group 0."""
    indirect: Handle = None
    """A buffer that holds the grid, in place of x, y and z."""


class Copy(NamedTuple):
    source: Handle
    source_offset: int
    target: Handle
    target_offset: int
    size: int


class TexelOrigin(NamedTuple):
    """Where in a texture a copy begins."""

    texture: Handle
    level: int
    origin: Triple = (0, 0, 0)


class TexelRows(NamedTuple):
    """How texels lie in a buffer."""

    buffer: Handle
    offset: int
    bytes_per_row: int
    rows_per_image: int


class CopyTexels(NamedTuple):
    """A copy of which at least one end is a texture."""

    source: TexelOrigin | TexelRows
    target: TexelOrigin | TexelRows
    extent: Triple


class TimedDispatches(NamedTuple):
    """Dispatches, with a timestamp before each and after the last, resolved into `target`."""

    dispatches: Sequence[Dispatch]
    queries: Handle
    target: Handle


Command: TypeAlias = Dispatch | Copy | CopyTexels | TimedDispatches


@dataclass(eq=False, slots=True)
class Recording:
    """Command buffers, which may be submitted once."""

    buffers: list[Handle]
    cold: bool
    """Whether a pipeline runs for the first time, which is when some drivers compile it."""
    submitted: bool = False


class BufferRange(NamedTuple):
    """The bytes of a buffer that a binding shows."""

    buffer: Handle
    offset: int
    size: int


class ImageResource(NamedTuple):
    """What a texture or sampler binding shows."""

    field: str
    """Either textureView or sampler."""
    handle: Handle


Resource: TypeAlias = BufferRange | ImageResource
