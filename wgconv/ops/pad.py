"""Padding and cropping."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wgconv.ir import Array, Border, Shape
from wgconv.ops.shapes import check_choice, check_rank
from wgconv.ops.take import OUTSIDE, Take, TakingOp


@dataclass(frozen=True)
class Pad(TakingOp):
    """Adds positions before and after each axis, as numpy.pad does. Negative counts crop first."""

    before: tuple[int, ...]
    after: tuple[int, ...]
    mode: str = "constant"
    value: float = 0.0

    def __post_init__(self) -> None:
        check_choice("the padding mode", self.mode, ("constant", "reflect", "edge", "wrap"))

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_rank("Pad", len(self.before), shape)
        check_rank("Pad", len(self.after), shape)
        sizes = []
        for size, before, after in zip(shape, self.before, self.after, strict=True):
            kept = size + min(before, 0) + min(after, 0)
            sizes.append(before + size + after)
            if sizes[-1] < 0 or (sizes[-1] > 0 and kept <= 0 and self.mode != "constant"):
                raise ValueError(
                    f"{self.mode} padding by {self.before} and {self.after} expects a larger "
                    f"tensor than one of shape {shape}"
                )
        return tuple(sizes)

    def border(self) -> Border | None:
        borders: dict[str, Border] = {"edge": "edge", "reflect": "reflect"}
        return "zero" if (self.mode, self.value) == ("constant", 0) else borders.get(self.mode)

    def take(self, shape: Shape) -> Take:
        positions = {
            axis: self._positions(size, before, after)
            for axis, (size, before, after) in enumerate(
                zip(shape, self.before, self.after, strict=True)
            )
            if before or after
        }
        return Take.of(positions, shape, self.value)

    def _positions(self, size: int, before: int, after: int) -> Array:
        if self.mode == "constant":
            positions = np.arange(-before, size + after)
            return np.where((positions >= 0) & (positions < size), positions, OUTSIDE)
        kept = np.arange(max(-before, 0), size + min(after, 0))
        padded: Array = np.pad(kept, (max(before, 0), max(after, 0)), self.mode)  # type: ignore[call-overload]
        return padded
