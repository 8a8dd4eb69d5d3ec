"""Pictures as the inputs and outputs of a model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from wgconv.ops.weight import Array

_WHITE_IN_DEEP_MODES = {"I;16": 65535, "I;16B": 65535, "I;16L": 65535, "I": 65535, "F": 1}
"""Grey modes of over 8 bits, which Pillow's conversions clip instead of scaling."""

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_FORMATS_WITH_ALPHA = {"PNG", "WEBP", "TIFF", "TGA", "AVIF", "JPEG2000", "QOI"}
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "PNG": {"compress_level": 3},
    "WEBP": {"lossless": True},
}
_NOT_RASTER = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}
"""Formats that Pillow recognises but hands to another program, or cannot decode at all."""

_STRIP_ROWS = 64


@dataclass(frozen=True)
class Picture:
    planes: Array
    """Grey, RGB or RGBA as (channels, height, width), from 0 to 1."""

    alpha: Image.Image | None = None
    """Transparency that goes round the model. It may be of another size than the planes."""

    colour_profile: bytes | None = None
    deep: bool = False
    """Whether grey has more than 8 bits."""

    def resized(self, size: tuple[int, int]) -> Picture:
        """The picture at another (width, height)."""
        if size == self.planes.shape[:0:-1]:
            return self
        planes = [Image.fromarray(p).resize(size, Image.Resampling.BILINEAR) for p in self.planes]
        return replace(self, planes=np.stack([np.asarray(plane) for plane in planes]))


def read_picture(path: Path, channels: int) -> Picture:
    """The picture upright, with 1, 3 or 4 channels."""
    try:
        with Image.open(path, formats=_readable_formats()) as stored:
            image = ImageOps.exif_transpose(stored)
    except UnidentifiedImageError:
        raise ValueError("it is neither a picture nor a .npy file") from None
    except (SyntaxError, EOFError, Image.DecompressionBombError) as error:
        raise ValueError(f"the picture cannot be read: {error}") from None

    deep = image.mode in _WHITE_IN_DEEP_MODES
    planes, alpha = _deep_grey(image) if deep else _colours(image)
    if alpha is not None and alpha.getextrema() == (255, 255):
        alpha = None
    if channels == 1:
        planes = planes if deep else np.tensordot(_LUMA, planes, 1)[None]
    else:
        planes = np.broadcast_to(planes, (3, *planes.shape[1:]))
    if channels == 4:
        opacity = np.asarray(alpha or Image.new("L", image.size, 255), np.float32) / 255
        planes = np.concatenate([planes, opacity[None]])
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
    return Picture(planes, alpha, profile, deep)


def _deep_grey(image: Image.Image) -> tuple[Array, Image.Image | None]:
    levels = np.asarray(image)
    alpha = None
    if "transparency" in image.info:
        alpha = Image.fromarray(levels != image.info["transparency"]).convert("L")
    return levels[None].astype(np.float32) / _WHITE_IN_DEEP_MODES[image.mode], alpha


def _colours(image: Image.Image) -> tuple[Array, Image.Image | None]:
    transparent = image.has_transparency_data
    image = image.convert("RGBA" if transparent else "RGB")
    planes = np.asarray(image).transpose(2, 0, 1)[:3].astype(np.float32, order="C")
    planes /= 255
    return planes, image.getchannel("A") if transparent else None


def picture_format(path: Path) -> str | None:
    """The format in which a picture of this name is written, if there is one."""
    name = Image.registered_extensions().get(path.suffix.lower())
    return name if name in Image.SAVE else None


def is_picture_name(path: Path) -> bool:
    return Image.registered_extensions().get(path.suffix.lower()) in _readable_formats()


def _readable_formats() -> list[str]:
    Image.init()
    return [name for name in Image.ID if name not in _NOT_RASTER]


def loses_transparency(picture: Picture, format: str) -> bool:
    transparent = picture.alpha is not None or len(picture.planes) == 4
    return transparent and format not in _FORMATS_WITH_ALPHA


def write_picture(picture: Picture, file: BinaryIO, format: str) -> None:
    """Write the picture. Where the format has no transparency, it is laid on white."""
    channels, height, width = picture.planes.shape
    deep = picture.deep and channels == 1 and picture.alpha is None and format in ("PNG", "TIFF")
    image = Image.new("I;16" if deep else _MODES[channels], (width, height))
    dtype: type[np.unsignedinteger[Any]] = np.uint16 if deep else np.uint8
    # An upscaled photograph is gigabytes of floats, so no whole copy of it is made.
    for top in range(0, height, _STRIP_ROWS):
        strip = np.nan_to_num(picture.planes[:, top : top + _STRIP_ROWS].clip(0, 1), copy=False)
        levels = (strip * np.iinfo(dtype).max + 0.5).astype(dtype).transpose(1, 2, 0)
        image.paste(Image.fromarray(levels[..., 0] if channels == 1 else levels), (0, top))

    if picture.alpha is not None and channels != 4:
        image.putalpha(picture.alpha.resize(image.size, Image.Resampling.BICUBIC))
    if loses_transparency(picture, format):
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    options = dict(_SAVE_OPTIONS.get(format, {}))
    if picture.colour_profile and channels > 1:
        options["icc_profile"] = picture.colour_profile
    image.save(file, format, **options)
