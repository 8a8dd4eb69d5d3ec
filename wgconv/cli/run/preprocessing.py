"""How a frame's pixels become a model's tensor, and a tensor becomes pixels again."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from wgconv.cli.pictures.frames import LUMA, Frame, converted, strips
from wgconv.cli.run.layout import PictureLayout
from wgconv.ir import Array


@dataclass(frozen=True)
class Preprocessing:
    """The model sees `(value - mean) * scale`, with mean and scale in the order R, G, B."""

    mean: tuple[float, ...] = (0,)
    scale: tuple[float, ...] = (1,)
    bgr: bool = False

    def encode(self, frame: Frame, layout: PictureLayout) -> Array:
        tensor = np.empty(layout.shape(frame.size), np.float32)
        pixels = layout.pixels(tensor)
        mean, scale = self._per_channel(layout.channels)
        for rows in strips(pixels):
            shades = (_shades(frame, rows, layout.channels) - mean) * scale
            pixels[rows] = self._reordered(shades)
        return tensor

    def decode(self, values: Array, layout: PictureLayout, dtype: DTypeLike) -> Array:
        """Pixels of a frame's type, from an output as (height, width, channels)."""
        pixels = np.empty(values.shape, dtype)
        for rows in strips(pixels):
            shades = self._reordered(values[rows])
            # With another number of channels it is a mask or a map, not in the input's units.
            if values.shape[2] == layout.channels:
                mean, scale = self._per_channel(layout.channels)
                shades = shades / scale + mean
            pixels[rows] = converted(shades, dtype)
        return pixels

    def _per_channel(self, channels: int) -> list[Array]:
        for option, values in (("--mean", self.mean), ("--scale or --std", self.scale)):
            if len(values) not in (1, channels):
                raise ValueError(f"{option} has {len(values)} values for {channels} channels")
        return [np.array(values, np.float32) for values in (self.mean, self.scale)]

    def _reordered(self, shades: Array) -> Array:
        channels = shades.shape[2]
        return shades[..., [2, 1, 0, 3][:channels]] if self.bgr and channels > 1 else shades


def _shades(frame: Frame, rows: slice, channels: int) -> Array:
    """Some rows as grey, RGB or RGBA, with white at 1."""
    shades = converted(frame.pixels[rows], np.float32)
    if channels == 1:
        return shades if shades.shape[2] == 1 else (shades @ LUMA)[..., None]
    shades = np.broadcast_to(shades, (*shades.shape[:2], 3))
    if channels == 3:
        return shades
    if frame.alpha is None:
        return np.dstack([shades, np.ones_like(shades[..., 0])])
    return np.dstack([shades, converted(frame.alpha[rows], np.float32)])
