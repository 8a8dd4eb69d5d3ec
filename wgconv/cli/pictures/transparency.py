"""Transparency, which goes round a model that knows only colours."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wgconv.cli.pictures.frames import Frame, converted, strips
from wgconv.cli.pictures.geometry import resized_alpha, resized_nearest
from wgconv.ir import Array

_BLEED_PIXELS = 32
"""How far visible colours are spread. What a model sees further off hardly shows in its result."""


def bleed(frame: Frame) -> Frame:
    """The frame with its visible colours spread under the clear pixels, ring by ring.

    A model mixes neighbouring pixels, so what is hidden there would otherwise stain the edges.
    """
    if frame.alpha is None or frame.alpha.all() or not frame.alpha.any():
        return frame
    # A border that has no weight and is never filled lets flat offsets stand for neighbours.
    padded = np.pad(frame.pixels, ((1, 1), (1, 1), (0, 0)))
    padded = np.ascontiguousarray(padded)
    colours = padded.reshape(-1, padded.shape[2])
    weights = np.pad(converted(frame.alpha, np.uint16), 1).ravel()
    unfilled = np.pad(frame.alpha == 0, 1).ravel()
    stride = padded.shape[1]
    offsets = [row * stride + column for row in (-1, 0, 1) for column in (-1, 0, 1)]
    rounding = 0 if colours.dtype.kind == "f" else 0.5

    visible = weights > 0
    touches_visible = np.zeros_like(visible)
    for offset in offsets:
        touches_visible |= np.roll(visible, offset)
    ring = np.flatnonzero(unfilled & touches_visible)
    for _ in range(_BLEED_PIXELS):
        if not ring.size:
            break
        total = np.zeros((len(ring), colours.shape[1]), np.float32)
        weight = np.zeros((len(ring), 1), np.float32)
        for offset in offsets:
            share = weights[ring + offset, None].astype(np.float32)
            total += share * colours[ring + offset]
            weight += share
        colours[ring] = total / weight + rounding
        weights[ring], unfilled[ring] = 1, False
        outermost = ring
        ring = np.unique(np.concatenate([(ring + o)[unfilled[ring + o]] for o in offsets]))
    if ring.size:
        np.copyto(colours, colours[outermost].mean(0) + rounding, "unsafe", unfilled[:, None])
    return replace(frame, pixels=padded[1:-1, 1:-1])


def with_transparency_of(source: Frame, result: Frame) -> Frame:
    """A model's result with its source's opacity. Where that hides it, the old colours return."""
    if source.alpha is None:
        return result
    alpha = resized_alpha(source.alpha, result.size)
    if source.pixels.shape[2] in (1, result.pixels.shape[2]) and not alpha.all():
        hidden = resized_nearest(converted(source.pixels, result.pixels.dtype), result.size)
        np.copyto(result.pixels, hidden, where=alpha[..., None] == 0)
    return replace(result, alpha=alpha)


def on_white(frame: Frame) -> Frame:
    """The frame laid on a white ground."""
    assert frame.alpha is not None
    pixels: Array = np.empty_like(frame.pixels)
    for rows in strips(pixels):
        opacity = converted(frame.alpha[rows, :, None], np.float32)
        shades = converted(frame.pixels[rows], np.float32) * opacity + (1 - opacity)
        pixels[rows] = converted(shades, pixels.dtype)
    return replace(frame, pixels=pixels, alpha=None)
