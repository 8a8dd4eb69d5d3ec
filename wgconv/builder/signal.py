"""The short-time Fourier transform, and putting patches back together."""

from __future__ import annotations

import math

from wgconv.builder.builder import Builder
from wgconv.builder.windows import Window
from wgconv.ir import Shape, Value
from wgconv.ops.fourier import Dft
from wgconv.ops.frames import Frames, OverlapAdd


def stft(
    g: Builder, signal: Value, length: int, step: int, window: Value | None, one_sided: bool = True
) -> Value:
    """From (..., samples, parts) to (..., frames, bins, 2), without padding."""
    axis = len(signal.shape) - 2
    frames = g.add(Frames(axis, length, step), signal)
    if window:
        frames = g.apply("mul", frames, g.reshape(window, (length, 1)))
    return g.add(Dft(axis + 1, length, one_sided=one_sided), frames)


def col2im(g: Builder, columns: Value, sizes: Shape, window: Window) -> Value:
    """Patches of shape (n, c * taps, places) summed into images (n, c, *sizes): PyTorch's Fold."""
    places, taps = window.output_sizes(sizes), math.prod(window.kernel)
    if len(columns.shape) != 3 or columns.shape[1] % taps or columns.shape[2] != math.prod(places):
        raise ValueError(
            f"expected {math.prod(places)} patches of {window.kernel} for images of {sizes}, "
            f"but got shape {columns.shape}"
        )
    batch, channels = columns.shape[0], columns.shape[1] // taps
    x = columns
    for axis in range(window.rank):
        between = math.prod(window.kernel[axis + 1 :] + sizes[:axis])
        later = math.prod(places[axis + 1 :])
        x = g.reshape(x, (batch * channels, window.kernel[axis], between, places[axis], later))
        geometry = (window.stride[axis], window.dilation[axis], window.before[axis])
        x = g.add(OverlapAdd(3, 1, sizes[axis], *geometry), x)
    return g.reshape(x, (batch, channels, *sizes))
