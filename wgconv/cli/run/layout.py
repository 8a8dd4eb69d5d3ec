"""Where a model's tensors keep a picture's rows, columns and channels."""

from __future__ import annotations

from dataclasses import dataclass

from wgconv.builder import Builder
from wgconv.cli.pictures.frames import Size
from wgconv.execution.network import Port
from wgconv.execution.pictures import PICTURE_CHANNELS, channel_axis
from wgconv.ir import Array, Shape, Value

ANY_SIZE = (None, None)


@dataclass(frozen=True)
class PictureLayout:
    """The form in which an input of a model takes a picture, or an output gives one."""

    channels: int = 3
    fixed_size: tuple[int | None, int | None] = ANY_SIZE
    """Width and height, where the model fixes them."""

    channels_last: bool = False
    batched: bool = True

    @staticmethod
    def of(port: Port) -> PictureLayout | None:
        """The layout of an input, if it can take a picture."""
        if port.shape is None:
            return PictureLayout()
        sizes = [size if isinstance(size, int) else None for size in port.shape]
        axis, batched = channel_axis(port.shape), len(sizes) == 4
        if axis is None and not (batched and sizes[1] is None):
            return None
        channels_last = axis == len(sizes) - 1
        channels = sizes.pop(1 if axis is None else axis) or 3
        return PictureLayout(channels, (sizes[-1], sizes[-2]), channels_last, batched)

    def shape(self, size: Size) -> Shape:
        """The shape of the input for a picture of this size."""
        width, height = size
        last, first = (height, width, self.channels), (self.channels, height, width)
        shape = last if self.channels_last else first
        return (1, *shape) if self.batched else shape

    def of_output(self, shape: Shape, is_class_map: bool) -> PictureLayout | None:
        """The layout of an output that is one item with rows and columns, going by this input's.

        A map of classes may lack its axis of channels.
        """
        rank = 4 if self.batched else 3
        if is_class_map and len(shape) == rank - 1:
            if self.batched and shape[0] != 1:
                return None
            return PictureLayout(1, (shape[-1], shape[-2]), True, self.batched)
        if len(shape) != rank or (self.batched and shape[0] != 1):
            return None
        first, middle, last = shape[-3:]
        planar = PictureLayout(first, (last, middle), False, self.batched)
        interleaved = PictureLayout(last, (middle, first), True, self.batched)
        alike, other = (interleaved, planar) if self.channels_last else (planar, interleaved)
        is_turned = other.channels in PICTURE_CHANNELS and min(alike.channels, middle) > 4
        return other if is_turned else alike

    @property
    def size(self) -> Size:
        """The size of an output."""
        width, height = self.fixed_size
        assert width is not None and height is not None
        return width, height

    def pixels(self, tensor: Array) -> Array:
        """A view of an output as (height, width, channels)."""
        item = tensor.reshape(self.shape(self.size)[-3:])
        return item if self.channels_last else item.transpose(1, 2, 0)

    def to_pixels(self, g: Builder, tensor: Value) -> Value:
        """An output as (1, height, width, channels)."""
        batch = tensor if self.batched else g.unsqueeze(tensor, [0])
        return batch if self.channels_last else g.transpose(batch, (0, 2, 3, 1))

    def from_pixels(self, g: Builder, pixels: Value) -> Value:
        """An input, from (1, height, width, channels)."""
        batch = pixels if self.channels_last else g.transpose(pixels, (0, 3, 1, 2))
        return batch if self.batched else g.reshape(batch, batch.shape[1:])
