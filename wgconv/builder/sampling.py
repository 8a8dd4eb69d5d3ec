"""Warping by a flow, deformable convolution, and pasting masks into pictures."""

from __future__ import annotations

import math

import numpy as np

from wgconv.builder.builder import Builder
from wgconv.builder.folding import check_size, fold
from wgconv.builder.masks import positions
from wgconv.builder.windows import Window
from wgconv.ir import FLOAT, INT32, Array, Shape, Value
from wgconv.ops.sampling import GridSample


def warp(g: Builder, x: Value, flow: Value, padding: str = "border") -> Value:
    """Each pixel read from where it is plus the flow, whose channels are (x, y) in pixels."""
    sizes = flow.shape[2:]
    origins = g.pick(_tap_positions(Window.of((1,) * len(sizes)), sizes), 0)
    offsets = g.transpose(flow, (0, *range(2, len(flow.shape)), 1))
    return g.add(GridSample("linear", padding, align_corners=True), x, offsets, origins)


def deformable_convolution(
    g: Builder,
    x: Value,
    weight: Value,
    bias: Value | None,
    offsets: Value,
    mask: Value | None,
    window: Window,
    groups: int = 1,
    offset_groups: int = 1,
) -> Value:
    """A convolution each of whose taps is moved by `offsets`, and scaled by `mask`.

    The offsets' channels run through the offset groups, the taps, and the axes, outermost first.
    """
    places = window.output_sizes(window.spatial_sizes(x))
    (batch, channels), taps, filters = x.shape[:2], math.prod(window.kernel), weight.shape[0]
    if min(groups, offset_groups) < 1 or channels % offset_groups or filters % groups:
        raise ValueError(f"{groups} and {offset_groups} groups do not suit shape {x.shape}")
    if weight.shape[1] * groups != channels:
        raise ValueError(f"expected {weight.shape[1] * groups} channels, but got shape {x.shape}")
    for name, value, count in (("offsets", offsets, window.rank), ("a mask", mask, 1)):
        wanted = (batch, offset_groups * taps * count, *places)
        if value and value.shape != wanted:
            raise ValueError(f"expected {name} of shape {wanted}, but got {value.shape}")

    images, pixels = batch * offset_groups, math.prod(places)
    by_axis = g.reshape(offsets, (images, taps, window.rank, pixels))
    grid = g.transpose(g.cut(by_axis, {2: range(window.rank)[::-1]}), (0, 1, 3, 2))
    origins = g.reshape(_tap_positions(window, places), grid.shape[1:])
    grouped = g.reshape(x, (images, channels // offset_groups, *x.shape[2:]))
    columns = g.add(GridSample(), grouped, grid, origins)
    if mask:
        columns = g.apply("mul", columns, g.reshape(mask, (images, 1, taps, pixels)))

    depth = weight.shape[1] * taps
    rows = g.reshape(weight, (groups, filters // groups, depth))
    y = g.matmul(rows, g.reshape(columns, (batch, groups, depth, pixels)))
    if bias:
        y = g.apply("add", y, g.reshape(bias, (groups, filters // groups, 1)))
    return g.reshape(y, (batch, filters, *places))


def _tap_positions(window: Window, places: Shape) -> Value:
    """The (x, y, z) of each tap of the window at each place, as (taps, *places, axes)."""
    check_size((*window.kernel, *places, window.rank))
    return fold(_positions, window, places)


def _positions(window: Window, places: Shape) -> Array:
    indices = np.moveaxis(np.indices(window.kernel + places, INT32), 0, -1)
    tap, place = np.split(indices, 2, axis=-1)
    positions = place * window.stride + tap * window.dilation - window.before
    return np.asarray(positions[..., ::-1], INT32).reshape(-1, *places, window.rank)


def paste_masks(g: Builder, masks: Value, boxes: Value, size: Shape) -> Value:
    """Pictures of zeros, each with a mask resized bilinearly to its box.

    Masks have the shape (count, channels, height, width), and their first channel counts. A box is
    four integers: its first column and row, then its last.
    """
    if len(masks.shape) != 4 or not masks.shape[1] or boxes.shape[1:] != (4,) or len(size) != 2:
        raise ValueError(f"cannot paste masks {masks.shape} at boxes {boxes.shape} into {size}")
    count, _, height, width = masks.shape
    left, top, right, bottom = g.split(g.reshape(g.cast(boxes, FLOAT), (count, 4, 1)), 1, [1] * 4)
    rows = _stretching(g, height, top, bottom, size[0])
    columns = g.transpose(_stretching(g, width, left, right, size[1]), (0, 2, 1))
    masks = g.reshape(g.cut(masks, {1: range(1)}), (count, height, width))
    return g.matmul(g.matmul(rows, masks), columns)


def _stretching(g: Builder, samples: int, first: Value, last: Value, size: int) -> Value:
    """Matrices of (size, samples) that spread the samples over the pixels `first` to `last`."""
    pixels = positions(g, size, 1, FLOAT)
    extent = g.apply("max", g.apply("add", g.apply("sub", last, first), 1), 1)
    centres = g.apply("div", g.apply("add", g.apply("sub", pixels, first), 0.5), extent)
    places = g.apply("clip", g.apply("sub", g.apply("mul", centres, samples), 0.5), 0, samples - 1)
    distances = g.apply("abs", g.apply("sub", places, positions(g, samples, 0, FLOAT)))
    outside = g.apply("or", g.apply("less", pixels, first), g.apply("greater", pixels, last))
    return g.apply("where", outside, 0.0, g.apply("max", g.apply("sub", 1, distances), 0))
