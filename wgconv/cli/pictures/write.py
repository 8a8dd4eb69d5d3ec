"""Writes frames as a picture file, keeping all that its format can hold."""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from PIL import GifImagePlugin, Image, PngImagePlugin

from wgconv.cli.files import replacing
from wgconv.cli.host_memory import check_fits
from wgconv.cli.pictures import tiff
from wgconv.cli.pictures.colour import in_srgb, profile_suits
from wgconv.cli.pictures.formats import PictureFormat, format_for
from wgconv.cli.pictures.frames import Frame, Picture, Size, converted
from wgconv.cli.pictures.transparency import on_white
from wgconv.cli.terminal import note

_PAGE_MILLISECONDS = 500
"""How long an animation shows a page, which has no timing of its own."""

_PNG_HEADER_BYTES = 33
"""The signature and IHDR, after which the chunks about colour belong."""

_GIF_CLEAR = 255
_GIF_RESTORE_BACKGROUND = 2

_BYTES_TO_ANIMATE_A_PIXEL = 8
"""Pillow's encoders hold two RGBA copies of every frame."""


def write_picture(target: Path, picture: Picture) -> str:
    """Write in the format that the name asks for, and describe what was written."""
    format = format_for(target)
    assert format is not None
    tell = cache(lambda text: note(f"{target}: {text}"))
    count = picture.count
    if count > 1 and not (format.animation or format.pages):
        tell(f"{format.name} holds one picture, so only the first of {count} frames is written")
        count = 1
    frames = _fitted(picture.frames, count, format, tell)
    first = next(frames)
    frames = chain([first], frames)
    with replacing(target) as file:
        if format.name == "TIFF":
            tiff.write_pages(file, frames, count * first.pixels.nbytes)
        elif format.name == "GIF":
            _write_gif(file, frames, count, picture.plays)
        elif first.pixels.dtype == np.uint16:
            _write_deep_png(file, first)
        else:
            pixels = count * first.size[0] * first.size[1]
            check_fits(pixels * _BYTES_TO_ANIMATE_A_PIXEL, f"encoding {count} frames")
            _write_with_pillow(file, target, format, list(frames), picture.plays)
    return _shown(first.size) + (f", {count} frames" if count > 1 else "")


def _fitted(
    frames: Iterator[Frame], count: int, format: PictureFormat, tell: Callable[[str], None]
) -> Iterator[Frame]:
    """The frames with only what the format holds, looking as much as before as they can."""
    sizes = set()
    for _, frame in zip(range(count), frames, strict=False):
        format.check_size(frame.size)
        sizes.add(frame.size)
        if format.animation and len(sizes) > 1:
            raise ValueError(f"its pages differ in size, which {format.name} cannot hold: use .tif")
        if format.pages and frame.milliseconds is not None:
            tell(f"{format.name} holds the frames but not their timing")
        if not (format.palette if frame.palette else format.grey):
            frame = frame.in_rgb()
        keeps_chunks = format.name == "PNG" and frame.colour_space.png_chunks
        if not keeps_chunks and not (format.profile and profile_suits(frame)):
            frame = in_srgb(frame)
        if frame.alpha is not None and not format.alpha:
            tell(f"{format.name} is written with no transparency, so it is laid on white")
            frame = on_white(frame)
        if format.name != "TIFF" and frame.pixels.dtype != np.uint8:
            bits = 16 if format.name == "PNG" and count == 1 else 8
            frame = _narrowed(frame, bits, tell)
        yield frame


def _narrowed(frame: Frame, bits: int, tell: Callable[[str], None]) -> Frame:
    if frame.samples.extremes:
        low, high = frame.samples.extremes
        raise ValueError(
            f"its samples run from {low:g} to {high:g}, and would be clipped to "
            f"0..{frame.samples.white:g}: give the level of white with --white, or write a .tif"
        )
    if frame.pixels.dtype.kind == "f" and np.isnan(frame.pixels.min()):
        raise ValueError("it has samples that are NaN, which only a .tif can hold")
    if 8 * frame.pixels.itemsize > bits:
        tell(f"written with {bits} bits a sample, from black to white; TIFF keeps them all")
    return replace(frame, pixels=converted(frame.pixels, f"uint{bits}"))


def _image(frame: Frame) -> Image.Image:
    samples = frame.with_alpha(np.uint8)
    image = Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)
    if frame.palette:
        image.putpalette(frame.palette)
    return image


