"""Calls a network on arrays and frames. Frames cross to the device and back in their own types."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np

from wgconv.cli.host_memory import check_fits
from wgconv.cli.pictures.frames import Frame, Size, white_of
from wgconv.cli.run.inputs import Arguments
from wgconv.cli.run.layout import PictureLayout
from wgconv.cli.run.options import RunOptions
from wgconv.cli.run.preprocessing import PixelOutput
from wgconv.execution.composition import Conversion, with_conversions
from wgconv.execution.network import Network, Progress
from wgconv.execution.profile import Profile
from wgconv.execution.program import DataDependentError
from wgconv.ir import FLOAT, Array, DType, Shape
from wgconv.ir.types import element_type
from wgconv.ops.elementwise.functions import FINITE

if TYPE_CHECKING:
    from wgconv.cli.run.padding import Padding

_CLASSIFIER_SIDE = 224
"""The size at which a classifier that takes any size sees a picture."""

_COPIES_OF_AN_INPUT = 2
"""The frame, and the one that is padded or has its colours spread."""

_COPIES_OF_A_PICTURE = 3
"""The result, and what its encoder makes of it."""


class Inference:
    """A network together with the way in which pictures are fitted to its inputs."""

    def __init__(self, network: Network, options: RunOptions) -> None:
        self.network, self.options = network, options
        # Each has its own copy of the weights on the device, and there is one memory budget.
        self._network_for = lru_cache(maxsize=1)(self._with_conversions)

    def layout(self, arguments: Arguments) -> PictureLayout:
        """The layout of the first input that is given a picture."""
        for index, item in enumerate(arguments):
            if isinstance(item, Frame):
                return self._layout(index)
        return PictureLayout()

    def sizes(self, arguments: Arguments) -> dict[int, Size]:
        """The size at which the model sees each frame, by the position of its input."""
        sizes = {}
        for index, item in enumerate(arguments):
            if isinstance(item, Frame):
                width, height = self._layout(index).fixed_size
                usual = item.size if self.options.top is None else (_CLASSIFIER_SIDE,) * 2
                sizes[index] = self.options.size or (width or usual[0], height or usual[1])
        return sizes

    def input_shapes(self, arguments: Arguments) -> tuple[Shape, ...]:
        sizes = self.sizes(arguments)
        return tuple(
            self._layout(index).shape(sizes[index]) if isinstance(item, Frame) else item.shape
            for index, item in enumerate(arguments)
        )

    def output_shapes(self, arguments: Arguments) -> Mapping[str, Shape] | None:
        """The shapes of the outputs, or None if only running the model can tell."""
        if any(port.on_host for port in self.network.inputs):
            return None
        try:
            return self.network.output_shapes(*self.input_shapes(arguments))
        except DataDependentError:
            return None
        except ValueError as error:
            hint = "; try another --size" if self.sizes(arguments) else ""
            raise ValueError(f"{error}{hint}") from None

    def check_memory(
        self, arguments: Arguments, outputs: Mapping[str, Shape], pixels: PixelOutput | None = None
    ) -> None:
        """Refuse at once a call whose pictures and results cannot be held."""
        shapes, sizes, needed = self.input_shapes(arguments), self.sizes(arguments), 0
        for index, frame in enumerate(arguments):
            if isinstance(frame, Frame):
                dtype = frame.pixels.dtype if frame.size == sizes[index] else FLOAT
                needed += _COPIES_OF_AN_INPUT * dtype.itemsize * math.prod(shapes[index])
        if pixels:
            needed += _COPIES_OF_A_PICTURE * pixels.dtype.itemsize * math.prod(outputs[pixels.name])
        else:
            needed += FLOAT.itemsize * sum(map(math.prod, outputs.values()))
        pictures = " and ".join(f"{width}x{height}" for width, height in sizes.values())
        check_fits(needed, f"running at {pictures}" if sizes else "the result")

    def resized(self, arguments: Arguments) -> Arguments:
        """The arguments with each frame at the size at which the model sees it."""
        items = list(arguments)
        for index, size in self.sizes(arguments).items():
            from wgconv.cli.pictures.geometry import resized

            frame = items[index]
            assert isinstance(frame, Frame)
            items[index] = resized(frame, size, crop=self.options.crop)
        return tuple(items)

    def run(
        self,
        arguments: Arguments,
        progress: Progress | None = None,
        padding: Padding | None = None,
        pixels: PixelOutput | None = None,
    ) -> dict[str, Array]:
        """The model's outputs by name, or only the one that is wanted as `pixels`."""
        network, arrays = self._prepared(arguments, padding, pixels)
        try:
            result = network(*arrays, progress=progress)
        except ValueError as error:
            if str(error).endswith(FINITE.failure):
                raise self.not_finite() from None
            raise
        if isinstance(result, dict):
            return result
        return {(pixels or self.network.outputs[0]).name: result}

    def profile(
        self,
        arguments: Arguments,
        padding: Padding | None = None,
        pixels: PixelOutput | None = None,
    ) -> Profile:
        network, arrays = self._prepared(arguments, padding, pixels)
        return network.profile(*arrays)

    def not_finite(self) -> ValueError:
        """The error for a result that has NaN or infinity where a shade or a score should be."""
        is_half = self.network.precision == "fp16"
        advice = ", as happens when fp16 overflows: try --precision fp32" if is_half else ""
        return ValueError(f"the model's result has NaN or infinity in it{advice}")

    def _prepared(
        self, arguments: Arguments, padding: Padding | None, pixels: PixelOutput | None
    ) -> tuple[Network, list[Array]]:
        arrays, frame_types = [], {}
        for index, item in enumerate(self.resized(arguments)):
            if isinstance(item, Frame):
                frame = padding.pad(item) if padding else item
                item = _samples(frame, self._layout(index).channels)[None]
                frame_types[index] = item.dtype
            arrays.append(item)
        return self._network_for(tuple(frame_types.items()), pixels), arrays

    def _with_conversions(
        self, frame_types: tuple[tuple[int, DType], ...], pixels: PixelOutput | None
    ) -> Network:
        preprocessing, inputs, outputs = self.options.preprocessing, {}, None
        for index, dtype in frame_types:
            port, layout = self.network.inputs[index], self._layout(index)
            preprocessing.check(layout.channels, port.dtype)
            convert = partial(preprocessing.to_tensor, layout, element_type(port.dtype))
            inputs[port.name] = Conversion("pixels", dtype, convert)
        if pixels:
            if pixels.is_like_input:
                preprocessing.check(pixels.layout.channels, FLOAT)
            convert = partial(preprocessing.to_pixels, pixels)
            outputs = {pixels.name: Conversion("pixels", pixels.dtype, convert)}
        return with_conversions(self.network, inputs, outputs)

    def _layout(self, index: int) -> PictureLayout:
        port = self.network.inputs[index]
        if layout := PictureLayout.of(port):
            return layout
        raise ValueError(f"the model's input {port.name!r} of shape {port.shape} is no picture")


def _samples(frame: Frame, channels: int) -> Array:
    """What crosses to the device: grey or RGB as it is, or RGBA for a model of four channels."""
    if channels < 4:
        return frame.pixels
    samples = frame.in_rgb().with_alpha(frame.pixels.dtype)
    missing = ((0, 0), (0, 0), (0, 4 - samples.shape[2]))
    return np.pad(samples, missing, constant_values=white_of(samples.dtype))


def all_finite(array: Array) -> bool:
    """Whether there is no NaN and no infinity. This makes no array of the same size."""
    return not array.size or bool(np.isfinite(array.min()) and np.isfinite(array.max()))
