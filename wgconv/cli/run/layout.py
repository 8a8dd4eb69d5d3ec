"""Where a model's tensors keep a picture's rows, columns and channels."""

from __future__ import annotations

from dataclasses import dataclass

from wgconv.cli.pictures.frames import Size
from wgconv.execution.network import Port
from wgconv.ir import Array, Shape

PICTURE_CHANNELS = (1, 3, 4)


@dataclass(frozen=True)
class PictureLayout:
    """The form in which an input of a model takes a picture. Its outputs are laid out alike."""

    channels: int = 3
    fixed_size: tuple[int | None, int | None] = (None, None)
    """Width and height, where the model fixes them."""

    channels_last: bool = False
    batched: bool = True

    @staticmethod
    def of(port: Port) -> PictureLayout | None:
        """The layout of an input, if it can take a picture."""
        if port.shape is None:
            return PictureLayout()
        if len(port.shape) not in (3, 4):
            return None
        first, middle, last = (size if isinstance(size, int) else None for size in port.shape[-3:])
        batched = len(port.shape) == 4
        if first in PICTURE_CHANNELS:
            return PictureLayout(first, (last, middle), False, batched)
        if last in PICTURE_CHANNELS:
            return PictureLayout(last, (middle, first), True, batched)
        if first is None and batched:
            return PictureLayout(3, (last, middle))
        return None

    def shape(self, size: Size) -> Shape:
        """The shape of the input for a picture of this size."""
        width, height = size
        last, first = (height, width, self.channels), (self.channels, height, width)
        shape = last if self.channels_last else first
        return (1, *shape) if self.batched else shape

    def pixel_shape(self, shape: Shape) -> tuple[int, int, int] | None:
        """(height, width, channels), if a tensor of this shape is one item laid out so."""
        if len(shape) != (4 if self.batched else 3) or (self.batched and shape[0] != 1):
            return None
        first, middle, last = shape[-3:]
        return (first, middle, last) if self.channels_last else (middle, last, first)

    def pixels(self, tensor: Array) -> Array:
        """A view of such a tensor as (height, width, channels)."""
        item = tensor[0] if self.batched else tensor
        return item if self.channels_last else item.transpose(1, 2, 0)
