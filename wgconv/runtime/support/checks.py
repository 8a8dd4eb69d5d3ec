"""Checks of plain arguments, with errors that name them."""

from __future__ import annotations

import difflib
import operator
from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from wgconv.errors import DeviceError

Array: TypeAlias = npt.NDArray[Any]
DType: TypeAlias = np.dtype[Any]

_STORED = (
    *("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
    *("float16", "float32", "float64"),
)
_DTYPES: dict[Any, DType] = {
    spelling: np.dtype(name) for name in _STORED for spelling in (name, np.dtype(name))
}


class UnsupportedOnDeviceError(DeviceError, ValueError):
    """The device is sound, but cannot do what an argument asks of it."""


def counts(value: Any, name: str) -> tuple[int, ...]:
    """An integer or a sequence of integers, none of them negative, as a tuple."""
    try:
        is_sequence = type(value) is tuple or np.iterable(value)
        result = tuple(map(operator.index, value if is_sequence else (value,)))
    except TypeError:
        raise TypeError(f"{name} must be integers, got {value!r}") from None
    if result and min(result) < 0:
        raise ValueError(f"{name} must not be negative, got {result}")
    return result


def unknown(what: str, name: object, known: Collection[str]) -> str:
    """The message for a name that is not among the known ones."""
    close = difflib.get_close_matches(str(name), known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return f"unknown {what} {name!r}.{hint} Expected one of: {', '.join(known) or 'none'}"


def stored_dtype(dtype: npt.DTypeLike, name: str = "dtype", narrow: bool = True) -> DType:
    """The type that holds `dtype` on a device. With `narrow`, 32 bits stand in for 64."""
    try:
        stored = _DTYPES[dtype]
    except (KeyError, TypeError):
        try:
            parsed = np.dtype(dtype)
        except TypeError:
            parsed = None
        if parsed is not None and parsed.names and parsed.itemsize and not parsed.hasobject:
            return parsed.newbyteorder("=")
        given = repr(dtype) if parsed is None else parsed.name
        if given not in _STORED:
            raise TypeError(f"{name}: expected one of {', '.join(_STORED)}, got {given}") from None
        stored = _DTYPES[given]
    return np.dtype(f"{stored.kind}4") if narrow and stored.itemsize == 8 else stored


def as_array(value: Any, name: str) -> Array:
    try:
        return np.asarray(memoryview(value) if isinstance(value, bytes) else value)
    except ValueError as error:
        raise ValueError(f"{name} is not an array of numbers: {error}") from None


def check_convertible(array: Array, dtype: DType, name: str) -> None:
    """Refuse a conversion that would do more to the values than round them."""
    if dtype.names:
        if array.dtype.newbyteorder("=") != dtype:
            raise TypeError(f"{name}: expected an array of {dtype}, got {array.dtype}")
        return
    if array.dtype.kind not in ("fiub" if dtype.kind == "f" else "iub"):
        raise TypeError(f"{name}: expected values that fit {dtype}, got {array.dtype}")
    if dtype.kind != "f" and array.size and not np.can_cast(array.dtype, dtype):
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        for extreme in (int(array.min()), int(array.max())):
            if not least <= extreme <= most:
                raise ValueError(f"{name}: {extreme} does not fit {dtype}")
