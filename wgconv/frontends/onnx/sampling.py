"""ONNX operators that read images between their pixels."""

from typing import Literal

import numpy as np

from wgconv.builder import Builder, axis_of
from wgconv.builder.folding import check_size
from wgconv.builder.sampling import deformable_convolution
from wgconv.builder.windows import Window
from wgconv.frontends.onnx.table import Ints, operator
from wgconv.ir import FLOAT, INT32, UnsupportedError, Value
from wgconv.ops.sampling import GridSample, RoiAlign, RoiPool


@operator("GridSample")
def grid_sample(
    g: Builder,
    x: Value,
    grid: Value,
    *,
    align_corners: bool = False,
    mode: Literal["nearest", "linear", "cubic", "bilinear", "bicubic"] = "linear",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
) -> Value:
    return g.add(GridSample(mode.removeprefix("bi"), padding_mode, align_corners), x, grid)


@operator("AffineGrid")
def affine_grid(g: Builder, theta: Value, size: Ints, *, align_corners: bool = False) -> Value:
    """The standard's function for it loses a batch of one."""
    rank = len(size) - 2
    if rank not in (2, 3) or theta.shape != (size[0], rank, rank + 1):
        raise ValueError(f"matrices of shape {theta.shape} do not suit images of {size}")
    check_size(size[2:])
    columns = g.split(theta, 2, [1] * (rank + 1))
    *factors, grid = (g.reshape(x, (size[0], *(1,) * rank, rank)) for x in columns)
    for back, factor in enumerate(factors, 1):
        count = size[-back]  # If it is one, the aligned corner is the last, as in onnxruntime.
        ends = np.linspace(1, -1, count if align_corners else 2 * count + 1, dtype=FLOAT)[::-1]
        centres = Value.literal((ends if align_corners else ends[1::2]).reshape(count, *[1] * back))
        grid = g.apply("add", grid, g.apply("mul", factor, centres))
    return grid


def _roi_align(since: int, default: Literal["half_pixel", "output_half_pixel"]) -> None:
    @operator("RoiAlign", since=since)
    def roi_align(
        g: Builder,
        x: Value,
        rois: Value,
        batch_indices: Value,
        *,
        coordinate_transformation_mode: Literal["half_pixel", "output_half_pixel"] = default,
        mode: Literal["avg", "max"] = "avg",
        output_height: int = 1,
        output_width: int = 1,
        sampling_ratio: int = 0,
        spatial_scale: float = 1.0,
    ) -> Value:
        op = RoiAlign(
            (output_height, output_width),
            spatial_scale,
            max(sampling_ratio, 0),
            half_pixel=coordinate_transformation_mode == "half_pixel",
            maximum=mode == "max",
        )
        return g.add(op, x, rois, g.wrap_index(batch_indices, x.shape[axis_of(x, 0)]))


_roi_align(10, "output_half_pixel")
_roi_align(16, "half_pixel")


@operator("MaxRoiPool")
def max_roi_pool(
    g: Builder, x: Value, rois: Value, *, pooled_shape: Ints, spatial_scale: float = 1.0
) -> Value:
    if rois.shape[1:] != (5,):
        raise ValueError(f"expected rows of an image's index and a box, got shape {rois.shape}")
    images, boxes = g.split(rois, 1, [1, 4])
    indices = g.wrap_index(g.cast(g.reshape(images, [-1]), INT32), x.shape[axis_of(x, 0)])
    return g.add(RoiPool(pooled_shape, spatial_scale), x, boxes, indices)


@operator("DeformConv")
def deform_conv(
    g: Builder,
    x: Value,
    weight: Value,
    offset: Value,
    bias: Value | None = None,
    mask: Value | None = None,
    *,
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    offset_group: int = 1,
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    kernel = weight.shape[2:]
    if kernel_shape and kernel_shape != kernel:
        raise UnsupportedError(
            f"kernel_shape={kernel_shape} contradicts its weight, {weight.shape}"
        )
    window = Window.of(kernel, strides, dilations, pads)
    return deformable_convolution(g, x, weight, bias, offset, mask, window, group, offset_group)
