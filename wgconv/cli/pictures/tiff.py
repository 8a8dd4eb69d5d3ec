"""TIFF, whose pages may have any depth, sign and arrangement of samples."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC
from tifffile import TiffPage as Page

from wgconv.cli.host_memory import check_fits
from wgconv.cli.pictures.colour import cmyk_to_rgb
from wgconv.cli.pictures.frames import ColourSpace, Frame, converted, split_alpha, strips, white_of
from wgconv.cli.pictures.geometry import upright
from wgconv.cli.pictures.samples import normalise, restore
from wgconv.cli.terminal import note
from wgconv.ir import Array

__all__ = [
    "SIGNATURES",
    "Page",
    "has_plain_samples",
    "open_pages",
    "read_page",
    "stacked_planes",
    "write_pages",
]

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

_COLOUR_CHANNELS: dict[int, int] = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_MOST_CLASSIC_BYTES = 2**31

# It logs odd tags, which are of no concern here.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


@contextmanager
def open_pages(path: Path) -> Iterator[list[Page]]:
    """The pages of a file, without their thumbnails and masks."""
    with tifffile.TiffFile(path) as file:
        pages = [page.aspage() for page in file.pages]
        # tifffile stops quietly at a link that leads past the end of the file.
        file.filehandle.seek(file.pages.next_page_offset or 0)
        is_last = file.filehandle.read(4) == bytes(4)
        ends = (
            sum(part) for p in pages for part in zip(p.dataoffsets, p.databytecounts, strict=True)
        )
        if not (pages and is_last) or max(ends, default=0) > file.filehandle.size:
            raise ValueError("it is cut short or damaged")
        if all(page.is_reduced for page in pages) and pages[0].subifds:
            raise ValueError("it is a camera's raw file, or holds only a preview as a page")
        yield [page for page in pages if not (page.is_reduced or page.is_mask)] or pages[:1]


def stacked_planes(page: Page) -> Array | None:
    """The samples of all pages, where only the first is described, as in ImageJ's large stacks."""
    series = page.parent.series[0]
    if len(page.parent.pages) > 1 or not series.is_truncated:
        return None
    return series.asarray(out="memmap").reshape(-1, *page.shaped)


def has_plain_samples(page: Page) -> bool:
    """Whether a page holds grey, RGB or CMYK. Palettes, YCbCr and Lab are left to Pillow."""
    return page.photometric in _COLOUR_CHANNELS and isinstance(page.bitspersample, int)


def read_page(page: Page, white: float | None, plane: Array | None = None) -> Frame:
    """A page, or one of its `stacked_planes`."""
    check_fits(2 * page.nbytes, f"decoding {page.imagewidth}x{page.imagelength}")
    if page.imagedepth > 1:
        raise ValueError("its page is a volume")
    [planes] = np.moveaxis(page.asarray(squeeze=False) if plane is None else np.array(plane), 1, 0)
    stored = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2)
    stored = upright(stored, page.tags.valueof("Orientation"))

    colours = _COLOUR_CHANNELS[page.photometric]
    extras = list(page.extrasamples)
    if not extras and stored.shape[2] == colours + 1:
        extras = [EXTRASAMPLE.UNASSALPHA]  # OpenCV, among others, leaves the tag out.
    has_alpha = bool(extras) and extras[0] != EXTRASAMPLE.UNSPECIFIED
    if stored.shape[2] > colours + has_alpha:
        note(
            f"{page.parent.filename}: only {colours + has_alpha} of its {stored.shape[2]} "
            "channels are colour or transparency, and the rest are left out"
        )
    levels, samples = normalise(
        stored[..., : colours + has_alpha], page.bitspersample, white, has_alpha
    )
    if has_alpha and extras[0] == EXTRASAMPLE.ASSOCALPHA:
        _unpremultiply(levels)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        levels[..., 0] = white_of(levels.dtype) - levels[..., 0]
    if page.photometric == PHOTOMETRIC.SEPARATED:
        levels = np.dstack([cmyk_to_rgb(levels[..., :4], page.iccprofile), levels[..., 4:]])
        return Frame(*split_alpha(levels), ColourSpace(), samples)
    return Frame(*split_alpha(levels), ColourSpace(page.iccprofile), samples)


def _unpremultiply(levels: Array) -> None:
    for rows in strips(levels):
        shades = converted(levels[rows], np.float32)
        opacity = np.where(shades[..., -1:] > 0, shades[..., -1:], np.float32(1))
        levels[rows, :, :-1] = converted(shades[..., :-1] / opacity, levels.dtype)


def write_pages(file: BinaryIO, frames: Iterable[Frame], expected_bytes: int) -> None:
    """Write each frame in the type and the units of its source."""
    with tifffile.TiffWriter(file, bigtiff=expected_bytes > _MOST_CLASSIC_BYTES) as writer:
        for frame in frames:
            stored = frame.with_alpha(frame.samples.working_dtype)
            if stored.dtype.kind == "f":
                stored = restore(stored, frame.samples, frame.alpha is not None)
            photometric = "rgb" if frame.pixels.shape[2] == 3 else "minisblack"
            colormap = None
            if frame.palette:
                colours = np.frombuffer(frame.palette, np.uint8).reshape(-1, 3).T
                photometric, colormap = "palette", converted(colours, np.uint16)
            writer.write(
                stored[..., 0] if stored.shape[2] == 1 else stored,
                photometric=photometric,
                colormap=colormap,
                extrasamples=None if frame.alpha is None else [EXTRASAMPLE.UNASSALPHA],
                iccprofile=frame.colour_space.profile,
                metadata=None,
            )
