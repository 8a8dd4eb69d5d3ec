"""What each picture format can hold, by Pillow's name for it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from PIL import Image

from wgconv.cli.pictures.frames import Size


@dataclass(frozen=True)
class PictureFormat:
    name: str
    alpha: bool = False
    profile: bool = False
    animation: bool = False
    pages: bool = False
    grey: bool = True
    palette: bool = False
    longest_side: int = 2**31 - 1
    options: Mapping[str, Any] = field(default_factory=dict)
    """For Pillow's encoder."""

    def check_size(self, size: Size) -> None:
        sizes = f"the result is {size[0]}x{size[1]}, and {self.name} holds"
        if max(size) > self.longest_side:
            raise ValueError(f"{sizes} at most {self.longest_side} pixels a side: use .png")
        if self.name == "ICNS" and size != (1024, 1024):
            raise ValueError(f"{sizes} 1024x1024: use .png")


_JPEG = {"quality": 95, "subsampling": 0}
_FORMATS = (
    PictureFormat(
        "PNG", alpha=True, profile=True, animation=True, palette=True, options={"compress_level": 3}
    ),
    PictureFormat("TIFF", alpha=True, profile=True, pages=True, palette=True),
    PictureFormat("JPEG", profile=True, longest_side=65500, options=_JPEG),
    PictureFormat("MPO", profile=True, longest_side=65500, options=_JPEG),
    PictureFormat(
        "WEBP",
        alpha=True,
        profile=True,
        animation=True,
        grey=False,
        longest_side=16383,
        options={"lossless": True, "exact": True},
    ),
    PictureFormat(
        "AVIF",
        alpha=True,
        profile=True,
        animation=True,
        grey=False,
        longest_side=32768,
        options={"quality": 95, "subsampling": "4:4:4"},
    ),
    PictureFormat("GIF", alpha=True, animation=True, grey=False, longest_side=65535),
    PictureFormat("PDF", pages=True, longest_side=65500, options={"quality": 95}),
    PictureFormat("ICO", alpha=True, grey=False, longest_side=256),
    PictureFormat("ICNS", alpha=True, grey=False),
    PictureFormat("DDS", alpha=True),
    PictureFormat("IM", alpha=True),
    PictureFormat("JPEG2000", alpha=True),
    PictureFormat("QOI", alpha=True, grey=False),
    PictureFormat("SGI", alpha=True, grey=False, longest_side=65535),
    PictureFormat("TGA", alpha=True, longest_side=65535),
    PictureFormat("PCX", longest_side=65535),
)

_NOT_RASTER = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}
"""Formats that Pillow recognises but hands to another program, or cannot decode at all."""


def format_for(path: Path) -> PictureFormat | None:
    """The format in which a picture of this name is written, if there is one."""
    name = Image.registered_extensions().get(path.suffix.lower())
    if name is None or name not in Image.SAVE:
        return None
    return next((known for known in _FORMATS if known.name == name), PictureFormat(name))


def is_picture_name(path: Path) -> bool:
    return Image.registered_extensions().get(path.suffix.lower()) in (*readable_formats(), "MPO")


@cache
def readable_formats() -> tuple[str, ...]:
    Image.init()
    return tuple(name for name in Image.ID if name not in _NOT_RASTER)
