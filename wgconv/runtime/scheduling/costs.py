"""Estimates of how long a dispatch keeps the device busy."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from wgconv.runtime.support.lifetimes import BoundedCache

# Operations a second that even a slow adapter of each kind reaches.
_SLOW_SPEEDS = {"discrete GPU": 400e9, "integrated GPU": 40e9, "other": 40e9, "CPU": 2e9}
_OPERATIONS_PER_THREAD = 40
_DISPATCH_SECONDS = 5e-6

_KNOWN_CALLS = 256
_MEASUREMENTS = 16
_NEGLIGIBLE_SECONDS = 1e-3


def estimate(kind: str, operations: float, threads: int) -> float:
    """Pessimistic seconds for work of a known amount that has never run."""
    return _DISPATCH_SECONDS + (operations + _OPERATIONS_PER_THREAD * threads) / _SLOW_SPEEDS[kind]


@dataclass(eq=False, slots=True)
class Cost:
    """The seconds that a piece of work is thought to take at most. Infinite where unknown."""

    seconds: float

    def measured(self, seconds: float) -> None:
        self.seconds = max(seconds, 1e-7)


@dataclass(eq=False, slots=True)
class _CallCost(Cost):
    groups: int
    magnitudes: Sequence[float]
    measurements: deque[_CallCost]

    def measured(self, seconds: float) -> None:
        Cost.measured(self, seconds)
        if self not in self.measurements:
            self.measurements.appendleft(self)

    def bound(self, groups: int, magnitudes: Sequence[float]) -> float:
        """The most that another call of the same kernel plausibly takes, going by this one.

        Any value may be the length of a loop, of two nested ones, or a loop's step.
        """
        changes = [0.0, *(new - old for new, old in zip(magnitudes, self.magnitudes, strict=True))]
        growth = max(2 * max(changes), sum(change for change in changes if change > 0))
        doublings = min(growth - min(changes), 500)
        return float(self.seconds * groups / self.groups * 2**doublings)


class History:
    """What the calls of one kernel have cost, and what that says of the next."""

    def __init__(self) -> None:
        self._known: BoundedCache[Cost] = BoundedCache(_KNOWN_CALLS)
        self._measurements: deque[_CallCost] = deque(maxlen=_MEASUREMENTS)

    def cost(
        self, key: Hashable, groups: int, values: Callable[[], Iterable[float]], ceiling: float
    ) -> Cost:
        """The cost of the call that `key` stands for, whose loops may depend on `values`."""
        known = self._known.get(key)
        if known is not None:
            return known
        magnitudes = [_magnitude(value) for value in values()]
        seconds = ceiling
        for measurement in self._measurements:
            if seconds < _NEGLIGIBLE_SECONDS:
                break
            seconds = min(seconds, measurement.bound(groups, magnitudes))
        return self._known.put(key, _CallCost(seconds, groups, magnitudes, self._measurements))


def _magnitude(value: float) -> float:
    """A signed logarithm, on which zero is far from one: a flag may turn a long loop on."""
    size = abs(value) if abs(value) < 1e38 else 1e38
    return math.copysign(math.log2(1 + 64 * size), value)
