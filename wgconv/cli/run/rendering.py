"""Runs a model whose result is a picture or a segmentation mask, and makes a frame of it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from wgconv.cli.pictures.frames import ColourSpace, Frame, Size, split_alpha
from wgconv.cli.pictures.transparency import bleed, with_transparency_of
from wgconv.cli.run import masks
from wgconv.cli.run.inference import Inference, all_finite
from wgconv.cli.run.inputs import Arguments
from wgconv.cli.run.layout import ANY_SIZE, PictureLayout
from wgconv.cli.run.padding import Padding, find_padding, find_scaling
from wgconv.cli.run.preprocessing import PixelOutput
from wgconv.errors import ModelError
from wgconv.execution.composition import without_declared_shapes
from wgconv.execution.network import Progress
from wgconv.execution.pictures import PICTURE_CHANNELS
from wgconv.ir import FLOAT, Array, DType, Shape
from wgconv.ir.types import element_type

_LEVEL_TYPES = ("uint8", "int8", "uint16")
"""A single channel of other integers, or of booleans, is a map of classes."""

_GREY = 192
"""A level that is far from zero in int8 too."""

_MOST_SHADE = 8
"""A mean that no result in 0..1 comes near, however it overshoots."""

_LARGER = 64
"""A step in size that the strides of most models divide."""

_Shapes = tuple[Shape | PictureLayout, ...]
"""For each input, the shape of its array or the layout of its picture."""


@dataclass(frozen=True)
class ImageOutput:
    """The output of a model that is written as a picture."""

    name: str
    layout: PictureLayout
    is_mask: bool


@dataclass(frozen=True)
class RenderPlan:
    """What is known of a call before it runs."""

    shapes: Mapping[str, Shape]
    output: ImageOutput | None
    padding: Padding | None
    pixels: PixelOutput | None
    """None for a mask, which is made of the model's own result."""

    @property
    def size(self) -> Size:
        """The size of the picture that is written."""
        if self.padding and self.padding.columns and self.padding.rows:
            return len(self.padding.columns), len(self.padding.rows)
        assert self.output is not None
        return self.output.layout.size


