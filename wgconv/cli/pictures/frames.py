"""A decoded picture, and the arithmetic on its samples. This needs NumPy alone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike

from wgconv.ir import Array

Size = tuple[int, int]
"""Width and height."""

LUMA = np.array([0.299, 0.587, 0.114], np.float32)

_STRIP_SAMPLES = 1 << 20


@dataclass(frozen=True)
class ColourSpace:
    """What a picture's levels mean. With nothing set, it is sRGB."""

    profile: bytes | None = None
    """An ICC profile: the file's own, or one that says what its PNG chunks say."""

    png_chunks: tuple[tuple[bytes, bytes], ...] = ()
    """The type and data of gAMA, cHRM and their like, which a PNG gets in place of the profile."""


@dataclass(frozen=True)
class SampleFormat:
    """How a file stores its samples."""

    dtype: str = "uint8"
    white: float = 255
    opaque: float | None = None
    """The level of full opacity, where that is not the level of white."""

    extremes: tuple[float, float] | None = None
    """The lowest and the highest sample, where much of the picture lies outside black to white."""

    @property
    def working_dtype(self) -> str:
        """The type in which a `Frame` holds such samples."""
        is_plain = (self.dtype, self.white) in (("uint8", 255), ("uint16", 65535))
        return self.dtype if is_plain else "float32"


@dataclass(frozen=True)
class Frame:
    """A still picture, a page, or a frame of an animation."""

    pixels: Array
    """Grey or RGB as (height, width, channels): uint8, uint16, or float32 with white at 1."""

    alpha: Array | None = None
    """Opacity as (height, width), in one of the same types. The colours are not premultiplied."""

    colour_space: ColourSpace = ColourSpace()
    samples: SampleFormat = SampleFormat()
    milliseconds: float | None = None
    """How long an animation shows it."""

    palette: bytes | None = None
    """RGB colours, where `pixels` holds one channel of indices."""

    @property
    def size(self) -> Size:
        return self.pixels.shape[1], self.pixels.shape[0]

    def in_rgb(self) -> Frame:
        """The frame with three channels, where it has grey or a palette."""
        if self.palette:
            colours = np.frombuffer(self.palette, np.uint8).reshape(-1, 3)
            return replace(self, pixels=colours[self.pixels[..., 0]], palette=None)
        return replace(self, pixels=self.pixels.repeat(3, 2)) if self.pixels.shape[2] == 1 else self

    def with_alpha(self, dtype: DTypeLike) -> Array:
        """Colours and any opacity as one array of (height, width, channels)."""
        pixels = converted(self.pixels, dtype)
        return pixels if self.alpha is None else np.dstack([pixels, converted(self.alpha, dtype)])


@dataclass(frozen=True)
class Picture:
    """The frames of a file, which are made one at a time as they are asked for."""

    frames: Iterator[Frame]
    count: int = 1
    plays: int = 1
    """How often an animation plays; 0 is for ever."""


def split_alpha(samples: Array) -> tuple[Array, Array | None]:
    """Colours and opacity from 1 to 4 channels. Opacity that hides nothing is dropped."""
    if samples.shape[2] in (1, 3):
        return samples, None
    alpha = samples[..., -1]
    return samples[..., :-1], None if alpha.min() >= white_of(alpha.dtype) else alpha


def white_of(dtype: DTypeLike) -> int:
    return {"uint8": 255, "uint16": 65535}.get(np.dtype(dtype).name, 1)


def strips(array: Array) -> Iterator[slice]:
    """Runs of rows, small enough that temporaries stay in the cache however large the picture."""
    rows = max(1, _STRIP_SAMPLES * len(array) // max(array.size, 1))
    return (slice(top, top + rows) for top in range(0, len(array), rows))


def converted(samples: Array, dtype: DTypeLike) -> Array:
    """The same shades in another of a frame's types. Integers are clipped and rounded."""
    if samples.dtype == dtype:
        return samples
    result = np.empty(samples.shape, dtype)
    for rows in strips(samples):
        shades = samples[rows] / np.float32(white_of(samples.dtype))
        if result.dtype.kind != "f":
            shades = shades.clip(0, 1) * white_of(dtype) + 0.5
        result[rows] = shades
    return result
