"""Reading images at positions that are computed on the device: the host's half of sampling.glsl."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from wgconv.ir import (
    FLOAT,
    INT32,
    DType,
    Emitter,
    Layout,
    Operand,
    Region,
    Shape,
    SingleResultOp,
    TileRule,
    UnsupportedError,
)
from wgconv.ir.regions import whole
from wgconv.ops.iterator import View, launch_strided
from wgconv.ops.shapes import broadcast, broadcast_region, check_choice, inherited_layout
from wgconv.rounding import ceil_div

# In the order of sampling.glsl's constants.
INTERPOLATIONS = ("nearest", "linear", "cubic")
PADDINGS = ("zeros", "border", "reflection")

MAX_SAMPLES = 64
"""The most that a model may ask for along each side of a bin."""

_LOOPS_A_SAMPLE = 8
"""At most so many iterations, with those over its four taps."""


@dataclass(frozen=True)
class GridSample(SingleResultOp):
    """Images (n, c, *size) of 1 to 3 axes, read at a grid (n, *places, axes), as (n, c, *places).

    A position is (x, y, z), so its first coordinate is along the last axis. The image spans -1 to
    1, unless there is a third input: int32 positions in pixels, which broadcast to the grid and
    from which it gives offsets in pixels. Unlike their sums, those are precise in float16.
    A tile takes whole images, since only the data says which pixels it reads.
    """

    interpolation: str = "linear"
    padding: str = "zeros"
    align_corners: bool = False
    """Whether an image ends at the centres of its outer pixels, and not at their edges."""

    def __post_init__(self) -> None:
        check_choice("the interpolation", self.interpolation, INTERPOLATIONS)
        check_choice("the padding", self.padding, PADDINGS)

    def shape(self, *inputs: Shape) -> Shape:
        images, grid, *origins = inputs
        rank = len(images) - 2
        if rank > 3:
            raise UnsupportedError(f"sampling images of {rank} axes is not supported, only up to 3")
        if rank < 1 or 0 in images[2:] or len(grid) < 2 or (grid[0], grid[-1]) != (images[0], rank):
            raise ValueError(f"cannot sample images of shape {images} at a grid of shape {grid}")
        if any(broadcast(grid, shape) != grid or shape[-1:] != (rank,) for shape in origins):
            raise ValueError(f"expected origins that broadcast to {grid}, but got {origins[0]}")
        return images[:2] + grid[1:-1]

    def dtype(self, *inputs: DType) -> DType:
        return _floats_then_indices("GridSample", inputs)

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        wanted = [*current[:2], Layout.ROW_MAJOR][: len(shapes)]
        return wanted, inherited_layout(self.shape(*shapes), current[:1])

    def converts_input(self, position: int) -> bool:
        return position == 1

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        images, grid, *origins = inputs
        rank, places = len(images.shape) - 2, range(2, len(output.shape))
        source = replace(
            View.of(images).without(range(2, 2 + rank)),
            strides=images.strides[:2] + (0,) * len(places),
        )

        def by_place(operand: Operand) -> View:
            batch, *others, _ = View.of(operand, grid.shape).strides
            return View((batch, 0, *others), 0, operand.buffer, operand.dtype)

        launch_strided(
            emitter,
            "grid_sample",
            output.shape,
            (View.of(output), source, by_place(grid), *map(by_place, origins)),
            push={"image": _image(images), "apart": grid.strides[-1]},
            constants={
                "RANK": rank,
                "INTERPOLATION": INTERPOLATIONS.index(self.interpolation),
                "PADDING": PADDINGS.index(self.padding),
                "ALIGN_CORNERS": self.align_corners,
            },
            defines={"HAS_ORIGINS": len(origins)},
            avoid=[0, *places],
            work=2 * (2 ** INTERPOLATIONS.index(self.interpolation)) ** rank,
        )

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        images, grid, *origins = shapes
        places = (region[0], *region[2:], range(grid[-1]))
        read = region[:2] + whole(images[2:])
        return TileRule(self, (read, places, *(broadcast_region(s, places) for s in origins)))


@dataclass(frozen=True)
class _BoxOp(SingleResultOp):
    """Boxes in images (n, c, h, w), each resampled to `size`, as (boxes, c, *size).

    The further inputs are the boxes as rows of (left, top, right, bottom), and the int32 index of
    each one's image. A tile takes all the pixels of its channels, and gives whole boxes.
    """

    size: Shape
    scale: float = 1.0
    """Pixels in a unit of the boxes."""

    def shape(self, *inputs: Shape) -> Shape:
        images, boxes, indices = inputs
        if len(self.size) != 2 or min(self.size) < 1:
            raise UnsupportedError(f"boxes cannot be resampled to the size {self.size}")
        if len(images) != 4 or 0 in images[2:] or len(indices) != 1 or boxes != (*indices, 4):
            raise ValueError(
                "expected images (n, c, h, w), boxes (k, 4) and indices (k,), "
                f"but got {images}, {boxes} and {indices}"
            )
        return (boxes[0], images[1], *self.size)

    def dtype(self, *inputs: DType) -> DType:
        return _floats_then_indices(type(self).__name__, inputs)

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        return (current[0], Layout.ROW_MAJOR, Layout.ROW_MAJOR), current[0]

    def converts_input(self, position: int) -> bool:
        return position == 1

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        boxes, channels, *_ = region
        images = (range(shapes[0][0]), channels, *whole(shapes[0][2:]))
        computed = (boxes, channels, *whole(self.size))
        return TileRule(self, (images, (boxes, range(4)), (boxes,)), computed)

    def _launch(
        self,
        emitter: Emitter,
        shader: str,
        inputs: Sequence[Operand],
        output: Operand,
        push: Mapping[str, int],
        constants: Mapping[str, int],
    ) -> None:
        """Run a kernel that includes boxes.glsl."""
        images, boxes, indices = inputs
        (rows, columns), (batch, _, height, width) = self.size, images.shape
        status, code = emitter.check("a bin has more samples than this adapter can go through")
        views = (
            View.of(output),
            View.of(images).without([0, 2, 3]),
            View((4, 0, 0, 0), 0, boxes.buffer, boxes.dtype),
            View((rows * columns, 0, columns, 1)),
        )
        geometry = {
            "image": _image(images),
            "bins": (columns, rows),
            "batch": batch,
            "batch_stride": images.strides[0],
            "scale": self.scale,
            "most_samples": (emitter.target.max_loop_iterations or math.inf) / _LOOPS_A_SAMPLE,
            "failure_code": code,
        }
        launch_strided(
            emitter,
            shader,
            output.shape,
            views,
            indices.buffer,
            status,
            push={"boxes": geometry, **push},
            constants=constants,
            avoid=[0, 2, 3],
            work=ceil_div(height, rows) * ceil_div(width, columns),
        )


@dataclass(frozen=True)
class RoiPool(_BoxOp):
    """The largest pixel in each bin of a box, whose corners are rounded and belong to it."""

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        self._launch(emitter, "roi_pool", inputs, output, {}, {})


@dataclass(frozen=True)
class RoiAlign(_BoxOp):
    """The mean of bilinear samples in each bin of a box."""

    samples: int = 0
    """Along each side of a bin, or 0 for one in each pixel."""

    half_pixel: bool = True
    """Whether 0 is the first pixel's edge. If not, it is its centre, and no side is under 1."""

    maximum: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.samples <= MAX_SAMPLES:
            raise UnsupportedError(
                f"a bin has up to {MAX_SAMPLES} samples a side, not {self.samples}"
            )

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        constants = {
            "MAXIMUM": self.maximum,
            "HALF_PIXEL": self.half_pixel,
            "PADDING": PADDINGS.index("border"),
        }
        self._launch(emitter, "roi_align", inputs, output, {"samples": self.samples}, constants)


def _image(images: Operand) -> dict[str, Any]:
    """The shader's Image."""
    sizes, strides = images.shape[2:][::-1], images.strides[2:][::-1]
    return {"size": (*sizes, 1, 1)[:3], "strides": (*strides, 0, 0)[:3]}


def _floats_then_indices(name: str, inputs: tuple[DType, ...]) -> DType:
    if inputs not in ((FLOAT, FLOAT), (FLOAT, FLOAT, INT32)):
        raise UnsupportedError(f"{name} does not take {', '.join(map(str, inputs))}")
    return FLOAT
