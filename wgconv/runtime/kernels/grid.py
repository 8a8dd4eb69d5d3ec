"""The grid of a call."""

from __future__ import annotations

from typing import Any

from wgconv.rounding import ceil_div
from wgconv.runtime.engines.commands import Triple
from wgconv.runtime.support.checks import counts


def triple(value: Any, name: str) -> Triple:
    """One to three counts, filled up with ones."""
    if type(value) is int and value >= 0:
        return value, 1, 1
    sides = counts(value, name)
    if not 1 <= len(sides) <= 3:
        raise ValueError(f"{name} must have one to three axes, got {sides}")
    x, y, z = (*sides, 1, 1)[:3]
    return x, y, z


def groups_for(extent: Triple, name: str, local_size: Triple) -> Triple:
    """The workgroups of a call that gave `extent` as its "groups" or its "threads"."""
    if name == "threads":
        x, y, z = map(ceil_div, extent, local_size)
    else:
        x, y, z = extent
    if (
        max(x * local_size[0], y * local_size[1], z * local_size[2]) > 2**32
        or max(x, y, z) == 2**32
    ):
        raise ValueError(f"{name} {extent} is beyond the 32 bits of gl_GlobalInvocationID")
    return x, y, z
