"""Pictures as the inputs and outputs of a model."""

from __future__ import annotations

import struct
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from wgconv.cli.deep_colour import choose_low_bytes, has_low_bytes, write_deep_png
from wgconv.cli.terminal import note
from wgconv.ir.constants import Array

_WHITE_IN_DEEP_MODES = {"I;16": 65535, "I;16B": 65535, "I;16L": 65535, "I": 65535, "F": 1}
"""Grey modes of over 8 bits, which Pillow's conversions clip instead of scaling."""

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_FORMATS_WITH_ALPHA = {"PNG", "WEBP", "TIFF", "TGA", "AVIF", "JPEG2000", "QOI"}
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "PNG": {"compress_level": 3},
    "WEBP": {"lossless": True},
}
_NOT_RASTER = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}
"""Formats that Pillow recognises but hands to another program, or cannot decode at all."""

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""By EXIF orientation."""

_DAMAGE = (SyntaxError, EOFError, RuntimeError, LookupError, struct.error)
"""What Pillow's decoders raise for a bad file, besides OSError and ValueError."""

_STRIP_ROWS = 64


@dataclass(frozen=True)
class Picture:
    planes: Array
    """Grey, RGB or RGBA as (channels, height, width), from 0 to 1."""

    alpha: Image.Image | None = None
    """Transparency of 8 or 16 bits that goes round the model. It need not have the planes' size."""

    colour_profile: bytes | None = None
    deep: bool = False
    """Whether the samples have more than 8 bits."""

    def with_planes(self, planes: Array) -> Picture:
        """The picture that a model made of this one. Four planes bring their own transparency."""
        return replace(self, planes=planes, alpha=None if len(planes) == 4 else self.alpha)

    def resized(self, size: tuple[int, int]) -> Picture:
        """The picture at another (width, height)."""
        if size == self.planes.shape[:0:-1]:
            return self
        planes = [Image.fromarray(p).resize(size, Image.Resampling.BILINEAR) for p in self.planes]
        return replace(self, planes=np.stack([np.asarray(plane) for plane in planes]))


def read_picture(path: Path, channels: int) -> Picture:
    """The picture upright, with 1, 3 or 4 channels."""
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about metadata, and size.
            image, levels, white = _read_levels(path)
    except UnidentifiedImageError:
        raise ValueError("it is neither a picture nor a .npy file") from None
    except (*_DAMAGE, Image.DecompressionBombError) as error:
        raise ValueError(f"the picture cannot be read: {error}") from None

    colours, opacity = levels[:3], levels[3] if len(levels) == 4 else None
    if opacity is None and "transparency" in image.info:
        is_key = (colours.transpose(1, 2, 0) == image.info["transparency"]).all(axis=2)
        opacity = np.where(is_key, 0, white).astype(np.uint16)
    if opacity is not None and (opacity == white).all():
        opacity = None

    planes = colours.astype(np.float32, order="C")
    planes /= white
    if channels == 1 and len(planes) == 3:
        planes = np.tensordot(_LUMA, planes, 1)[None]
    planes = np.broadcast_to(planes, (min(channels, 3), *planes.shape[1:]))
    if channels == 4:
        fourth = np.ones_like(planes[0]) if opacity is None else opacity / np.float32(white)
        planes = np.concatenate([planes, fourth[None]])
    alpha = None if opacity is None else Image.fromarray(opacity)
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
    return Picture(planes, alpha, profile, deep=white != 255)


def _read_levels(path: Path) -> tuple[Image.Image, Array, int]:
    """The upright image, its grey, RGB or RGBA as (channels, height, width), and their white."""
    with Image.open(path, formats=_readable_formats()) as stored:
        deep_colour = has_low_bytes(stored)
        image = _upright(stored)
    if image.mode in _WHITE_IN_DEEP_MODES:
        return image, np.asarray(image)[None], _WHITE_IN_DEEP_MODES[image.mode]
    if not deep_colour:
        colours = image.convert("RGBA" if image.has_transparency_data else "RGB")
        return image, np.asarray(colours).transpose(2, 0, 1), 255
    with Image.open(path, formats=_readable_formats()) as stored:
        bands = choose_low_bytes(stored)
        low = np.asarray(_upright(stored))[..., bands]
    return image, (np.asarray(image).astype(np.uint16) << 8 | low).transpose(2, 0, 1), 65535


def _upright(image: Image.Image) -> Image.Image:
    """Unlike `ImageOps.exif_transpose`, this does not fail on tags that it has no use for."""
    image.load()
    try:
        turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except _DAMAGE:
        turn = None
    return image.copy() if turn is None else image.transpose(turn)


def picture_format(path: Path) -> str | None:
    """The format in which a picture of this name is written, if there is one."""
    name = Image.registered_extensions().get(path.suffix.lower())
    return name if name in Image.SAVE else None


def is_picture_name(path: Path) -> bool:
    return Image.registered_extensions().get(path.suffix.lower()) in _readable_formats()


def _readable_formats() -> list[str]:
    Image.init()
    return [name for name in Image.ID if name not in _NOT_RASTER]


def write_picture(picture: Picture, file: BinaryIO, name: Path) -> None:
    """Write the picture in the format that its name asks for."""
    format = picture_format(name) or ""
    colours, height, width = picture.planes.shape
    channels = colours + (picture.alpha is not None)
    profile = picture.colour_profile if colours > 1 else None
    if picture.deep and format == "PNG":
        write_deep_png(file, (height, width, channels), _strips(picture, 16), profile)
        return

    deep = picture.deep and format == "TIFF" and channels == 1
    if picture.deep and not deep:
        note(f"{name}: written with 8 bits a sample; PNG keeps 16")
    image = Image.new("I;16" if deep else _MODES[channels], (width, height))
    for index, strip in enumerate(_strips(picture, 16 if deep else 8)):
        rows = Image.fromarray(strip[..., 0] if channels == 1 else strip)
        image.paste(rows, (0, index * _STRIP_ROWS))
    if image.has_transparency_data and format not in _FORMATS_WITH_ALPHA:
        note(f"{name}: {format} is written with no transparency, so it is laid on white")
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    options = _SAVE_OPTIONS.get(format, {}) | ({"icc_profile": profile} if profile else {})
    try:
        image.save(file, format, **options)
    except _DAMAGE as error:
        raise ValueError(f"{width}x{height} cannot be written as {format}: {error}") from None


def _strips(picture: Picture, bits: int) -> Iterator[Array]:
    """Levels as (rows, width, channels): an upscaled photograph is too large to copy whole."""
    _, height, width = picture.planes.shape
    alpha = picture.alpha and picture.alpha.resize((width, height), Image.Resampling.BICUBIC)
    for top in range(0, height, _STRIP_ROWS):
        strip = np.nan_to_num(picture.planes[:, top : top + _STRIP_ROWS].clip(0, 1), copy=False)
        if alpha:
            opacity = np.asarray(alpha.crop((0, top, width, top + strip.shape[1])), np.float32)
            strip = np.concatenate([strip, opacity[None] / (255 if alpha.mode == "L" else 65535)])
        yield (strip * (2**bits - 1) + 0.5).astype(f"uint{bits}").transpose(1, 2, 0)
