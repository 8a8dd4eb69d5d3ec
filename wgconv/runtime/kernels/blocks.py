"""Packing values into the bytes of a push or uniform block."""

from __future__ import annotations

import itertools
import math
import operator
import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from wgconv.compiler import Binding, BlockMember
from wgconv.rounding import round_up
from wgconv.runtime.support.checks import Array, DType, unknown

_CODES = {
    **{"f16": "e", "f32": "f", "f64": "d", "bool": "I"},
    **{"i8": "b", "i16": "h", "i32": "i", "i64": "q"},
    **{"u8": "B", "u16": "H", "u32": "I", "u64": "Q"},
}
_LONGEST_LIST_OF_COUNTS = 16
_LARGEST_STRUCT = 1024

RAW = bytes | bytearray | memoryview
"""What stands for the bytes of a block."""


class BlockPacker:
    """The layout of one block."""

    def __init__(self, binding: Binding) -> None:
        self._members = binding.members
        self._size = round_up(max(binding.min_size or 0, binding.size or 0, 1), 16)
        self._least = least_bytes(binding)
        self._struct = _as_struct(binding.members, self._size)
        self._names = [member.name for member in binding.members]
        self._plain = not any(member.shape or member.members for member in binding.members)

    def pack(self, values: Any, name: str, complete: bool = True) -> bytes:
        """`values` maps each member to its value, or is raw bytes. Errors call it `name`."""
        if self._struct is not None and type(values) is dict and len(values) == len(self._names):
            try:
                if self._plain:
                    return self._struct.pack(*map(values.__getitem__, self._names))
                return self._struct.pack(*_flattened(self._members, values))
            except (KeyError, TypeError, OverflowError, struct.error):
                pass  # The general way takes more forms, and will say what is wrong.
        if isinstance(values, RAW):
            return self._padded(bytes(values), name)
        data = bytearray(self._size)
        _pack_members(data, 0, self._members, values, name, complete)
        return bytes(data)

    def _padded(self, data: bytes, name: str) -> bytes:
        if not self._least <= len(data) <= self._size:
            wanted = " to ".join(map(str, sorted({self._least, self._size})))
            raise ValueError(f"{name}: expected {wanted} bytes, got {len(data)}")
        return data.ljust(self._size, b"\0")

    def numbers(self, data: bytes) -> Sequence[float]:
        """The values in packed data that may set the length of a loop; zeros for no data."""
        data = data or bytes(self._size)
        if self._struct is not None and self._plain:
            return self._struct.unpack(data)
        cells = (_cells(data, offset, member) for offset, member in _leaves(0, self._members))
        return [x for one in cells for x in one.ravel()[:_LONGEST_LIST_OF_COUNTS].tolist()]


def least_bytes(binding: Binding) -> int:
    """Where the last value of a block ends, without padding or an array of open length."""
    ends = [0]
    for offset, member in _leaves(0, binding.members):
        last = sum((n - 1) * step for n, step in zip(_shape(member), member.strides, strict=True))
        ends.append(offset + last + scalar_dtype(member).itemsize)
    return max(ends)


def has_wide_members(members: Sequence[BlockMember]) -> bool:
    return any(
        member.scalar in ("f64", "i64", "u64") or has_wide_members(member.members)
        for member in members
    )


def _as_struct(members: Sequence[BlockMember], size: int) -> struct.Struct | None:
    """The layout of a small block whose numbers lie in the order of its members, as most do."""
    if size > _LARGEST_STRUCT:
        return None
    layout, end = "<", 0
    for offset, scalar in _scalars(0, members):
        if offset < end or scalar == "bool":
            return None
        layout += f"{offset - end}x{_CODES[scalar]}"
        end = offset + struct.calcsize(f"<{_CODES[scalar]}")
    return struct.Struct(f"{layout}{size - end}x")


def _scalars(base: int, members: Sequence[BlockMember]) -> Iterator[tuple[int, str]]:
    """The offset and the type of each number."""
    for member in members:
        for index in itertools.product(*map(range, _shape(member))):
            offset = base + member.offset + sum(map(operator.mul, index, member.strides))
            if member.scalar is None:
                yield from _scalars(offset, member.members)
            else:
                yield offset, member.scalar


def _flattened(members: Sequence[BlockMember], values: Any) -> list[Any]:
    """The numbers in the order of `_scalars`. Raises TypeError unless each is in its own place."""
    if type(values) is not dict or len(values) != len(members):
        raise TypeError
    numbers = []
    for member in members:
        items = [values[member.name]]
        for length in member.shape:
            rows, items = items, []
            for row in rows:
                if type(row) not in (list, tuple) or len(row) != length:
                    raise TypeError
                items += row
        if member.scalar is None:
            items = [number for item in items for number in _flattened(member.members, item)]
        numbers += items
    return numbers


