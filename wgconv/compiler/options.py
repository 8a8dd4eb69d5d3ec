"""What the caller chooses for one translation of a parsed shader."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from wgconv.compiler.capabilities import Capabilities


@dataclass(frozen=True, slots=True)
class Options:
    constants: Mapping[str | int, object] = field(default_factory=dict)
    """By name or id. Of two that mean one constant, the later counts."""
    local_size: tuple[int, int, int] | None = None
    formats: Mapping[str, str] = field(default_factory=dict)
    precision: str = "fp32"
    capabilities: Capabilities = field(default_factory=lambda: Capabilities.preset("wgpu"))
    entry_point: str | None = None
    """The function to start at, where that is not main or the only one."""
    unroll: bool = True
    """Whether the text unrolls the marked loops that index a local array."""
    fold_defaults: bool = False
    """Leave no override: the text is for one pipeline, and nobody will read it."""
    partitioned: bool = False
    """Take the group offset and the size of the grid from a uniform."""
    writable: frozenset[tuple[int, ...]] = frozenset()
    """The sets and bindings to declare read_write, whatever the source says."""
    padding: frozenset[tuple[tuple[int, ...], int]] = frozenset()
    """Sets and bindings, with the bytes that are bound beyond the end of their data."""

    def extended(
        self,
        constants: Mapping[Any, Any] | None,
        local_size: Sequence[int] | None,
        formats: Mapping[str, str] | None,
    ) -> Options:
        """These options with a caller's further choices, checked."""
        added = _mapping("constants", constants)
        kept = {key: value for key, value in self.constants.items() if key not in added}
        for key, value in added.items():
            if value is None:
                raise TypeError(f"the constant {key} must be a number or a bool, not None")
        return replace(
            self,
            constants=kept | added,
            local_size=self.local_size if local_size is None else _local_size(local_size),
            formats={**self.formats, **_mapping("formats", formats)},
        )


def _mapping(name: str, given: Mapping[Any, Any] | None) -> dict[Any, Any]:
    if not isinstance(given, Mapping | None):
        raise TypeError(f"{name} must be a dict, not {type(given).__name__}")
    return dict(given or {})


def _local_size(given: Sequence[int]) -> tuple[int, int, int]:
    try:
        sizes = [operator.index(size) for size in given]
    except TypeError:
        raise TypeError(f"local_size must be one to three integers, not {given!r}") from None
    if not 1 <= len(sizes) <= 3 or not all(0 < size < 1 << 31 for size in sizes):
        raise ValueError(f"local_size must be one to three positive integers, not {given!r}")
    x, y, z = [*sizes, 1, 1][:3]
    return x, y, z
