"""Colour with 16 bits a sample, of which Pillow by itself reads the upper 8 and writes none."""

from __future__ import annotations

import struct
import sys
import zlib
from collections.abc import Iterable
from typing import Any, BinaryIO

from PIL import ImageFile

from wgconv.ir.constants import Array

_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_LOW_BYTES = {
    f"{bands};16{order}": f"{bands};16{other}"
    for bands in ("RGB", "RGBA", "RGBX")
    for order, other in _OTHER_ORDER.items()
}
"""For each of Pillow's raw modes, the one that picks the other byte of each sample."""

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
"""By the number of channels."""

_PNG_FILTER_UP = b"\x02"


def has_low_bytes(image: ImageFile.ImageFile) -> bool:
    """Whether an image that is not loaded yet has bytes that loading it would drop."""
    modes = {_raw_mode(tile.args) for tile in image.tile}
    return bool(modes) and modes <= {*_LOW_BYTES, "LA;16B"}


def choose_low_bytes(image: ImageFile.ImageFile) -> list[int]:
    """Make the image load as those bytes. Returns which of its bands then belong to each band."""
    mode = _raw_mode(image.tile[0].args)
    # Grey with alpha loads as RGBA, and its four bytes can be had as they are.
    other, bands = ("RGBA", [1, 1, 1, 3]) if mode == "LA;16B" else (_LOW_BYTES[mode], [0, 1, 2, 3])
    image.tile = [
        tile._replace(args=(other, *tile.args[1:]) if isinstance(tile.args, tuple) else other)
        for tile in image.tile
    ]
    return bands[: len(image.mode)]


def _raw_mode(arguments: Any) -> str:
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def write_deep_png(
    file: BinaryIO, shape: tuple[int, int, int], strips: Iterable[Array], profile: bytes | None
) -> None:
    """Write a PNG of (height, width, channels) from strips of its rows, which are uint16."""

    def chunk(kind: bytes, data: bytes) -> None:
        body = kind + data
        file.write(struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body)))

    height, width, channels = shape
    file.write(_PNG_SIGNATURE)
    chunk(b"IHDR", struct.pack(">2I5B", width, height, 16, _PNG_COLOUR_TYPES[channels], 0, 0, 0))
    if profile:
        chunk(b"iCCP", b"ICC Profile\0\0" + zlib.compress(profile))
    stream = zlib.compressobj(3)
    above: Array | int = 0
    for strip in strips:
        lines = []
        for row in strip.astype(">u2", order="C").view("u1"):
            lines += [_PNG_FILTER_UP, (row - above).tobytes()]
            above = row
        chunk(b"IDAT", stream.compress(b"".join(lines)))
    chunk(b"IDAT", stream.flush())
    chunk(b"IEND", b"")
