"""The nodes that turn pixels into a model's tensor, and a tensor into pixels, on the device."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wgconv.builder import Builder
from wgconv.cli.pictures.frames import LUMA, white_of
from wgconv.cli.run.layout import PictureLayout
from wgconv.ir import FLOAT, DType, Value

_CHANNEL_AXIS = 3
_BLUE_FIRST = (2, 1, 0, 3)


@dataclass(frozen=True)
class PixelOutput:
    """An output that comes back as pixels of the type `dtype`."""

    name: str
    layout: PictureLayout
    dtype: DType
    levels: DType
    """The type whose black and white the output has."""

    is_like_input: bool
    """Whether mean and scale are undone. With other channels it is a map, in units of its own."""


@dataclass(frozen=True)
class Preprocessing:
    """The model sees `(value - mean) * scale`, with mean and scale in the order R, G, B.

    An input of integers gets the levels from black to white, unless a mean or a scale is given.
    Pixels are (1, height, width, channels), in one of a frame's types.
    """

    mean: tuple[float, ...] = (0,)
    scale: tuple[float, ...] = (1,)
    bgr: bool = False

    def check(self, channels: int, dtype: DType) -> None:
        """Refuse a mean or a scale that does not suit an input."""
        for option, values in (("--mean", self.mean), ("--scale or --std", self.scale)):
            if len(values) not in (1, channels):
                raise ValueError(f"{option} has {len(values)} values for {channels} channels")
        ends = (np.array([[0], [1]]) - self.mean) * self.scale
        low, high = ends.min().round(), ends.max().round()
        if dtype.kind in "iu" and (low < np.iinfo(dtype).min or high > np.iinfo(dtype).max):
            raise ValueError(
                f"the model takes {dtype}, which cannot hold the {low:g} to {high:g} "
                "that --mean, --std and --scale give: leave them out"
            )

    def to_tensor(self, layout: PictureLayout, dtype: DType, g: Builder, pixels: Value) -> Value:
        """The value for an input of this layout and element type."""
        shades = _in_channels(g, pixels, layout.channels)
        x = _apply(g, "mul", _apply(g, "sub", shades, self.mean), self.scale)
        if dtype != FLOAT:
            black, white = (0, 1) if self.is_given else _black_and_white(dtype)
            x = g.cast(g.apply("round", g.linear(x, white - black, black)), dtype)
        return layout.from_pixels(g, self._reordered(g, x))

    def to_pixels(self, output: PixelOutput, g: Builder, tensor: Value) -> Value:
        """Pixels from an output. The call raises rather than clip NaN or infinity."""
        shades, dtype = self._reordered(g, output.layout.to_pixels(g, tensor)), output.dtype
        if output.levels != FLOAT:
            black, white = _black_and_white(output.levels)
            shades = g.apply("div", g.linear(g.cast(shades, FLOAT), 1, -black), white - black)
        elif output.is_like_input:
            shades = _apply(g, "add", _apply(g, "div", shades, self.scale), self.mean)
        if dtype == FLOAT:
            return shades
        clipped = g.apply("clip", g.apply("finite", shades), 0, 1)
        return g.cast(g.linear(clipped, white_of(dtype), 0.5), dtype)

    @property
    def is_given(self) -> bool:
        return (self.mean, self.scale) != (Preprocessing.mean, Preprocessing.scale)

    def _reordered(self, g: Builder, x: Value) -> Value:
        channels = x.shape[_CHANNEL_AXIS]
        if not self.bgr or channels == 1:
            return x
        return g.index_select(x, _CHANNEL_AXIS, _BLUE_FIRST[:channels])


def _in_channels(g: Builder, pixels: Value, channels: int) -> Value:
    """Shades with white at 1. Grey and RGB become whichever of the two is wanted."""
    if channels == 1 and pixels.shape[_CHANNEL_AXIS] == 3:
        colours = (_shades(g, plane) for plane in g.split(pixels, _CHANNEL_AXIS, (1, 1, 1)))
        return g.combine("add", map(g.linear, colours, LUMA.tolist()))
    return _shades(g, g.expand(pixels, (channels,)))


def _shades(g: Builder, pixels: Value) -> Value:
    if pixels.dtype == FLOAT:
        return pixels
    return g.apply("div", g.cast(pixels, FLOAT), white_of(pixels.dtype))


def _apply(g: Builder, function: str, x: Value, numbers: tuple[float, ...]) -> Value:
    """Arithmetic with a number for each channel, unless it changes nothing."""
    neutral = 1 if function in ("mul", "div") else 0
    return x if set(numbers) == {neutral} else g.apply(function, x, Value.literal(numbers, FLOAT))


def _black_and_white(dtype: DType) -> tuple[int, int]:
    """Wide integers hold the levels of a byte, and int8 holds them less 128."""
    return {"bool": (0, 1), "int8": (-128, 127), "uint16": (0, 65535)}.get(dtype.name, (0, 255))
