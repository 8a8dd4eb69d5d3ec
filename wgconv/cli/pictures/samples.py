"""Samples as files store them (12 bits, signed, float and so on), to and from a frame's types."""

from dataclasses import replace

import numpy as np

from wgconv.cli.pictures.frames import SampleFormat, strips
from wgconv.ir import Array

_OVERSHOOT = 0.1
"""How far past black and white the ringing of a filter may take an ordinary float picture."""

_MOST_CLIPPED = 0.01
"""The share of samples that may lie further out, as highlights do."""


def normalise(
    stored: Array, bits: int, white: float | None, has_alpha: bool
) -> tuple[Array, SampleFormat]:
    """(height, width, channels) of so many bits, in one of a frame's types.

    `white` overrides the usual level of white.
    """
    if white is None and stored.dtype.kind in "ub" and bits <= 16:
        dtype, full = ("uint8", 255) if bits <= 8 else ("uint16", 65535)
        if bits in (8, 16):
            return stored.astype(dtype, copy=False), SampleFormat(dtype, full)
        levels = np.linspace(0, full, 2**bits).round().astype(dtype)
        return levels[stored.astype(dtype)], SampleFormat(dtype, full)
    if stored.dtype.kind not in "uifb":
        raise ValueError(f"its samples are {stored.dtype.name}, and no shades")

    colours = stored[..., :-1] if has_alpha else stored
    white = white or _usual_white(colours, bits)
    opaque = _usual_white(stored[..., -1], bits) if has_alpha else None
    samples = SampleFormat(stored.dtype.name, white, opaque)
    shades = np.divide(stored, _full_levels(samples, stored.shape[2], has_alpha), dtype=np.float32)
    outside = sum(np.count_nonzero(abs(shades[r] - 0.5) > 0.5 + _OVERSHOOT) for r in strips(shades))
    if outside > _MOST_CLIPPED * shades.size:
        samples = replace(samples, extremes=_extremes(colours))
    return shades, samples


def _extremes(stored: Array) -> tuple[float, float]:
    """The lowest and the highest sample that is a number."""
    return float(np.fmin.reduce(stored, axis=None)), float(np.fmax.reduce(stored, axis=None))


def _full_levels(samples: SampleFormat, channels: int, has_alpha: bool) -> Array:
    levels = np.full(channels, float(samples.white))
    if has_alpha and samples.opaque:
        levels[-1] = samples.opaque
    return levels


def _usual_white(stored: Array, bits: int) -> float:
    """Programs save pictures of 8 and 16 bits in wider types without scaling their levels."""
    low, high = _extremes(stored)
    is_wide = bits > 16 or stored.dtype.kind == "f"
    is_narrow = low >= 0 and 1 < high <= 65535
    if is_wide and is_narrow and not any((stored[rows] % 1 > 0).any() for rows in strips(stored)):
        return 255 if high <= 255 else 65535
    if stored.dtype.kind == "f":
        return 1
    return float(2 ** (bits - (stored.dtype.kind == "i")) - 1)


def restore(shades: Array, samples: SampleFormat, has_alpha: bool) -> Array:
    """Floats with white at 1, in the type and the units that their source had."""
    stored = np.empty(shades.shape, samples.dtype)
    for rows in strips(shades):
        levels = shades[rows] * _full_levels(samples, shades.shape[2], has_alpha)
        if stored.dtype.kind in "iu":
            limits = np.iinfo(stored.dtype)
            levels = levels.round().clip(limits.min, np.nextafter(limits.max + 1.0, 0))
        stored[rows] = levels
    return stored
