"""What operators have launched, so that one is lowered once for all operands that are alike.

A model's layers repeat their operators, and most of a decoder's never see the length of its cache.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple, cast

from wgconv.ir import Buffer, Op, Operand, Target
from wgconv.planning.schedule import Allocation, Launch


def launch_key(op: Op, target: Target, operands: Sequence[Operand]) -> Hashable:
    """All that an operator sees. Of buffers, that is only which operands share one."""
    buffers = [x.buffer for x in operands]
    seen = [
        (buffers.index(x.buffer), x.shape, x.layout, x.dtype, x.origin, x.view_strides, x.constant)
        for x in operands
    ]
    return op, target, *seen


class KnownLaunches(NamedTuple):
    """The launches of one operator, and the buffers of the operands that it was given."""

    buffers: Sequence[Buffer]
    launches: Sequence[Launch]

    def on(
        self,
        buffers: Sequence[Buffer],
        another: Callable[[Allocation], Allocation],
        layer: str,
        operator: str,
    ) -> Iterator[Launch]:
        """The same on other buffers, with `another` for each that it asked for itself."""
        own = cast(dict[Allocation, Allocation], dict(zip(self.buffers, buffers, strict=True)))
        for old in self.launches:
            allocations = [own.get(x) or own.setdefault(x, another(x)) for x in old.allocations]
            settings = old.groups, old.push, old.constants, old.defines, old.flops, old.repeats
            yield Launch(layer, operator, old.shader, (*allocations,), *settings)


class LaunchCache:
    """It keeps what was used in the lowering under way, or in the one before."""

    def __init__(self) -> None:
        self._current: dict[Hashable, KnownLaunches] = {}
        self._previous: dict[Hashable, KnownLaunches] = {}

    def age(self) -> None:
        self._previous, self._current = self._current, {}

    def get(self, key: Hashable) -> KnownLaunches | None:
        known = self._current.get(key)
        if known is None and (known := self._previous.get(key)):
            self.put(key, known)
        return known

    def put(self, key: Hashable, known: KnownLaunches) -> None:
        self._current[key] = known
