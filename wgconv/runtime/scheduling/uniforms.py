"""Device memory for push values and uniform blocks."""

from __future__ import annotations

from wgconv.rounding import round_up
from wgconv.runtime.engines.base import Engine
from wgconv.runtime.engines.commands import BufferRange, BufferUsage, Handle

_PAGE_BYTES = 1 << 16


class Uniforms:
    """Lays values one after another in pages.

    Nothing is overwritten, so every queued call keeps its own values. A full page lives for as
    long as something binds it.
    """

    def __init__(self, engine: Engine, alignment: int, max_buffer_size: int) -> None:
        self._engine = engine
        self._alignment = alignment
        self._page_bytes = min(_PAGE_BYTES, max_buffer_size) // alignment * alignment
        self._page: Handle = None
        self._uploaded = self._page_bytes
        self._waiting = bytearray()
        self._placed: dict[bytes, BufferRange] = {}

    def place(self, data: bytes) -> BufferRange:
        """Where the next submission, and all after it, will find `data`."""
        placed = self._placed.get(data)
        if placed is None:
            size = round_up(len(data), self._alignment)
            if self._uploaded + len(self._waiting) + size > self._page_bytes:
                self.upload()
                usage = BufferUsage.UNIFORM | BufferUsage.COPY_DST
                page = self._engine.create_buffer(max(size, self._page_bytes), usage)
                self._page, self._uploaded, self._placed = page, 0, {}
            placed = BufferRange(self._page, self._uploaded + len(self._waiting), len(data))
            self._waiting += data.ljust(size, b"\0")
            self._placed[data] = placed
        return placed

    def upload(self) -> None:
        if self._waiting:
            self._engine.write(self._page, self._uploaded, bytes(self._waiting))
            self._uploaded, self._waiting = self._uploaded + len(self._waiting), bytearray()
