"""Which of a model's ports hold pictures, and how their colours are scaled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wgconv.execution.pictures import channel_axis
from wgconv.ir import FLOAT, Array, DType, Graph, Shape, Value

Json = dict[str, Any]

_BYTE = np.dtype("uint8")
_LUMA = (0.299, 0.587, 0.114, 0)


@dataclass(frozen=True)
class Normalization:
    """The model sees `(value - mean) / std`, with mean and std in the order R, G, B."""

    mean: tuple[float, ...] = (0,)
    std: tuple[float, ...] = (1,)
    bgr: bool = False

    @staticmethod
    def of(mean: Any, std: Any, bgr: bool) -> Normalization:
        means, deviations = (np.asarray(given, float).ravel() for given in (mean, std))
        if not (np.isfinite([*means, *deviations]).all() and deviations.all()):
            raise ValueError(f"expected a finite mean and a std other than 0, got {mean} and {std}")
        return Normalization(tuple(means), tuple(deviations), bool(bgr))

    def to_tensor(self, channels: int, dtype: DType) -> tuple[Array, Array]:
        """A matrix and an offset from RGBA to an input's channels."""
        mean, std = self._per_channel(channels)
        shades = np.array([_LUMA]) if channels == 1 else np.eye(4)[:channels]
        order, scale = self._order(channels), _white(dtype) / std
        return (scale[:, None] * shades)[order], (-scale * mean)[order]

    def to_pixels(self, channels: int, dtype: DType) -> tuple[Array, Array]:
        """A matrix and an offset from an output's channels to RGBA."""
        mean, std = self._per_channel(channels)
        shades = np.array([[1], [1], [1], [0]]) if channels == 1 else np.eye(4)[:, :channels]
        opaque = (0, 0, 0, channels < 4)
        return (shades * std / _white(dtype))[:, self._order(channels)], shades @ mean + opaque

    def _per_channel(self, channels: int) -> list[Array]:
        for name, values in (("mean", self.mean), ("std", self.std)):
            if len(values) not in (1, channels):
                raise ValueError(f"{name} has {len(values)} values for {channels} channels")
        return [np.broadcast_to(values, channels) for values in (self.mean, self.std)]

    def _order(self, channels: int) -> list[int]:
        return [2, 1, 0, 3][:channels] if self.bgr and channels > 1 else list(range(channels))


def _white(dtype: DType) -> int:
    return 255 if dtype == _BYTE else 1


def picture_axes(shape: Shape, last: bool | None = None) -> tuple[int, int, int] | None:
    """The axes of the rows, columns and channels, if a shape is that of one picture.

    `last` is whether its channels come last, where that is known.
    """
    channels = channel_axis(shape, last)
    if channels is None or shape[:-3] not in ((), (1,)):
        return None
    if last is None and len(shape) == 3 and shape[0] == 1 and shape[1] != shape[2]:
        return None  # More likely one sequence, such as a spectrogram, than a grey picture.
    rows, columns = (axis for axis in range(len(shape))[-3:] if axis != channels)
    return rows, columns, channels


def describe_ports(
    graphs: Sequence[Graph], colours: Normalization
) -> tuple[list[Json], list[Json]]:
    """The manifest's inputs and outputs."""
    inputs, outputs = [], []
    channels, last = None, None
    for name in graphs[0].inputs:
        values = [graph.inputs[name] for graph in graphs]
        picture = None
        if axes := _common_axes(values, None):
            count = values[0].shape[axes[2]]
            # Further pictures with other channels are masks and the like.
            own = colours if channels in (None, count) else Normalization()
            picture = _picture(axes, *own.to_tensor(count, values[0].dtype))
            if channels is None:
                channels, last = count, axes[2] > axes[0]
        inputs.append(_port(name, values, picture))
    if channels is None and colours != Normalization():
        raise ValueError("mean, std and bgr are for pictures, and no input has the shape of one")
    for name in graphs[0].outputs:
        values = [graph.outputs[name] for graph in graphs]
        picture = None
        if axes := _common_axes(values, last):
            count = values[0].shape[axes[2]]
            own = colours if count == channels else Normalization()
            picture = _picture(axes, *own.to_pixels(count, values[0].dtype))
        outputs.append(_port(name, values, picture))
    return inputs, outputs


def _common_axes(values: Sequence[Value], last: bool | None) -> tuple[int, int, int] | None:
    """Those of a port that is a picture with the same channels in every plan."""
    axes = picture_axes(values[0].shape, last)
    if axes is None or values[0].dtype not in (FLOAT, _BYTE):
        return None
    forms = {(picture_axes(value.shape, last), value.shape[axes[2] :][:1]) for value in values}
    return axes if len(forms) == 1 and all(value.size for value in values) else None


def _picture(axes: Sequence[int], matrix: Array, offset: Array) -> Json:
    square = np.zeros((5, 4))
    square[: matrix.shape[1], : len(matrix)] = matrix.T
    square[4, : len(offset)] = offset
    return {"axes": axes, "colours": square.ravel().tolist()}


def _port(name: str, values: Sequence[Value], picture: Json | None) -> Json:
    shapes = [[int(size) for size in value.shape] for value in values]
    return {"name": name, "dtype": values[0].dtype.name, "shapes": shapes, "picture": picture}
