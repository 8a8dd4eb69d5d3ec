"""Resizing and turning frames."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from PIL import Image

from wgconv.cli.pictures.frames import Frame, Size, converted
from wgconv.ir import Array

_USUAL_CROP = 0.875
"""The share of the shorter side that classifiers are evaluated on: 224 of 256."""

INVERSE_ORIENTATION = {1: 1, 2: 2, 3: 3, 4: 4, 5: 5, 6: 8, 7: 7, 8: 6}

_Box = tuple[float, float, float, float]


def upright(samples: Array, orientation: object) -> Array:
    """Rows and columns as an EXIF or TIFF orientation says that they are shown."""
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        samples = samples[:, ::-1]
    if orientation in (3, 4, 7, 8):
        samples = samples[::-1]
    return samples


def turned(frame: Frame, orientation: int) -> Frame:
    alpha = None if frame.alpha is None else upright(frame.alpha, orientation)
    return replace(frame, pixels=upright(frame.pixels, orientation), alpha=alpha)


def resized(frame: Frame, size: Size, *, crop: bool = False) -> Frame:
    """The frame stretched to a size, or with `crop` its centre in its own proportions."""
    if size == frame.size and not crop:
        return frame
    box = _centre(frame.size, size) if crop else None
    pixels = np.empty((size[1], size[0], frame.pixels.shape[2]), np.float32)
    for channel in range(pixels.shape[2]):
        plane = converted(frame.pixels[..., channel], np.float32)
        pixels[..., channel] = resized_plane(plane, size, Image.Resampling.BILINEAR, box)
    if frame.alpha is None:
        return replace(frame, pixels=pixels)
    return replace(frame, pixels=pixels, alpha=resized_alpha(frame.alpha, size, box))


def _centre(whole: Size, size: Size) -> _Box:
    """What resizing and then cropping on whole pixels keeps, as torchvision does them."""
    zoom = max(round(want / _USUAL_CROP) / have for want, have in zip(size, whole, strict=True))
    spans = []
    for want, have in zip(size, whole, strict=True):
        zoomed = int(have * zoom + 1e-6)
        start = round((zoomed - want) / 2)
        spans.append((start * have / zoomed, (start + want) * have / zoomed))
    (left, right), (top, bottom) = spans
    return left, top, right, bottom


def resized_alpha(alpha: Array, size: Size, box: _Box | None = None) -> Array:
    if alpha.dtype == np.uint8:
        return resized_plane(alpha, size, Image.Resampling.BICUBIC, box)
    plane = resized_plane(converted(alpha, np.float32), size, Image.Resampling.BICUBIC, box)
    return converted(plane.clip(0, 1), alpha.dtype)


def resized_plane(
    plane: Array, size: Size, method: Image.Resampling, box: _Box | None = None
) -> Array:
    return np.asarray(Image.fromarray(plane).resize(size, method, box))


def resized_nearest(samples: Array, size: Size) -> Array:
    columns, rows = (
        (2 * np.arange(want) + 1) * have // (2 * want)
        for want, have in zip(size, samples.shape[1::-1], strict=True)
    )
    return np.asarray(samples.take(rows, axis=0).take(columns, axis=1))
