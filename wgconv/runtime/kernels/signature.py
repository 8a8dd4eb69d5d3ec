"""The parameters of a shader, and which of a call's arguments goes to each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wgconv.compiler import Binding, Interface
from wgconv.runtime.kernels.blocks import BlockPacker, has_wide_members, least_bytes
from wgconv.runtime.kernels.pipeline import Source
from wgconv.runtime.support.checks import unknown


@dataclass(frozen=True, eq=False)
class Parameter:
    """One binding of the GLSL, which may be several in the WGSL."""

    name: str
    source: Source
    declared: tuple[Binding, ...]
    bindings: tuple[Binding, ...]
    """Those that the shader uses."""
    written: bool
    """Whether it is bound for writing."""
    stores: bool
    """Whether the shader ever does write it."""
    block: BlockPacker | None
    """For a uniform block."""
    wide: bool
    """Whether it holds 64-bit values, so that an array for it is not narrowed."""
    least_bytes: int
    """What a tensor must have."""
    bound_bytes: int
    """What WebGPU needs bound: padding too, and one element of an array of open length."""


class Signature:
    """Matches arguments to parameters, by position or by name."""

    def __init__(self, interface: Interface, name: str) -> None:
        self._name = name
        self.push = next((one for one in interface.bindings if _is_push(one)), None)
        self._push_block = BlockPacker(self.push) if self.push else None
        self._groups = _parameters(interface)
        """Each is one parameter, or all of an array of bindings."""
        self._all = [parameter for group in self._groups for parameter in group]
        self.used = [parameter for parameter in self._all if parameter.bindings]
        self._by_name = {
            name: parameter
            for parameter in self._all
            for binding in parameter.declared
            for name in (*binding.source_names, binding.name)
        }
        self._arrays = {
            name.removesuffix("[0]"): group
            for group in self._groups
            for binding in group[0].declared
            for name in binding.source_names
            if name.endswith("[0]")
        }

    def named(self, name: str) -> Parameter:
        """The parameter of a name. For an array of bindings, its first."""
        if name in self._by_name:
            return self._by_name[name]
        if name in self._arrays:
            return self._arrays[name][0]
        names = [parameter.name for parameter in self._all]
        raise TypeError(f"{self._name}: {unknown('argument', name, names)}")

    def match(self, positional: Sequence[Any], named: Mapping[str, Any]) -> Sequence[Any]:
        """The argument of each parameter in `used`. Those for the others are optional."""
        if not named and not self._arrays and len(positional) == len(self.used):
            return positional
        given: dict[Parameter, Any] = {}
        for name, value in named.items():
            self._assign(given, self._arrays.get(name) or [self.named(name)], value)
        by_lists = self._arrays and any(isinstance(value, list | tuple) for value in positional)
        groups = self._groups if by_lists else [[parameter] for parameter in self._all]
        rest = [group for group in groups if group[0] not in given]
        needed = [group for group in rest if any(parameter.bindings for parameter in group)]
        if len(positional) > len(rest):
            raise self._miscount(len(positional) + len(named), "")
        takers = needed if len(positional) <= len(needed) else rest
        for group, value in zip(takers, positional, strict=False):
            self._assign(given, group, value)
        if missing := [repr(parameter.name) for parameter in self.used if parameter not in given]:
            raise self._miscount(len(positional) + len(named), f": missing {', '.join(missing)}")
        return [given[parameter] for parameter in self.used]

    def _assign(self, given: dict[Parameter, Any], group: list[Parameter], value: Any) -> None:
        is_list = isinstance(value, list | tuple) and group[0].name.endswith("[0]")
        values = value if is_list else [value]
        if value is None:
            values = [None] * len(group)
        if len(values) != len(group):
            raise TypeError(
                f"{self._name}: argument {group[0].name.removesuffix('[0]')!r} takes a list of "
                f"{len(group)}, got {len(values) if is_list else type(value).__name__}"
            )
        for parameter, one in zip(group, values, strict=True):
            if parameter in given:
                raise TypeError(f"{self._name}: argument {parameter.name!r} is given twice")
            given[parameter] = one

    def _miscount(self, count: int, detail: str) -> TypeError:
        names = ", ".join(one.name + ("" if one.bindings else " (unused)") for one in self._all)
        return TypeError(
            f"{self._name} takes {len(self._all)} arguments ({names}), got {count}{detail}"
        )

    def pack_push(self, push: Any) -> bytes:
        """The push block's bytes; none if the shader never reads it."""
        if self.push is None or self._push_block is None:
            if push is not None and (not isinstance(push, Mapping | bytes) or push):
                raise ValueError(f"push: {self._name} has no push block, got {push!r}")
            return b""
        data = self._push_block.pack({} if push is None else push, "push", self.push.used)
        return data if self.push.used else b""

    def push_numbers(self, data: bytes) -> Sequence[float]:
        return self._push_block.numbers(data) if data and self._push_block else ()


def _is_push(binding: Binding) -> bool:
    return binding.source is None and binding.kind == "push"


def _namespace(binding: Binding) -> str:
    """OpenGL numbers uniform blocks, storage blocks, samplers and images separately."""
    if binding.kind == "storage" and binding.dimension:  # A buffer that stands for an image.
        return "storage-texture"
    return "texture" if binding.kind == "sampler" else binding.kind


def _parameters(interface: Interface) -> list[list[Parameter]]:
    """By set and binding, and where those are equal in the order of the source."""
    found: dict[tuple[Source, str], dict[Source, list[Binding]]] = {}
    for binding in interface.bindings:
        if binding.source is not None:
            elements = found.setdefault((binding.source[:2], _namespace(binding)), {})
            elements.setdefault(binding.source, []).append(binding)
    return [
        [_parameter(source, found[key][source]) for source in sorted(found[key])]
        for key in sorted(found, key=lambda key: key[0])
    ]


def _parameter(source: Source, declared: Sequence[Binding]) -> Parameter:
    used = tuple(binding for binding in declared if binding.used)
    first = (used or declared)[0]
    return Parameter(
        name=(first.source_names or (first.name,))[0],
        source=source,
        declared=tuple(declared),
        bindings=used,
        written=any(one.access != "read" for one in used if one.kind.startswith("storage")),
        stores=any(binding.written for binding in used),
        block=BlockPacker(first) if first.kind == "uniform" else None,
        wide=any(has_wide_members(binding.members) for binding in used),
        least_bytes=max(map(least_bytes, used), default=0),
        bound_bytes=max((binding.min_size or 4 for binding in used), default=4),
    )