class Renderer:
    def __init__(self, inference: Inference) -> None:
        self.inference, self.options = inference, inference.options
        self._scaling = cache(lambda inputs: find_scaling(partial(self._output_size, inputs)))
        self._padding = cache(self._find_padding)
        self._of_any_size = without_declared_shapes(inference.network)
        self._levels: dict[str, DType] = {}

    def plan(self, arguments: Arguments) -> RenderPlan:
        inference, layout = self.inference, self.inference.layout(arguments)
        inference.check_memory(arguments, {})
        sizes = set(inference.sizes(arguments).values())
        padding = None
        inputs = tuple(
            PictureLayout.of(port) or () if isinstance(item, Frame) else item.shape
            for port, item in zip(inference.network.inputs, arguments, strict=True)
        )
        if len(sizes) == 1 and (not any(layout.fixed_size) or self._crops(arguments, inputs)):
            padding = self._padding(inputs, *sizes)
        shapes = (
            self._shapes_at(inputs, padding.padded_size)
            if padding and padding.columns
            else inference.output_shapes(arguments)
        )
        if shapes is None:
            shapes = {name: array.shape for name, array in inference.run(arguments).items()}
        output, pixels = self._image_output(shapes, layout), None
        if output and not output.is_mask:
            if output.name not in self._levels:
                self._levels[output.name] = self._find_levels(arguments, padding, output.name)
            source = _first_frame(arguments)
            pixels = PixelOutput(
                output.name,
                replace(output.layout, fixed_size=ANY_SIZE),  # One network serves all sizes.
                np.dtype(source.samples.working_dtype if source else "uint8"),
                self._levels[output.name],
                is_like_input=output.layout.channels == layout.channels,
            )
        inference.check_memory(arguments, shapes, pixels)
        return RenderPlan(shapes, output, padding, pixels)

    def render(self, arguments: Arguments, plan: RenderPlan, progress: Progress | None) -> Frame:
        assert plan.output is not None
        bled = tuple(bleed(item) if isinstance(item, Frame) else item for item in arguments)
        result = self.inference.run(bled, progress, plan.padding, plan.pixels)[plan.output.name]
        del bled
        source, window = _first_frame(arguments), plan.padding.window if plan.padding else ...
        if plan.output.is_mask:
            return self._mask(plan.output.layout.pixels(result)[window], source)
        return self._picture(result[0][window], self.inference.layout(arguments), source)

    def _find_levels(self, arguments: Arguments, padding: Padding | None, name: str) -> DType:
        """The type whose black and white an output has.

        A model that takes integers may give floats in 0..1 or in its input's levels. A dark picture
        would not tell which, so it is run once on grey.
        """
        network, frames = self.inference.network, self.inference.sizes(arguments)
        given = element_type(next(port.dtype for port in network.outputs if port.name == name))
        taken = element_type(network.inputs[min(frames)].dtype) if frames else FLOAT
        if given != FLOAT or taken == FLOAT or self.options.preprocessing.is_given:
            return given
        grey = tuple(
            Frame(np.full_like(item.pixels, _GREY, np.uint8)) if isinstance(item, Frame) else item
            for item in arguments
        )
        result = self.inference.run(grey, padding=padding)[name]
        return taken if np.abs(result).mean() > _MOST_SHADE else FLOAT

    def _mask(self, values: Array, source: Frame | None) -> Frame:
        if np.isnan(values.max()):
            raise self.inference.not_finite()
        size = source.size if source and not self.options.crop else values.shape[1::-1]
        frame = masks.mask_frame(values, (size[0], size[1]))
        return replace(frame, milliseconds=source.milliseconds) if source else frame

    def _picture(self, values: Array, layout: PictureLayout, source: Frame | None) -> Frame:
        # A float picture may mark its gaps with NaN, which a float TIFF keeps.
        is_float = values.dtype.kind == "f"
        if is_float and source and not all_finite(values) and all_finite(source.pixels):
            raise self.inference.not_finite()
        pixels, alpha = split_alpha(values)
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
        dtypes = {port.name: port.dtype for port in self.inference.network.outputs}
        for name, shape in shapes.items():
            is_class_map = dtypes[name].kind != "f" and dtypes[name].name not in _LEVEL_TYPES
            found = layout.of_output(shape, is_class_map or self.options.mask)
            if found is None or not 0 < found.channels <= masks.MOST_CLASSES:
                continue
            is_mask = (
                self.options.mask
                or found.channels not in PICTURE_CHANNELS
                or (is_class_map and found.channels == 1)
            )
            if math.prod(found.size) > is_mask:  # Scores for one pixel are a classifier's.
                outputs.append(ImageOutput(name, found, is_mask))
        return min(outputs, key=lambda output: output.is_mask, default=None)

    def _crops(self, arguments: Arguments, inputs: _Shapes) -> bool:
        """Whether a model of fixed size gives no whole multiple of it, and also fits a larger one.

        Exporters fix the size of models that would take any, and these can still be padded.
        """
        shapes = self.inference.output_shapes(arguments) or {}
        output = self._image_output(shapes, self.inference.layout(arguments))
        [(width, height)] = set(self.inference.sizes(arguments).values())
        if output is None or output.is_mask or output.layout.size[0] % width == 0:
            return False
        return self._output_size(inputs, (width + _LARGER, height + _LARGER)) is not None

    def _find_padding(self, inputs: _Shapes, size: Size) -> Padding | None:
        if self._shapes_at(inputs, size) and not self._output_size(inputs, size):
            return None  # The size fits, and the model makes no picture.
        scaling = self._scaling(inputs)
        return find_padding(partial(self._output_size, inputs), scaling, size) if scaling else None

    def _output_size(self, inputs: _Shapes, size: Size) -> Size | None:
        layout = next(item for item in inputs if isinstance(item, PictureLayout))
        output = self._image_output(self._shapes_at(inputs, size), layout)
        return output.layout.size if output else None

    def _shapes_at(self, inputs: _Shapes, size: Size) -> Mapping[str, Shape]:
        shapes = [item.shape(size) if isinstance(item, PictureLayout) else item for item in inputs]
        try:
            return self._of_any_size.output_shapes(*shapes)
        except (ValueError, ModelError):
            return {}


def _first_frame(arguments: Arguments) -> Frame | None:
    return next((item for item in arguments if isinstance(item, Frame)), None)
