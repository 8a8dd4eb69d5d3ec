"""From bytes to instructions."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wgconv.compiler.frontends.spirv import opcodes
from wgconv.compiler.frontends.spirv.detection import MAX_BYTES, has_magic
from wgconv.compiler.ir.positions import Position, Source, error

HEADER_WORDS = 5
_LATEST_MINOR_VERSION = 6


@dataclass(slots=True, eq=False)
class Instruction:
    op: str
    """Its name in `opcodes`, or "code N" if it has none there."""
    offset: int
    """In words, from the start of the module."""
    type: int
    """The id of its result's type, or 0."""
    result: int
    operands: Sequence[int]

    @property
    def ids(self) -> Sequence[int]:
        """The operands that are not literals."""
        opcode = opcodes.BY_NAME.get(self.op)
        if opcode is None:
            return ()
        return [*self.operands[: opcode.leading_ids], *self.operands[opcode.later_ids :]]


def decode(data: bytes, source: Source) -> Iterator[Instruction]:
    """The instructions of a module, each with as many operands as it needs."""
    words = _words(data, source)
    offset, end = HEADER_WORDS, len(words)
    while offset < end:
        count, number = divmod(words[offset], 1 << 16)
        following = offset + count
        if not count or following > end:
            cause = "the module is cut short" if count else "an instruction has a length of 0"
            raise error(Position(source, offset, None), cause)
        opcode = opcodes.BY_NUMBER.get(number)
        if opcode is None:
            yield Instruction(f"code {number}", offset, 0, 0, ())
        else:
            name, has_type, has_result, least, most, _, _ = opcode
            start = offset + 1 + has_type + has_result
            if not least <= following - start <= most:
                raise error(
                    Position(source, offset, None), f"Op{name} cannot be {count} words long"
                )
            type = words[offset + 1] if has_type else 0
            result = words[start - 1] if has_result else 0
            if has_result and not 0 < result < words[3]:
                cause = f"the id {result} is outside the module's bound of {words[3]}"
                raise error(Position(source, offset, None), cause)
            yield Instruction(name, offset, type, result, words[start:following])
        offset = following


def _words(data: bytes, source: Source) -> tuple[int, ...]:
    count = len(data) // 4
    offset, cause = 0, ""
    if not has_magic(data):
        cause = "this is not SPIR-V, which starts with the number 0x07230203"
    elif len(data) > MAX_BYTES:
        cause = f"the module is larger than the limit of {MAX_BYTES:,} bytes"
    elif len(data) % 4 or count < HEADER_WORDS:
        offset, cause = count, "the module is cut short"
    if cause:
        raise error(Position(source, offset, None), cause)
    words = struct.unpack(f"{'<' if data[0] == 3 else '>'}{count}I", data)
    major, minor = divmod(words[1] >> 8, 256)
    if major != 1 or minor > _LATEST_MINOR_VERSION:
        cause = f"wgconv reads SPIR-V 1.0 to 1.{_LATEST_MINOR_VERSION}, not {major}.{minor}"
        raise error(Position(source, 1, None), cause)
    return words


def string(words: Sequence[int]) -> str:
    """The text that some operands start with."""
    return struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0].decode(errors="replace")
