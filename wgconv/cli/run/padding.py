"""How a picture is padded so that a model gives it back whole, at exactly its scale.

Convolutions without padding eat a margin, and strides need sizes that are multiples of them. Both
show in the size of the output as a function of the input's, which needs no device to find out.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache

import numpy as np

from wgconv.cli.pictures.frames import Frame, Size

OutputSize = Callable[[Size], Size | None]
"""The size of a model's output for a size of its input, or None where that does not fit it."""

_PROBE_SIDE = 256
_PROBE_SPAN = 1024
"""Over this distance a period that is nearly right drifts by a whole step."""

_PERIODS = (*range(1, 17), 20, 24, 28, 32, 48, 56, 64, 128, 256)
_MOST_PADDING = 1024


@dataclass(frozen=True)
class AxisScaling:
    """Along one axis, an input of `phase + k * period` gives `(input - margin) * scale`."""

    scale: Fraction
    margin: Fraction
    """What is lost on both sides together. It is negative where the model adds a border."""

    period: int
    phase: int

    @property
    def before(self) -> int:
        """The padding on the left or at the top."""
        return max(0, math.ceil(self.margin / 2))

    @property
    def offset(self) -> int:
        """Where the picture then starts in the output."""
        return math.floor((self.before - self.margin / 2) * self.scale)

    def scaled(self, side: int) -> int:
        return max(1, math.floor(side * self.scale))

    def padded(self, side: int) -> int:
        """The shortest input that holds the padded picture."""
        needed = math.ceil((self.offset + self.scaled(side)) / self.scale + self.margin)
        least = max(needed, self.before + side)
        return least + (self.phase - least) % self.period


@dataclass(frozen=True)
class Padding:
    """For one size of picture: what the model is given, and what is kept of its output."""

    padded_size: Size
    before: tuple[int, int] = (0, 0)
    """Left and top."""

    columns: range | None = None
    rows: range | None = None

    def pad(self, frame: Frame) -> Frame:
        """The frame with its edges repeated."""
        if frame.size == self.padded_size:
            return frame
        sides = zip(self.before, frame.size, self.padded_size, strict=True)
        across, down = ((before, padded - side - before) for before, side, padded in sides)
        alpha = None if frame.alpha is None else np.pad(frame.alpha, (down, across), "edge")
        pixels = np.pad(frame.pixels, (down, across, (0, 0)), "edge")
        return replace(frame, pixels=pixels, alpha=alpha)

    @property
    def window(self) -> tuple[slice, ...]:
        """The rows and the columns of the output that are the picture."""
        spans = (self.rows, self.columns)
        return tuple(slice(None) if s is None else slice(s.start, s.stop) for s in spans)


def find_padding(output_size: OutputSize, scaling: tuple[AxisScaling, ...], size: Size) -> Padding:
    """The least padding with which a picture comes out whole."""
    natural = output_size(size)
    if natural and all(
        axis.margin == 0 and abs(got - side * axis.scale) < 1
        for axis, side, got in zip(scaling, size, natural, strict=True)
    ):
        return Padding(size)
    across, down = scaling
    columns = range(across.offset, across.offset + across.scaled(size[0]))
    rows = range(down.offset, down.offset + down.scaled(size[1]))
    for least in range(1, _MOST_PADDING, across.period):  # An icon may be too small for the model.
        padded = across.padded(max(size[0], least)), down.padded(max(size[1], least))
        output = output_size(padded)
        if output and output[0] >= columns.stop and output[1] >= rows.stop:
            return Padding(padded, (across.before, down.before), columns, rows)
    return Padding(size)


def find_scaling(output_size: OutputSize) -> tuple[AxisScaling, ...] | None:
    """How width and height scale, if the output grows in proportion to the input."""
    square = cache(lambda side: output_size((side, side)))
    sides = range(_PROBE_SIDE, _PROBE_SIDE + max(_PERIODS))
    start = next((side for side in sides if square(side)), None)
    if start is None:
        return None
    for period in _PERIODS:
        if steps := _steps(square, start, period):
            cycle = {side: out for side in range(start, start + period) if (out := square(side))}
            return tuple(
                _axis({side: out[axis] for side, out in cycle.items()}, steps[axis], period)
                for axis in (0, 1)
            )
    return None


def _steps(square: Callable[[int], Size | None], start: int, period: int) -> Size | None:
    """How much the output grows in each period, if that is always the same."""
    first, second = square(start), square(start + period)
    if not (first and second):
        return None
    steps = second[0] - first[0], second[1] - first[1]
    is_steady = min(steps) > 0 and all(
        square(start + count * period) == (first[0] + count * steps[0], first[1] + count * steps[1])
        for count in (2, _PROBE_SPAN // period + 1)
    )
    return steps if is_steady else None


def _axis(outputs: dict[int, int], step: int, period: int) -> AxisScaling:
    """Of the sizes in one period, take the one that the model's strides divide evenly.

    Strides that round down lose least there, and strides that round up lose most. The true margin
    is the same on both sides, so it is whichever of the two is even.
    """
    scale = Fraction(step, period)
    margins = {side - output / scale: side for side, output in outputs.items()}
    margin = next((m for m in (0, min(margins), max(margins)) if m in margins and m % 2 == 0), None)
    margin = min(margins) if margin is None else Fraction(margin)
    return AxisScaling(scale, margin, period, margins[margin] % period)
