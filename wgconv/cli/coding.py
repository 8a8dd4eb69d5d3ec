"""How a picture's planes become a model's tensor, and a tensor becomes planes again."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wgconv.execution.network import Port
from wgconv.ir.constants import Array, Shape

_PICTURE_CHANNELS = (1, 3, 4)


@dataclass(frozen=True)
class Slot:
    """The form in which an input of a model takes a picture."""

    channels: int = 3
    size: tuple[int | None, int | None] = (None, None)
    """Width and height, where the model fixes them."""

    channels_last: bool = False
    batched: bool = True

    @staticmethod
    def of(port: Port) -> Slot:
        if port.shape is None:
            return Slot()
        fixed = [size if isinstance(size, int) else None for size in port.shape]
        if len(fixed) in (3, 4):
            first, middle, last = fixed[-3:]
            if first in _PICTURE_CHANNELS:
                return Slot(first, (last, middle), False, len(fixed) == 4)
            if last in _PICTURE_CHANNELS:
                return Slot(last, (middle, first), True, len(fixed) == 4)
            if first is None and len(fixed) == 4:
                return Slot(3, (last, middle))
        raise ValueError(f"the model's input {port.name!r} of shape {port.shape} is no picture")

    def holds_picture(self, shape: Shape) -> bool:
        """Whether an output of this shape is one picture, laid out as the input is."""
        if len(shape) != 3 + self.batched or (self.batched and shape[0] != 1):
            return False
        channels, *sides = shape[::-1][:3] if self.channels_last else shape[-3:]
        return channels in _PICTURE_CHANNELS and min(sides) > 0


@dataclass(frozen=True)
class Coding:
    """The model sees `(value - mean) * scale`, with mean and scale in the order R, G, B."""

    mean: tuple[float, ...]
    scale: tuple[float, ...]
    size: tuple[int, int] | None
    bgr: bool

    def encode(self, planes: Array, slot: Slot) -> Array:
        if self._normalises:
            mean, scale = self._per_channel(len(planes))
            planes = (planes - mean) * scale
        planes = self._reorder(planes)
        tensor = planes.transpose(1, 2, 0) if slot.channels_last else planes
        return tensor[None] if slot.batched else tensor

    def decode(self, tensor: Array, slot: Slot) -> Array:
        """Planes from an output that `slot.holds_picture`. The tensor may be overwritten."""
        planes = tensor[0] if slot.batched else tensor
        planes = self._reorder(planes.transpose(2, 0, 1) if slot.channels_last else planes)
        # With another number of channels it is a mask or a map, not in the input's units.
        if self._normalises and len(planes) == slot.channels:
            mean, scale = self._per_channel(len(planes))
            planes /= scale
            planes += mean
        return planes

    @property
    def _normalises(self) -> bool:
        return any(self.mean) or set(self.scale) != {1}

    def _per_channel(self, channels: int) -> list[Array]:
        for option, values in (("--mean", self.mean), ("--scale", self.scale)):
            if len(values) not in (1, channels):
                raise ValueError(f"{option} has {len(values)} values for {channels} channels")
        return [np.array(v, np.float32).reshape(-1, 1, 1) for v in (self.mean, self.scale)]

    def _reorder(self, planes: Array) -> Array:
        if not self.bgr:
            return planes
        return planes[[2, 1, 0, 3]] if len(planes) == 4 else planes[::-1]
