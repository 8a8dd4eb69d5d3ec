"""The fields of a FlatBuffer's tables, by their numbers, from a file that may be damaged."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from flatbuffers import number_types
from flatbuffers.table import Table

from wgconv.ir import Array

Choice = TypeVar("Choice")


class DamagedFileError(ValueError):
    """A file's offsets or lengths cannot be right."""


@dataclass
class _Allowance:
    """The bytes that may yet be read. Offsets that all lead to one long vector exhaust it."""

    left: int

    def spend(self, count: int) -> None:
        self.left -= count
        if self.left < 0:
            raise DamagedFileError("it declares more data than it holds")


class Fields:
    """One table. A field that is absent has its default, and so have all of an absent table."""

    def __init__(self, table: Table | None, allowance: _Allowance) -> None:
        self._table, self._allowance = table, allowance

    @staticmethod
    def root(data: bytes) -> Fields:
        # Writers may store equal strings once, and a few vectors are read twice.
        allowance = _Allowance(4 * len(data))
        return Fields(Table(data, int.from_bytes(data[:4], "little")), allowance)

    def absent(self) -> Fields:
        """A table whose fields all have their defaults."""
        return Fields(None, self._allowance)

    def __bool__(self) -> bool:
        return self._table is not None

    def integer(self, field: int, default: int = 0) -> int:
        return int(self._scalar(field, number_types.Int32Flags, default))

    def byte(self, field: int, default: int = 0) -> int:
        return int(self._scalar(field, number_types.Uint8Flags, default))

    def flag(self, field: int, default: bool = False) -> bool:
        return bool(self.byte(field, default))

    def number(self, field: int, default: float = 0.0) -> float:
        return float(self._scalar(field, number_types.Float32Flags, default))

    def array(self, field: int, dtype: str) -> Array:
        """A view of the file's bytes."""
        with self._reading(field) as (table, offset):
            if not offset:
                return np.zeros(0, dtype)
            start, count = table.Vector(offset), table.VectorLen(offset)
            array = np.frombuffer(table.Bytes, f"<{dtype}", count, start)
        self._allowance.spend(array.nbytes)
        return array

    def integers(self, field: int, dtype: str = "i4") -> tuple[int, ...]:
        return tuple(self.array(field, dtype).tolist())

    def text(self, field: int) -> str:
        return self.array(field, "u1").tobytes().decode(errors="replace")

    def texts(self, field: int) -> list[str]:
        texts = []
        for place in self._places(field):
            with self._reading(field) as (table, _):
                data = table.String(place)
            self._allowance.spend(len(data))
            texts.append(data.decode(errors="replace"))
        return texts

    def table(self, field: int) -> Fields:
        with self._reading(field) as (table, offset):
            inner = Table(table.Bytes, table.Indirect(table.Pos + offset)) if offset else None
        return Fields(inner, self._allowance)

    def tables(self, field: int) -> list[Fields]:
        places = self._places(field)
        with self._reading(field) as (table, _):
            inner = [Table(table.Bytes, table.Indirect(place)) for place in places]
        return [Fields(each, self._allowance) for each in inner]

    def _places(self, field: int) -> range:
        """Where the offsets of a vector of strings or tables lie."""
        count = len(self.array(field, "u4"))
        with self._reading(field) as (table, offset):
            start = table.Vector(offset) if offset else 0
        return range(start, start + 4 * count, 4)

    def _scalar(self, field: int, flags: Any, default: float) -> Any:
        with self._reading(field) as (table, offset):
            return table.Get(flags, table.Pos + offset) if offset else default

    @contextmanager
    def _reading(self, field: int) -> Iterator[tuple[Table, int]]:
        """The table and the field's offset in it, which is 0 if it is absent."""
        try:
            yield self._table, self._table.Offset(4 + 2 * field) if self._table else 0
        except (struct.error, TypeError, ValueError):
            raise DamagedFileError("an offset or a length leads outside it") from None


def choose(code: int, what: str, choices: Mapping[int, Choice] | Sequence[Choice]) -> Choice:
    """What the value of an enumeration stands for."""
    table = choices if isinstance(choices, Mapping) else dict(enumerate(choices))
    if code not in table:
        raise ValueError(f"{what} {code} is not supported")
    return table[code]
