"""Checks of layers' arguments. Each error names the argument, what was expected and what came."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from wgconv.execution.ports import numbers
from wgconv.ir import Array, Constant, Shape, Value

Ints = int | Sequence[int]

_LARGEST_FLOAT = float(np.finfo(np.float32).max)


def _number(name: str, given: Any, kind: type, expected: str) -> Any:
    """An array of no axes will do. A bool will not: `LeakyReLU(True)` means PyTorch's `inplace`."""
    number = given[()] if isinstance(given, np.ndarray) else given
    if not isinstance(number, kind) or isinstance(number, bool):
        raise TypeError(f"expected {expected} for {name}, got {given!r}")
    return number


def integer(name: str, given: Any, least: float = 1) -> int:
    given = _number(name, given, Integral, "an int")
    if int(given) < least:
        raise ValueError(f"expected {name} to be at least {least}, got {given}")
    if abs(int(given)) >= 2**31:
        raise ValueError(f"expected {name} to fit 32 bits, got {given}")
    return int(given)


def integers(name: str, given: Any, count: int, least: float = 1) -> tuple[int, ...]:
    """One int for each of `count` axes, or one for all."""
    items = several(name, given, count)
    return tuple(integer(name, item, least) for item in items)


def several(name: str, given: Any, count: int) -> Sequence[Any]:
    items = listed(given, count)
    if len(items) != count:
        raise ValueError(f"expected one number or {count} for {name}, got {given!r}")
    return items


def listed(given: Any, repeats: int = 1) -> Sequence[Any]:
    """The items of a sequence, or else one value so many times."""
    return list(given) if np.iterable(given) and not isinstance(given, str) else [given] * repeats


def pair(name: str, given: Any, least: int = 1) -> tuple[int, int]:
    height, width = integers(name, given, 2, least)
    return height, width


def real(name: str, given: Any, least: float = -math.inf) -> float:
    given = _number(name, given, Real, "a number")
    if not float(given) >= least:
        raise ValueError(f"expected {name} to be a number of at least {least}, got {given}")
    if _LARGEST_FLOAT < abs(float(given)) < math.inf:
        raise ValueError(f"expected {name} to fit float32, got {given}")
    return float(given)


def choice(name: str, given: Any, options: Collection[str]) -> str:
    if not isinstance(given, str) or given not in options:
        raise ValueError(f"expected one of {list(options)} for {name}, got {given!r}")
    return given


def flag(name: str, given: Any) -> bool:
    if not isinstance(given, bool | np.bool_):
        raise TypeError(f"expected True or False for {name}, got {given!r}")
    return bool(given)


def weights(name: str, given: Any) -> Array:
    """An array, or the values of a PyTorch parameter of any float type and on any device."""
    if hasattr(given, "detach"):
        given = given.detach().cpu().float()
    return numbers(given, name)


def parameter(name: str, given: Any, shape: Sequence[int | str]) -> Constant:
    """An array of a layer's own, as float32. In `shape`, a str stands for any size."""
    array = np.asarray(weights(name, given), np.float32)
    fits = (isinstance(a, str) or a == b for a, b in zip(shape, array.shape, strict=False))
    if array.ndim != len(shape) or not all(fits) or array.size == 0:
        shown = ", ".join(map(str, shape)) + "," * (len(shape) == 1)
        raise ValueError(f"expected {name} of shape ({shown}), got {array.shape}")
    return Constant.of(array)


def optional(name: str, given: Any, shape: Sequence[int | str]) -> Constant | None:
    return None if given is None else parameter(name, given, shape)


def picture(x: Value, channels: int | None = None) -> Shape:
    """The shape of an input that must be NCHW."""
    if len(x.shape) == 4 and channels in (None, x.shape[1]):
        return x.shape
    message = f"expected NCHW input of shape (N, {channels or 'C'}, H, W), got {x.shape}"
    if len(x.shape) == 4 and x.shape[3] == channels:
        message += "; it looks channels-last, so use transpose(0, 3, 1, 2)"
    raise ValueError(message)


def axis(name: str, given: int, x: Value) -> int:
    """An axis of the input, counted from the front."""
    rank = len(x.shape)
    if not -rank <= given < rank:
        raise ValueError(f"expected an input that has the axis {name}={given}, got shape {x.shape}")
    return given % rank
