"""Moving square blocks of pixels into channels and back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wgconv.ir import Emitter, Operand, Region, Shape, TileRule
from wgconv.ops.iterator import View
from wgconv.ops.shapes import check_choice, check_rank
from wgconv.ops.strided import MovementOp, clear_padding, copy
from wgconv.rounding import ceil_div


@dataclass(frozen=True)
class _BlockShuffle(MovementOp):
    """Both directions are copies over the axes (n, c, y, row in block, x, column in block)."""

    block: int
    mode: str = "DCR"
    """The deep tensor's channels run over (row, column, c), or for CRD (c, row, column)."""

    def __post_init__(self) -> None:
        check_choice("the mode", self.mode, ("DCR", "CRD"))
        if self.block < 1:
            raise ValueError(f"expected a block size of 1 or more, but got {self.block}")

    def _views(self, deep: Operand, wide: Operand) -> tuple[Shape, View, View]:
        """The six axes, and where they lie in the tensor of many channels and in the other."""
        block = self.block
        batch, _, height, width = deep.shape
        channels = wide.shape[1]
        n, c, y, x = deep.strides
        if self.mode == "DCR":
            in_deep = (n, c, y, c * channels * block, x, c * channels)
        else:
            in_deep = (n, c * block * block, y, c * block, x, c)
        n, c, y, x = wide.strides
        return (
            (batch, channels, height, block, width, block),
            replace(View.of(deep), strides=in_deep, padded=False),
            replace(View.of(wide), strides=(n, c, y * block, y, x * block, x)),
        )

    def _regions(self, shape: Shape, blocks: Region) -> tuple[Region, Region]:
        """The regions of the deep and the wide tensor for ranges of n, c, y and x in blocks."""
        n, c, y, x = blocks
        if self.mode == "DCR":
            c = range(shape[1])
        deep = (n, _scaled(c, self.block**2), y, x)
        return deep, (n, c, _scaled(y, self.block), _scaled(x, self.block))


@dataclass(frozen=True)
class DepthToSpace(_BlockShuffle):
    """(n, c * block², h, w) to (n, c, h * block, w * block). PyTorch's PixelShuffle is CRD."""

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_rank("DepthToSpace", 4, shape)
        n, c, h, w = shape
        if c % self.block**2:
            raise ValueError(
                f"DepthToSpace expects a multiple of {self.block**2} channels, but got {shape}"
            )
        return (n, c // self.block**2, h * self.block, w * self.block)

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        shape, deep, wide = self._views(inputs[0], output)
        copy(emitter, shape, deep, wide)

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        n, c, y, x = region
        blocks = (n, c, _covering(y, self.block), _covering(x, self.block))
        deep, wide = self._regions(self.shape(*shapes), blocks)
        return TileRule(self, (deep,), wide)


@dataclass(frozen=True)
class SpaceToDepth(_BlockShuffle):
    """The inverse of DepthToSpace. PyTorch's PixelUnshuffle is CRD."""

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_rank("SpaceToDepth", 4, shape)
        n, c, h, w = shape
        if h % self.block or w % self.block:
            raise ValueError(
                f"SpaceToDepth expects sides that are multiples of {self.block}, but got {shape}"
            )
        return (n, c * self.block**2, h // self.block, w // self.block)

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        shape, deep, wide = self._views(output, inputs[0])
        copy(emitter, shape, wide, deep)
        clear_padding(emitter, output)

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        n, c, y, x = region
        deep, wide = self._regions(shapes[0], (n, _covering(c, self.block**2), y, x))
        return TileRule(self, (wide,), deep)


def _scaled(span: range, factor: int) -> range:
    return range(span.start * factor, span.stop * factor)


def _covering(span: range, block: int) -> range:
    return range(span.start // block, ceil_div(span.stop, block))