def _pack_members(
    data: bytearray,
    base: int,
    members: Sequence[BlockMember],
    values: Any,
    path: str,
    complete: bool,
) -> None:
    names = [member.name for member in members]
    if not isinstance(values, Mapping):
        raise TypeError(f"{path} must be a dict of {', '.join(names)}; got {type(values).__name__}")
    values = _by_name(members, values, path)
    missing = [name for name in names if name not in values]
    if missing and complete:
        raise ValueError(f"{path}: missing member {', '.join(map(repr, missing))}")
    for member in members:
        if member.name in values:
            where = f"{path}[{member.name!r}]"
            _pack(data, base + member.offset, member, 0, values[member.name], where)


def _by_name(
    members: Sequence[BlockMember], values: Mapping[Any, Any], path: str
) -> dict[str, Any]:
    """With names for locations, and with the defaults of uniforms that are left out."""
    names = [member.name for member in members]
    locations = {one.location: one.name for one in members if one.location is not None}
    result = {}
    for key, value in values.items():
        name = locations.get(key, key)
        if name not in names:
            raise ValueError(f"{path}: {unknown('member', key, names)}")
        if name in result:
            raise ValueError(f"{path}: member {name!r} is given twice")
        result[name] = value
    for member in members:
        if member.default is not None and member.name not in result:
            result[member.name] = _with_dicts(member.default, member, 0)
    return result


def _with_dicts(value: Any, member: BlockMember, axis: int) -> Any:
    """A default has a tuple for each struct."""
    if not member.members:
        return value
    if axis < len(member.shape):
        return [_with_dicts(item, member, axis + 1) for item in value]
    fields = zip(member.members, value, strict=True)
    return {field.name: _with_dicts(item, field, 0) for field, item in fields}


def _pack(data: bytearray, at: int, member: BlockMember, axis: int, value: Any, path: str) -> None:
    """Write a member, or what is left of it from one of its axes on."""
    if axis < len(member.shape):
        for index, item in enumerate(_items(value, _shape(member)[axis:], member, path)):
            where = at + index * member.strides[axis]
            _pack(data, where, member, axis + 1, item, f"{path}[{index}]")
    elif member.scalar is None:
        _pack_members(data, at, member.members, value, path, complete=True)
    else:
        _pack_number(data, at, member.scalar, value, path)


def _items(value: Any, shape: tuple[int, ...], member: BlockMember, path: str) -> Sequence[Any]:
    """The values along the first axis of `shape`. Those of a matrix may come in one flat row."""
    items = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(items, Sequence) or isinstance(items, str):
        raise TypeError(f"{path}: expected shape {shape} for {member.type}, got {value!r}")
    if len(items) == shape[0]:
        return items
    if len(items) != math.prod(shape):
        raise ValueError(
            f"{path}: expected shape {shape} for {member.type}, got {len(items)} values"
        )
    step = len(items) // shape[0]
    return [items[start : start + step] for start in range(0, len(items), step)]


def _pack_number(data: bytearray, at: int, scalar: str, value: Any, path: str) -> None:
    number = (
        value.item() if isinstance(value, np.generic | np.ndarray) and not value.ndim else value
    )
    if not isinstance(number, int | float if scalar[0] == "f" else int):
        raise TypeError(f"{path}: expected one value of type {scalar}, got {value!r}")
    try:
        if scalar == "bool" and number not in (0, 1):
            raise OverflowError
        struct.pack_into("<" + _CODES[scalar], data, at, number)
    except (struct.error, OverflowError):
        raise ValueError(f"{path}: {number} does not fit {scalar}") from None


def _leaves(base: int, members: Sequence[BlockMember]) -> Iterator[tuple[int, BlockMember]]:
    """The members of fixed size that are no structs. Of an array of structs, the last one's."""
    for member in members:
        if None in member.shape:
            continue
        offset = base + member.offset
        if member.members:
            last = sum((n - 1) * s for n, s in zip(_shape(member), member.strides, strict=True))
            yield from _leaves(offset + last, member.members)
        else:
            yield offset, member


def _cells(data: bytes, offset: int, member: BlockMember) -> Array:
    return np.ndarray(_shape(member), scalar_dtype(member), data, offset, member.strides)


def _shape(member: BlockMember) -> tuple[int, ...]:
    return tuple(length or 0 for length in member.shape)


def scalar_dtype(member: BlockMember) -> DType:
    return np.dtype(_CODES[member.scalar or ""])
