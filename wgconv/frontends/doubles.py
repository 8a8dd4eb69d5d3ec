"""The check that float32 is enough for a call of a model that is declared in float64.

A double that float32 does not hold lies between two floats. The call is made with the nearer of
each pair, and again with the farther. If the results differ, they depend on what was rounded away.
That finds overflow, underflow, cancellation, and inputs next to a pole or a step. Doubles between
the same two floats move together and cancel both times, so a third call rounds them apart.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from wgconv.errors import ModelError
from wgconv.execution.ports import Port, accept
from wgconv.ir import FLOAT, Array
from wgconv.ir.precision import largest_finite
from wgconv.text import printable

TOLERANCE = 1e-3
"""Of a result's largest value."""

_LEAST_NORMAL = np.finfo(FLOAT).tiny


def takes_doubles(port: Port) -> bool:
    return port.dtype == np.float64 and not port.on_host


class DoubleCall:
    """The inputs of one call, with the float64 arrays of its float64 ports as `nearer` floats."""

    def __init__(self, model: str, ports: Sequence[Port], arguments: Sequence[Any]) -> None:
        self._model, self._ports = model, ports
        self._given = list(map(accept, ports, arguments))
        self._doubles = [
            array
            for port, item in zip(ports, self._given, strict=True)
            for array in _items(item)
            if takes_doubles(port) and _is_double(array)
        ]
        # Found before the call, which may write its result over an input.
        self._expects_finite = bool(self._doubles) and _all_finite(self._given)
        self.nearer = self._rounded(_nearer)

    def other_roundings(self) -> Iterator[list[Any]]:
        """The inputs rounded in other ways, unless float32 holds them all."""
        if all(np.array_equal(_nearer(x), x, equal_nan=True) for x in self._doubles):
            return
        yield self._rounded(_farther)
        distinct = np.unique(np.concatenate(self._doubles, axis=None))
        if len(np.unique(_nearer(distinct))) < len(distinct):
            yield self._rounded(partial(_in_turns, distinct))

    def check(self, result: Any, others: Sequence[Any]) -> None:
        """Raises ModelError if `result` cannot be trusted, given those of `other_roundings`."""
        ours = _outputs(result)
        for other in others:
            if not all(map(_agree, _arrays(ours), _arrays(_outputs(other)))):
                self._refuse("the result depends on what float32 loses of these inputs")
        if self._expects_finite and not _all_finite(ours):
            self._refuse("the result has an infinity or a NaN that float64 might not give")

    def _rounded(self, rounding: Callable[[Array], Array]) -> list[Any]:
        def rounded(item: Any) -> Any:
            if isinstance(item, list):
                return list(map(rounded, item))
            return rounding(item) if _is_double(item) else item

        pairs = zip(self._ports, self._given, strict=True)
        return [rounded(item) if takes_doubles(port) else item for port, item in pairs]

    def _refuse(self, reason: str) -> None:
        raise ModelError(
            f"{printable(self._model)} is declared in float64 and runs in float32, and {reason}. "
            "To accept float32's result, give it float32 arrays"
        )


def _is_double(item: Any) -> bool:
    return isinstance(item, np.ndarray) and item.dtype.kind == "f" and item.itemsize > 4


def _items(item: Any) -> list[Any]:
    return item if isinstance(item, list) else [item]


def _outputs(result: Any) -> list[Any]:
    return list(result.values()) if isinstance(result, dict) else [result]


def _arrays(ports: Sequence[Any]) -> Iterator[Array]:
    return (np.asarray(item) for data in ports for item in _items(data))


def _all_finite(ports: Sequence[Any]) -> bool:
    return all(np.isfinite(array).all() for array in _arrays(ports))


def _nearer(x: Array) -> Array:
    with np.errstate(over="ignore", under="ignore"):
        return x.astype(FLOAT)


def _farther(x: Array) -> Array:
    """A device may take subnormal floats for zero, so their neighbour is the least normal one."""
    near = _nearer(x)
    with np.errstate(over="ignore", under="ignore"):
        far = np.nextafter(near, np.where(x > near, np.inf, -np.inf).astype(FLOAT))
    far = np.where(abs(x) < _LEAST_NORMAL, np.copysign(_LEAST_NORMAL, near), far)
    return np.where(x == near, near, far)


def _in_turns(distinct: Array, x: Array) -> Array:
    """Of the sorted doubles `distinct`, every second goes to its farther float."""
    return np.where(np.searchsorted(distinct, x) % 2, _farther(x), _nearer(x))


def _agree(ours: Array, other: Array) -> bool:
    if ours.shape != other.shape or ours.dtype.kind != "f":
        return np.array_equal(ours, other)
    tolerance = TOLERANCE * largest_finite(ours)
    return np.allclose(ours.astype(float), other, 0, tolerance, equal_nan=True)
