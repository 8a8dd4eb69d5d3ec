"""Reads a picture file as upright frames."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from wgconv.cli import host_memory
from wgconv.cli.pictures import tiff
from wgconv.cli.pictures.colour import cmyk_to_rgb, colour_space_of
from wgconv.cli.pictures.formats import readable_formats
from wgconv.cli.pictures.frames import ColourSpace, Frame, Picture, split_alpha, strips
from wgconv.cli.pictures.geometry import upright
from wgconv.cli.pictures.samples import normalise
from wgconv.cli.terminal import note
from wgconv.ir import Array

_ONE_PICTURE = ("MPO", "PSD")
"""Formats whose further frames are previews, depth maps or layers of the first."""

_PNG_BIT_DEPTH = 24
"""Where in the file a PNG says how many bits its samples have."""

_DDS_FACES = slice(112, 116)
"""Where a DDS says that it is a cube map or a volume, of which Pillow reads the first face."""

_JPEG2000_START = b"\xff\x4f\xff\x51"
_JPEG2000_PRECISION = 42
"""From the start of a code stream to the first channel's number of bits, less one."""

_BYTES_TO_DECODE_A_PIXEL = 8


@contextmanager
def open_picture(path: Path, white: float | None = None) -> Iterator[Picture]:
    """Open a picture of any format. `white` is the level of white, if it is not the usual one."""
    # Pillow's own limit refuses ordinary photographs. It raises at twice this number.
    Image.MAX_IMAGE_PIXELS = int(min(host_memory.capacity(), 2**60) / _BYTES_TO_DECODE_A_PIXEL / 2)
    with ExitStack() as stack:
        with _decoding():
            with path.open("rb") as file:
                header = file.read(_DDS_FACES.stop)
            if header.startswith(tiff.SIGNATURES):
                pages = stack.enter_context(tiff.open_pages(path))
                picture = _pages(path, pages, white)
            else:
                image = stack.enter_context(Image.open(path, formats=readable_formats()))
                if image.format == "DDS" and any(header[_DDS_FACES]):
                    raise ValueError("it is a cube map or a volume")
                is_deep_png = image.format == "PNG" and header[_PNG_BIT_DEPTH] == 16
                picture = _picture(path, image, is_deep_png, white)
        yield replace(picture, frames=_decoded(picture))


@contextmanager
def _decoding() -> Iterator[None]:
    """Decoders raise errors of every kind for a bad file, and warn about metadata."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except UnidentifiedImageError:
        raise ValueError("it is neither a picture nor a .npy or .npz file") from None
    except Image.DecompressionBombError:
        raise ValueError("the picture is too large for this machine's memory") from None
    except Exception as error:
        if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno):
            raise
        raise ValueError(f"the picture cannot be read: {error}") from None


def _decoded(picture: Picture) -> Iterator[Frame]:
    for _ in range(picture.count):
        with _decoding():
            frame = next(picture.frames)
        yield frame


def _pages(path: Path, pages: list[tiff.Page], white: float | None) -> Picture:
    if (planes := tiff.stacked_planes(pages[0])) is not None:
        return Picture((tiff.read_page(pages[0], white, plane) for plane in planes), len(planes))
    return Picture((_page(path, page, white) for page in pages), len(pages))


def _page(path: Path, page: tiff.Page, white: float | None) -> Frame:
    if tiff.has_plain_samples(page):
        return tiff.read_page(page, white)
    with Image.open(path, formats=["TIFF"]) as image:
        image.seek(page.index)
        return _frame(image, _samples(image), white)


def _picture(path: Path, image: Image.Image, is_deep_png: bool, white: float | None) -> Picture:
    count = 1 if image.format in _ONE_PICTURE else getattr(image, "n_frames", 1)
    # An animated PNG may start with a still for readers that know no animation.
    indices = range(1 if image.info.get("default_image") and count > 1 else 0, count)
    if is_deep_png and count > 1 and image.mode != "I;16":
        note(f"{path}: an animation is read with 8 bits a sample")

    def frames() -> Iterator[Frame]:
        for index in indices:
            if count > 1:
                image.seek(index)
            if is_deep_png and count == 1:
                frame = _frame(image, imagecodecs.png_decode(path.read_bytes()), white)
            elif image.format == "JPEG2000" and image.mode in ("LA", "RGB", "RGBA"):
                frame = _frame(image, _jpeg2000_samples(image, path.read_bytes()), white)
            else:
                frame = _frame(image, _samples(image), white)
            if count > 1 and image.format != "DCX":
                frame = replace(frame, milliseconds=image.info.get("duration", 0))
            if index == indices[-1]:
                image.close()  # Its copy of the pixels is larger than the frame.
            yield frame

    return Picture(frames(), len(indices), _plays(image))


def _plays(image: Image.Image) -> int:
    loop: int | None = image.info.get("loop")
    if image.format != "GIF":
        return loop or 0
    if loop is None:
        return 1
    return loop + 1 if loop else 0  # GIF counts repeats, where the others count plays.


def _samples(image: Image.Image) -> Array:
    """Grey or RGB, with or without opacity, in the depth that Pillow has it."""
    image.load()
    if image.mode == "CMYK":
        return cmyk_to_rgb(np.asarray(image), image.info.get("icc_profile"))
    if image.mode.startswith(("I", "F")):
        return np.asarray(image, np.uint16 if (image.format, image.mode) == ("PPM", "I") else None)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    samples = np.empty((image.height, image.width, len(mode)), np.uint8)
    for rows in strips(samples):  # At once, Pillow would make three more copies.
        strip = image.crop((0, rows.start, image.width, min(rows.stop, image.height)))
        samples[rows] = np.atleast_3d(np.asarray(strip.convert(mode)))
    return samples


def _jpeg2000_samples(image: Image.Image, data: bytes) -> Array:
    """Pillow rounds deep colour to 8 bits, and its brightest levels wrap round to black."""
    precision = data[data.index(_JPEG2000_START) + _JPEG2000_PRECISION]
    if not 8 < precision + 1 <= 16:
        return _samples(image)
    return normalise(imagecodecs.jpeg2k_decode(data), precision + 1, None, False)[0]


def _frame(image: Image.Image, stored: Array, white: float | None) -> Frame:
    orientation = None
    with suppress(Exception):  # Damaged EXIF does not spoil the pixels.
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    stored = np.atleast_3d(upright(stored, orientation))
    levels, samples = normalise(stored, 8 * stored.itemsize, white, stored.shape[2] in (2, 4))
    is_converted = image.mode in ("CMYK", "LAB")
    colour_space = ColourSpace() if is_converted else colour_space_of(image.info)
    return Frame(*split_alpha(levels), colour_space, samples)
