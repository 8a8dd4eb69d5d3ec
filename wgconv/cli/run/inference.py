"""Calls a network on arrays and frames."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from wgconv.cli.host_memory import check_fits
from wgconv.cli.pictures.frames import Frame, Size
from wgconv.cli.run.inputs import Arguments
from wgconv.cli.run.layout import PictureLayout
from wgconv.cli.run.options import RunOptions
from wgconv.execution.network import Network, Progress
from wgconv.ir import Array, Shape

if TYPE_CHECKING:
    from wgconv.cli.run.padding import Padding

_CLASSIFIER_SIDE = 224
"""The size at which a classifier that takes any size sees a picture."""

_BYTES_A_VALUE = 6
"""A float32, and about two bytes for the same sample in a decoded or an encoded picture."""


class Inference:
    """A network together with the way in which pictures are fitted to its inputs."""

    def __init__(self, network: Network, options: RunOptions) -> None:
        self.network, self.options = network, options

    def layout(self, arguments: Arguments) -> PictureLayout:
        """The layout of the first input that is given a picture. Outputs are read alike."""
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

    def input_shapes(self, arguments: Arguments, size: Size | None = None) -> tuple[Shape, ...]:
        """The shapes of the model's inputs, with the frames at `size` if that is given."""
        sizes = self.sizes(arguments)
        return tuple(
            self._layout(index).shape(size or sizes[index])
            if isinstance(item, Frame)
            else item.shape
            for index, item in enumerate(arguments)
        )

    @property
    def knows_shapes(self) -> bool:
        """Whether the shapes of the outputs follow from those of the inputs."""
        return not any(port.on_host for port in self.network.inputs)

    def output_shapes(self, arguments: Arguments, size: Size | None = None) -> Mapping[str, Shape]:
        if not self.knows_shapes:
            return {name: array.shape for name, array in self.run(arguments).items()}
        try:
            return self.network.output_shapes(*self.input_shapes(arguments, size))
        except ValueError as error:
            hint = "; try another --size" if self.sizes(arguments) else ""
            raise ValueError(f"{error}{hint}") from None

    def check_memory(self, arguments: Arguments, outputs: Mapping[str, Shape]) -> None:
        """Refuse at once a call whose pictures and results cannot be held."""
        shapes = self.input_shapes(arguments)
        sizes = self.sizes(arguments)
        values = sum(map(math.prod, [*(shapes[index] for index in sizes), *outputs.values()]))
        pictures = " and ".join(f"{width}x{height}" for width, height in sizes.values())
        check_fits(values * _BYTES_A_VALUE, f"running at {pictures}" if sizes else "the result")

    def resized(self, arguments: Arguments) -> Arguments:
        """The arguments with each frame at the size at which the model sees it."""
        items = list(arguments)
        for index, size in self.sizes(arguments).items():
            from wgconv.cli.pictures.geometry import resized

            frame = items[index]
            assert isinstance(frame, Frame)
            items[index] = resized(frame, size, crop=self.options.crop)
        return tuple(items)

    def tensors(self, resized: Arguments, padding: Padding | None = None) -> list[Array]:
        encode = self.options.preprocessing.encode
        return [
            encode(padding.pad(item) if padding else item, self._layout(index))
            if isinstance(item, Frame)
            else item
            for index, item in enumerate(resized)
        ]

    def run(self, arguments: Arguments, progress: Progress | None = None) -> dict[str, Array]:
        return self.run_tensors(self.tensors(self.resized(arguments)), progress)

    def run_tensors(self, tensors: list[Array], progress: Progress | None) -> dict[str, Array]:
        result = self.network(*tensors, progress=progress)
        return result if isinstance(result, dict) else {self.network.outputs[0].name: result}

    def not_finite(self) -> ValueError:
        """The error for a result that has NaN or infinity where a shade or a score should be."""
        is_half = self.network.precision == "fp16"
        advice = ", as happens when fp16 overflows: try --precision fp32" if is_half else ""
        return ValueError(f"the model's result has NaN or infinity in it{advice}")

    def _layout(self, index: int) -> PictureLayout:
        port = self.network.inputs[index]
        if layout := PictureLayout.of(port):
            return layout
        raise ValueError(f"the model's input {port.name!r} of shape {port.shape} is no picture")


def all_finite(array: Array) -> bool:
    """Whether there is no NaN and no infinity. This makes no array of the same size."""
    return not array.size or bool(np.isfinite(array.min()) and np.isfinite(array.max()))
