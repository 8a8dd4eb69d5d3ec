"""Names for the output. Each thing keeps the name that it wishes for, unless that would clash.

Lowering moves code between scopes and calls functions that the source never named, so a name that
was harmless in GLSL may hide another in WGSL. That shows only when the hidden one is used: then
the one in the way is marked, and the writer starts again.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from wgconv.compiler.ir.types import Struct
from wgconv.compiler.wgsl.spelling import is_identifier


class Named(Protocol):
    @property
    def name(self) -> str: ...


class Names:
    def __init__(self, displaced: set[Named]) -> None:
        self.displaced = displaced
        """What must not have the name that it wishes for. It lasts from one attempt to the next."""
        self.clashed = False
        self._names: dict[Named, str] = {}
        self._scopes: list[dict[str, Named]] = [{}]
        self._visible: dict[str, list[Named]] = {}
        self._numbers: dict[str, int] = {}
        self._fields: dict[Struct, dict[str, str]] = {}

    @contextmanager
    def scope(self) -> Iterator[None]:
        self._scopes.append({})
        numbers, self._numbers = self._numbers, dict(self._numbers)
        yield
        self._numbers = numbers
        for name in self._scopes.pop():
            self._visible[name].pop()

    def declare(self, thing: Named, outermost: bool = False) -> str:
        name = wish = thing.name
        scope = self._scopes[0 if outermost else -1]
        unusable = not is_identifier(name) or thing in self.displaced
        if unusable or name in scope or (outermost and self._visible.get(name)):
            stem = wish.strip("_") if wish.strip("_")[:1].isalpha() else f"v{wish.strip('_')}"
            name = f"{stem}_" if unusable and name not in scope else wish
            while self._visible.get(name) or not is_identifier(name):
                self._numbers[stem] = self._numbers.get(stem, 1) + 1
                name = f"{stem}_{self._numbers[stem]}"
        scope[name] = thing
        self._visible.setdefault(name, []).append(thing)
        self._names[thing] = name
        return name

    def is_declared(self, thing: Named) -> bool:
        return thing in self._names

    def use(self, thing: Named) -> str:
        name = self._names[thing]
        visible = self._visible[name]
        if visible[-1] is not thing and visible[-1] != thing:
            self._displace(visible[visible.index(thing) + 1 :])
        return name

    def predeclared(self, name: str) -> str:
        """Use one of WGSL's own types, functions or enumerants."""
        if hiding := self._visible.get(name):
            self._displace(hiding)
        return name

    def field(self, struct: Struct, name: str) -> str:
        if struct not in self._fields:
            taken = set(struct.fields)
            self._fields[struct] = {}
            for wish in struct.fields:
                given = wish
                while not is_identifier(given) or (given != wish and given in taken):
                    given = f"m{given}" if given.startswith("_") else f"{given}_"
                taken.add(given)
                self._fields[struct][wish] = given
        return self._fields[struct][name]

    def _displace(self, things: list[Named]) -> None:
        self.displaced.update(things)
        self.clashed = True