def _duration(frame: Frame) -> float:
    return _PAGE_MILLISECONDS if frame.milliseconds is None else frame.milliseconds


def _write_with_pillow(
    file: BinaryIO, name: Path, format: PictureFormat, frames: list[Frame], plays: int
) -> None:
    images = [_image(frame) for frame in frames]
    if format.animation and len({image.mode for image in images}) > 1:
        images = [image.convert("RGBA") for image in images]
    options: dict[str, Any] = dict(format.options)
    colour_space = frames[0].colour_space
    if format.name == "PNG" and colour_space.png_chunks:
        options["pnginfo"] = PngImagePlugin.PngInfo()
        for kind, data in colour_space.png_chunks:
            options["pnginfo"].add(kind, data)
    elif colour_space.profile:
        options["icc_profile"] = colour_space.profile
    if format.name == "ICO":
        options["sizes"] = [images[0].size]
    if format.name == "JPEG2000":
        options["no_jp2"] = name.suffix.lower() in (".j2k", ".j2c", ".jpc")
    if len(frames) > 1:
        durations = [_duration(frame) for frame in frames]
        if format.name != "PNG":  # The others count whole milliseconds.
            durations = np.diff(np.cumsum([0, *durations]).round()).astype(int).tolist()
        options |= {"save_all": True, "append_images": images[1:]}
        options |= {"duration": durations, "loop": plays}
    encoded = io.BytesIO()  # Given a file on a full disk, the encoder of JPEG 2000 never returns.
    try:
        images[0].save(encoded, format.name, **options)
    except (RuntimeError, LookupError, struct.error) as error:
        raise ValueError(f"it cannot be written as {format.name}: {error}") from None
    file.write(encoded.getbuffer())


def _write_deep_png(file: BinaryIO, frame: Frame) -> None:
    """Pillow has no 16-bit colour, and imagecodecs no metadata."""
    samples = np.ascontiguousarray(frame.with_alpha(np.uint16))
    encoded = memoryview(imagecodecs.png_encode(samples, level=3))
    chunks = frame.colour_space.png_chunks
    if not chunks and (profile := frame.colour_space.profile):
        chunks = ((b"iCCP", b"ICC Profile\0\0" + zlib.compress(profile)),)
    file.write(encoded[:_PNG_HEADER_BYTES])
    for kind, data in chunks:
        PngImagePlugin.putchunk(file, kind, data)
    file.write(encoded[_PNG_HEADER_BYTES:])


def _write_gif(file: BinaryIO, frames: Iterable[Frame], count: int, plays: int) -> None:
    """Frame by frame, each whole and with its own palette; `Image.save` would hold them all."""
    elapsed = 0.0
    for index, frame in enumerate(frames):
        image = _indexed(frame)
        options: dict[str, Any] = {"include_color_table": True}
        if frame.alpha is not None or count > 1:
            options |= {"transparency": _GIF_CLEAR, "disposal": _GIF_RESTORE_BACKGROUND}
        if count > 1:  # GIF counts hundredths of a second, and rounding must not add up.
            start, elapsed = elapsed, elapsed + _duration(frame)
            options["duration"] = round(elapsed, -1) - round(start, -1)
        if index == 0:
            looping = {"loop": max(plays - 1, 0)} if count > 1 and plays != 1 else {}
            image.info["version"] = b"89a"
            file.writelines(GifImagePlugin.getheader(image, info=looping)[0])
        file.writelines(GifImagePlugin.getdata(image, **options))
    file.write(b";")


def _indexed(frame: Frame) -> Image.Image:
    """The frame in 255 colours, and clear where it is less than half opaque."""
    pixels, clear = frame.pixels, None
    if frame.alpha is not None:
        clear = converted(frame.alpha, np.uint8) < 128
        a_visible_colour = pixels[np.unravel_index(clear.argmin(), clear.shape)]
        pixels = np.where(clear[..., None], a_visible_colour, pixels)
    image = Image.fromarray(pixels).quantize(_GIF_CLEAR)
    image.putpalette(bytes(image.getpalette() or ()).ljust(3 * 256, b"\0"))
    if clear is not None:
        image.paste(_GIF_CLEAR, mask=Image.fromarray(clear))
    return image


def _shown(size: Size) -> str:
    return f"{size[0]}x{size[1]}"
