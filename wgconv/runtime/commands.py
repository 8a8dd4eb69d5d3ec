"""What a device can be told to do, as plain data that can be recorded again and again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

Handle: TypeAlias = Any
"""A pointer to an object of wgpu-native, which is released with the last reference to it."""


@dataclass(eq=False, slots=True)
class Compiled:
    """A compute pipeline."""

    handle: Handle
    recorded: bool = False


class Dispatch(NamedTuple):
    pipeline: Compiled
    bind_groups: tuple[tuple[int, Handle], ...]
    x: int
    y: int
    z: int
    offset: int | None = None
    """That of the one dynamic binding, which is in group 0."""


class Copy(NamedTuple):
    source: Handle
    source_offset: int
    target: Handle
    target_offset: int
    size: int


class CopyTexture(NamedTuple):
    source: Handle
    target: Handle
    z: int
    size: tuple[int, int, int]


class Timed(NamedTuple):
    """Dispatches, with the device's clock noted before each and after the last."""

    dispatches: Sequence[Dispatch]
    queries: Handle


Command: TypeAlias = Dispatch | Copy | CopyTexture | Timed


@dataclass(eq=False, slots=True)
class Recording:
    """A command buffer. It may be submitted once."""

    handle: Handle
    cold: bool
    """Whether a pipeline runs for the first time, which is when some drivers compile it."""
    submitted: bool = False


class Range(NamedTuple):
    """The bytes of a buffer that a binding shows."""

    buffer: Handle
    offset: int
    size: int


class View(NamedTuple):
    """What a texture or sampler binding shows."""

    field: str
    """Either textureView or sampler."""
    handle: Handle
