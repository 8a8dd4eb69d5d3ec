"""ncnn's short-time Fourier transforms. A spectrogram is (bins, frames), and 2 if complex."""

from __future__ import annotations

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.folding import check_size
from wgconv.builder.signal import stft
from wgconv.frontends.ncnn.param import ParamLayer, Settings
from wgconv.frontends.ncnn.table import Apply, choose, layer
from wgconv.frontends.ncnn.weights import Weights
from wgconv.ir import FLOAT, Value
from wgconv.ops.fourier import MAX_LENGTH, Dft
from wgconv.ops.frames import OverlapAdd

_WINDOW_MEANS = (1.0, 0.5, 0.54)
"""Of no window, Hann's and Hamming's."""


class Framing:
    """The parameters that a transform and its inverse have in common."""

    def __init__(self, p: Settings) -> None:
        self.length = p.size(0)
        self.step, self.centred = p.size(2, self.length // 4), p.integer(5, 1)
        used = p.size(3, self.length)
        if not used <= self.length <= MAX_LENGTH:
            raise ValueError(f"a window of {used} in frames of {self.length} is not supported")
        mean, spare = choose(p, 4, "the window", _WINDOW_MEANS), self.length - used
        curve = mean - (1 - mean) * np.cos(2 * np.pi * np.arange(used) / used)
        self.window = np.pad(curve, (spare // 2, spare - spare // 2))
        divisors = (1.0, self.length**0.5, float(np.linalg.norm(self.window)) or 1.0)
        self.divisor = choose(p, 7, "the normalisation", divisors)


@layer("Spectrogram")
def spectrogram(layer: ParamLayer, weights: Weights) -> Apply:
    p, framing = layer.settings, Framing(layer.settings)
    magnitude = choose(p, 1, "the power", ("", "l2", "sum_square"))
    mode = choose(p, 6, "the padding type", ("constant", "edge", "reflect"), default=2)
    margin, one_sided = (framing.length // 2 if framing.centred else 0,), bool(p.integer(8, 1))
    window = Value.literal(framing.window / framing.divisor, FLOAT)

    def apply(g: Builder, x: Value) -> Value:
        samples = g.pad(g.reshape(x, (x.shape[0], x.shape[-1])), margin, margin, mode)
        y = stft(g, g.unsqueeze(samples, [2]), framing.length, framing.step, window, one_sided)
        y = g.transpose(y, (0, 2, 1, 3))
        return g.reduce(magnitude, y, [3], keep=False) if magnitude else y

    return apply


@layer("InverseSpectrogram")
def inverse_spectrogram(layer: ParamLayer, weights: Weights) -> Apply:
    framing = Framing(layer.settings)
    parts = choose(layer.settings, 1, "the part to return", (range(2), range(1), range(1, 2)))
    length, margin = framing.length, framing.length // 2 if framing.centred else 0
    window = Value.literal(framing.window[:, None] * framing.divisor, FLOAT)
    squares = Value.literal(framing.window[:, None] ** 2, FLOAT)

    def apply(g: Builder, x: Value) -> Value:
        if len(x.shape) != 4 or x.shape[1] not in (length, length // 2 + 1):
            raise ValueError(f"expected a spectrogram of frames of {length}, got {x.shape}")
        if x.shape[1] != length and 1 in parts:  # A one-sided transform has no imaginary part.
            mirrored = g.cut(x, {1: range(length - x.shape[1], 0, -1)})
            x = g.concat([x, g.apply("mul", mirrored, Value.literal([1, -1], FLOAT))], 1)
        inverse = Dft(2, length, is_inverse=True, one_sided=x.shape[1] != length)
        frames = g.cut(g.add(inverse, g.transpose(x, (0, 2, 1, 3))), {3: parts})
        size = (x.shape[2] - 1) * framing.step + length - 2 * margin
        check_size((x.shape[2], length))
        overlap = OverlapAdd(1, 2, size, framing.step, 1, margin)
        total = g.add(overlap, g.apply("mul", frames, window))
        envelope = g.add(overlap, g.expand(squares, (1, *frames.shape[1:3], 1)))
        y = g.apply("div", total, g.apply("where", g.apply("equal", envelope, 0), 1, envelope))
        return g.reshape(y, (x.shape[0], size, 2) if len(parts) == 2 else (x.shape[0], size))

    return apply
