"""Runs a model whose result is a picture or a segmentation mask, and makes a frame of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from wgconv.cli.pictures.frames import ColourSpace, Frame, Size, split_alpha
from wgconv.cli.pictures.transparency import bleed, with_transparency_of
from wgconv.cli.run import masks
from wgconv.cli.run.inference import Inference, all_finite
from wgconv.cli.run.inputs import Arguments
from wgconv.cli.run.layout import PICTURE_CHANNELS, PictureLayout
from wgconv.cli.run.padding import Padding, find_padding, find_scaling
from wgconv.errors import ModelError
from wgconv.execution.network import Progress
from wgconv.ir import Array, Shape

_Shapes = tuple[Shape | PictureLayout, ...]
"""For each input, the shape of its array or the layout of its picture."""


@dataclass(frozen=True)
class ImageOutput:
    """The output of a model that is written as a picture."""

    name: str
    size: Size
    is_mask: bool


@dataclass(frozen=True)
class RenderPlan:
    """What is known of a call before it runs."""

    shapes: Mapping[str, Shape]
    output: ImageOutput | None
    padding: Padding | None


class Renderer:
    def __init__(self, inference: Inference) -> None:
        self.inference, self.options = inference, inference.options
        self._scaling = cache(lambda inputs: find_scaling(partial(self._output_size, inputs)))
        self._padding = cache(self._find_padding)

    def plan(self, arguments: Arguments) -> RenderPlan:
        inference, layout = self.inference, self.inference.layout(arguments)
        inference.check_memory(arguments, {})
        sizes = set(inference.sizes(arguments).values())
        padding = None
        if len(sizes) == 1 and inference.knows_shapes and not any(layout.fixed_size):
            inputs = tuple(
                PictureLayout.of(port) or () if isinstance(item, Frame) else item.shape
                for port, item in zip(inference.network.inputs, arguments, strict=True)
            )
            padding = self._padding(inputs, *sizes)
        shapes = inference.output_shapes(arguments, padding.padded_size if padding else None)
        inference.check_memory(arguments, shapes)
        output = self._image_output(shapes, layout)
        if output and padding and padding.columns and padding.rows:
            output = replace(output, size=(len(padding.columns), len(padding.rows)))
        return RenderPlan(shapes, output, padding)

    def render(self, arguments: Arguments, plan: RenderPlan, progress: Progress | None) -> Frame:
        assert plan.output is not None
        inference, layout = self.inference, self.inference.layout(arguments)
        source = next((item for item in arguments if isinstance(item, Frame)), None)
        bled = tuple(bleed(item) if isinstance(item, Frame) else item for item in arguments)
        tensors = inference.tensors(inference.resized(bled), plan.padding)
        result = inference.run_tensors(tensors, progress)[plan.output.name]
        del bled, tensors
        values = layout.pixels(result)[plan.padding.window if plan.padding else ...]
        if plan.output.is_mask:
            return self._mask(values, source)
        return self._picture(values, layout, source)

    def _mask(self, values: Array, source: Frame | None) -> Frame:
        if np.isnan(values.max()):
            raise self.inference.not_finite()
        size = source.size if source and not self.options.crop else values.shape[1::-1]
        frame = masks.mask_frame(values, (size[0], size[1]))
        return replace(frame, milliseconds=source.milliseconds) if source else frame

    def _picture(self, values: Array, layout: PictureLayout, source: Frame | None) -> Frame:
        # A float picture may mark its gaps with NaN, which a float TIFF keeps.
        if not all_finite(values) and (source is None or all_finite(source.pixels)):
            raise self.inference.not_finite()
        dtype = source.samples.working_dtype if source else "uint8"
        pixels, alpha = split_alpha(self.options.preprocessing.decode(values, layout, dtype))
        if source is None:
            return Frame(pixels, alpha)
        frame = replace(source, pixels=pixels, alpha=alpha)
        if values.shape[2] == 1 and layout.channels > 1:  # a map of depth or the like
            frame = replace(frame, colour_space=ColourSpace())
        if values.shape[2] == 4:
            return frame
        if self.options.crop:
            [source] = (f for f in self.inference.resized((source,)) if isinstance(f, Frame))
        return with_transparency_of(source, frame)

    def _image_output(
        self, shapes: Mapping[str, Shape], layout: PictureLayout
    ) -> ImageOutput | None:
        """The first output that is a picture, or else the first that is a mask."""
        outputs = []
        for name, shape in shapes.items():
            height, width, channels = layout.pixel_shape(shape) or (0, 0, 0)
            is_mask = self.options.mask or channels not in PICTURE_CHANNELS
            if height * width > is_mask and 0 < channels <= masks.MOST_CLASSES:
                outputs.append(ImageOutput(name, (width, height), is_mask))
        return min(outputs, key=lambda output: output.is_mask, default=None)

    def _find_padding(self, inputs: _Shapes, size: Size) -> Padding | None:
        if self._shapes_at(inputs, size) and not self._output_size(inputs, size):
            return None  # The size fits, and the model makes no picture.
        scaling = self._scaling(inputs)
        return find_padding(partial(self._output_size, inputs), scaling, size) if scaling else None

    def _output_size(self, inputs: _Shapes, size: Size) -> Size | None:
        layout = next(item for item in inputs if isinstance(item, PictureLayout))
        output = self._image_output(self._shapes_at(inputs, size), layout)
        return output.size if output else None

    def _shapes_at(self, inputs: _Shapes, size: Size) -> Mapping[str, Shape]:
        shapes = [item.shape(size) if isinstance(item, PictureLayout) else item for item in inputs]
        try:
            return self.inference.network.output_shapes(*shapes)
        except (ValueError, ModelError):
            return {}
