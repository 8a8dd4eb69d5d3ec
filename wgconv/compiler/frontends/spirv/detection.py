"""Finds SPIR-V: as a binary, or as an array of numbers in a C or C++ source."""

from __future__ import annotations

import re
import struct

from wgconv.errors import TranslationError
from wgconv.text import printable

MAX_BYTES = 8_000_000
"""In a module."""
MAX_TEXT = 8 * MAX_BYTES
"""Characters in a source that holds arrays."""

_MAGIC = 0x07230203
_MAGIC_BYTES = (_MAGIC.to_bytes(4, "little"), _MAGIC.to_bytes(4, "big"))

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_NUMBER = re.compile(r"\s*(0[xX][0-9a-fA-F]{1,16}|0|[1-9][0-9]{0,9})[uUlL]{0,3}\s*")
# The magic number as a word or as bytes, with a version 1.x after it.
_HEADER = re.compile(
    r"(?:0x0?7230203|119734787)[ul]*\s*,\s*(?:0x0*10[0-9]00|6[5-7]\d\d\d)[ul]*\s*,"
    r"|(?:0x0?)?3\s*,\s*(?:0x0?)?2\s*,\s*(?:0x23|35)\s*,\s*(?:0x0?)?7\s*,\s*(?:0x0?)?0\s*,",
    re.IGNORECASE,
)
_HINT = re.compile(r"7230203|119734787|23\s*,\s*0[xX]0?7|35\s*,\s*7")
_DECLARATOR = re.compile(r"(\w+)\s*(?:\[[^\[\]]*\]\s*)?(?:=\s*)?\{[\s{]*\Z")


def has_magic(data: bytes) -> bool:
    """Whether it starts with the magic number, in either byte order."""
    return data[:4] in _MAGIC_BYTES


def is_spirv(data: bytes | str) -> bool:
    """Whether it is a binary, a source with a module in an array, or only the array's numbers."""
    if isinstance(data, bytes) and has_magic(data):
        return True
    text = _text(data)
    return bool(_HINT.search(text) and _array_starts(_COMMENT.sub(" ", text)))


def _text(data: bytes | str) -> str:
    return data if isinstance(data, str) else data.decode("utf-8-sig", errors="replace")


def unwrap(data: bytes | str, file: str, wanted: str | None) -> tuple[bytes, str | None]:
    """The binary, and the entry point that is still wanted if `wanted` does not name an array."""
    if isinstance(data, bytes) and (has_magic(data) or not is_spirv(data)):
        return data, wanted
    text = _text(data)
    if len(text) > MAX_TEXT:
        raise _error(file, f"the source is longer than the limit of {MAX_TEXT:,} characters")
    text = _COMMENT.sub(" ", text)
    arrays = _array_starts(text)
    if not arrays:
        raise _error(file, "it holds no array of SPIR-V")
    named = [start for name, start in arrays if name == wanted]
    if not named and len(arrays) > 1:
        names = ", ".join(name for name, _ in arrays[:8]) + (", ..." if len(arrays) > 8 else "")
        cause = f"it holds {len(arrays)} modules; give an array's name as the entry point: {names}"
        raise _error(file, cause)
    start = named[0] if named else arrays[0][1]
    end = text.find("}", start)
    items = text[start : end if end >= 0 else None].strip().removesuffix(",")
    if items.count(",") >= MAX_BYTES:
        raise _error(file, f"the module is larger than the limit of {MAX_BYTES:,} bytes")
    return _packed(items.split(","), file), None if named else wanted


def _array_starts(text: str) -> list[tuple[str, int]]:
    """The name of each array, and where its numbers start."""
    found = []
    for header in _HEADER.finditer(text):
        start = header.start()
        before = text[max(0, start - 300) : start]
        if declarator := _DECLARATOR.search(before):
            found.append((declarator[1], start))
        elif not found and text[:start].strip() in ("", "{"):
            found.append(("", start))
    return found


def _packed(items: list[str], file: str) -> bytes:
    numbers: list[int] = []
    size = 1 if int(items[0].strip().rstrip("uUlL"), 0) != _MAGIC else 4
    for item in items:
        number = _NUMBER.fullmatch(item)
        if number is None or int(number[1], 0) >> 8 * size:
            cause = f"{item.strip()[:40]!r} is not a number of {8 * size} bits"
            raise _error(file, f"word {len(numbers) * size // 4}: {cause}")
        numbers.append(int(number[1], 0))
    return struct.pack(f"<{len(numbers)}{'I' if size == 4 else 'B'}", *numbers)


def _error(file: str, cause: str) -> TranslationError:
    return TranslationError(printable(f"{file}: {cause}"), file)
