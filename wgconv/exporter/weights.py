"""The weights of all shapes and variants, packed into files with each array stored once."""

from __future__ import annotations

import hashlib
from typing import Any, NamedTuple

import numpy as np

from wgconv.execution.plan import stored_array
from wgconv.exporter.folder import ExportFolder
from wgconv.ir import Constant
from wgconv.planning.schedule import StoredConstant
from wgconv.rounding import round_up

# Browsers cache files of this size, and static hosts take them.
_FILE_BYTES = 16 << 20
_OFFSET_ALIGNMENT = 256


class WeightRange(NamedTuple):
    buffer: str
    offset: int
    size: int


def unshaped(stored: StoredConstant) -> StoredConstant:
    """The constant that this one is a reshape of, whose elements lie in the same order."""
    constant = stored.constant
    while constant.make is np.reshape and isinstance(constant.arguments[0], Constant):
        constant = constant.arguments[0]
    return StoredConstant(constant, stored.dtype)


class WeightPacker:
    """Fills buffers of one file each. An array that is larger has a buffer of several files."""

    def __init__(self, folder: ExportFolder) -> None:
        self._folder = folder
        self._files: list[dict[str, Any]] = []
        self._data = bytearray()
        self._by_recipe: dict[StoredConstant, WeightRange] = {}
        self._by_content: dict[bytes, WeightRange] = {}

    def __contains__(self, stored: object) -> bool:
        return isinstance(stored, StoredConstant) and unshaped(stored) in self._by_recipe

    def place(self, stored: StoredConstant) -> WeightRange:
        stored = unshaped(stored)
        if stored not in self._by_recipe:
            data = stored_array(stored).tobytes()
            digest = hashlib.sha256(data).digest()
            if digest not in self._by_content:
                self._by_content[digest] = self._append(data)
            self._by_recipe[stored] = self._by_content[digest]
        return self._by_recipe[stored]

    def finish(self) -> list[dict[str, Any]]:
        """The manifest's list of files."""
        self._write_buffer()
        return self._files

    @property
    def _buffer(self) -> str:
        return f"weights{len(self._files)}"

    def _append(self, data: bytes) -> WeightRange:
        size = round_up(len(data), 16) or 16
        if len(self._data) + size > _FILE_BYTES:
            self._write_buffer()
        placed = WeightRange(self._buffer, len(self._data), size)
        self._data += data.ljust(round_up(size, _OFFSET_ALIGNMENT), b"\0")
        return placed

    def _write_buffer(self) -> None:
        buffer, data, self._data = self._buffer, memoryview(self._data), bytearray()
        for offset in range(0, len(data), _FILE_BYTES):
            file = self._folder.add("weights", ".bin", data[offset : offset + _FILE_BYTES])
            self._files.append({**file, "buffer": buffer, "offset": offset})
