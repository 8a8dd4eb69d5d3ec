"""The parameters of a shader, and which of a call's arguments goes to each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wgconv.compiler import Binding, Interface
from wgconv.runtime.kernels.blocks import Block, least_bytes
from wgconv.runtime.kernels.pipeline import Source
from wgconv.runtime.support.checks import unknown


@dataclass(frozen=True, eq=False)
class Parameter:
    """One binding of the GLSL, which may be several in the WGSL."""

    name: str
    source: Source
    bindings: tuple[Binding, ...]
    """Those that the shader uses."""
    written: bool
    block: Block | None
    """For a uniform block."""
    least_bytes: int
    """What a tensor must have."""
    bound_bytes: int
    """What WebGPU needs bound: padding too, and one element of an array of open length."""


class Signature:
    def __init__(self, interface: Interface, name: str) -> None:
        self._name = name
        by_source: dict[Source, list[Binding]] = {}
        self.push: Binding | None = None
        for binding in interface.bindings:
            if binding.source is not None:
                by_source.setdefault(binding.source, []).append(binding)
            elif binding.kind == "push":
                self.push = binding
        self._push_block = Block(self.push) if self.push else None
        self._all = [_parameter(source, by_source[source]) for source in sorted(by_source)]
        self.used = [parameter for parameter in self._all if parameter.bindings]
        self._by_name = {
            name: parameter
            for parameter in self._all
            for binding in by_source[parameter.source]
            for name in (*binding.source_names, binding.name)
        }

    def match(self, positional: Sequence[Any], named: Mapping[str, Any]) -> Sequence[Any]:
        """The argument of each parameter in `used`. Those for the others are optional."""
        if not named and len(positional) == len(self.used):
            return positional
        given: dict[Parameter, Any] = {}
        for name, value in named.items():
            if name not in self._by_name:
                names = [parameter.name for parameter in self._all]
                raise TypeError(f"{self._name}: {unknown('argument', name, names)}")
            if self._by_name[name] in given:
                raise TypeError(f"{self._name}: argument {name!r} is given twice")
            given[self._by_name[name]] = value
        rest = [parameter for parameter in self._all if parameter not in given]
        needed = [parameter for parameter in rest if parameter.bindings]
        if len(positional) > len(rest):
            raise self._miscount(len(positional) + len(named), "")
        given.update(
            zip(needed if len(positional) <= len(needed) else rest, positional, strict=False)
        )
        if missing := [repr(parameter.name) for parameter in needed if parameter not in given]:
            raise self._miscount(len(positional) + len(named), f": missing {', '.join(missing)}")
        return [given[parameter] for parameter in self.used]

    def _miscount(self, count: int, detail: str) -> TypeError:
        names = ", ".join(one.name + ("" if one.bindings else " (unused)") for one in self._all)
        return TypeError(
            f"{self._name} takes {len(self._all)} arguments ({names}), got {count}{detail}"
        )

    def pack_push(self, push: Any) -> bytes:
        """The push block's bytes; none if the shader never reads it."""
        if self.push is None or self._push_block is None:
            if push is not None and (not isinstance(push, Mapping) or push):
                raise ValueError(f"push: {self._name} has no push block, got {push!r}")
            return b""
        data = self._push_block.pack({} if push is None else push, "push", self.push.used)
        return data if self.push.used else b""

    def push_numbers(self, data: bytes) -> Sequence[float]:
        return self._push_block.numbers(data) if data and self._push_block else ()


def _parameter(source: Source, declared: Sequence[Binding]) -> Parameter:
    used = tuple(binding for binding in declared if binding.used)
    first = (used or declared)[0]
    return Parameter(
        name=(first.source_names or (first.name,))[0],
        source=source,
        bindings=used,
        written=any(one.access != "read" for one in used if one.kind.startswith("storage")),
        block=Block(first) if first.kind == "uniform" else None,
        least_bytes=max(map(least_bytes, used), default=0),
        bound_bytes=max((binding.min_size or 4 for binding in used), default=4),
    )
