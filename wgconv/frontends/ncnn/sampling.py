"""ncnn layers that read an image at places which they are given, or as patches."""

from __future__ import annotations

from wgconv.builder import Builder
from wgconv.builder.patches import unfold
from wgconv.builder.sampling import deformable_convolution, warp
from wgconv.builder.signal import col2im
from wgconv.frontends.ncnn.convolution import Filters, Geometry
from wgconv.frontends.ncnn.param import ParamLayer
from wgconv.frontends.ncnn.table import Apply, choose, layer, same_batch, with_channels
from wgconv.frontends.ncnn.weights import Weights
from wgconv.frontends.ncnn.windows import per_axis
from wgconv.ir import Value
from wgconv.ops.sampling import GridSample


@layer("GridSample")
def grid_sample(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    mode = choose(p, 0, "the sample type", {1: "linear", 2: "nearest", 3: "cubic"}, default=1)
    paddings = {1: "zeros", 2: "border", 3: "reflection"}
    op = GridSample(mode, choose(p, 1, "the padding", paddings, default=1), bool(p.integer(2)))
    coordinates_first = p.integer(3)

    def apply(g: Builder, x: Value, grid: Value) -> Value:
        if len(grid.shape) > len(x.shape):  # pnnx leaves the batch in a stored grid.
            grid = g.reshape(grid, grid.shape[1:])
        if coordinates_first:
            grid = g.transpose(grid, (0, *range(2, len(grid.shape)), 1))
        return g.add(op, *same_batch(g, [x, grid]))

    return apply


@layer("rife.Warp")
def rife_warp(layer: ParamLayer, weights: Weights) -> Apply:
    """Not one of ncnn's own: RIFE's program registers it to move a frame along an optical flow."""
    return lambda g, x, flow: warp(g, x, g.cut(flow, {1: range(2)}))


@layer("DeformableConv2D")
def deformable(layer: ParamLayer, weights: Weights) -> Apply:
    f = Filters(layer)
    filters, shifts = f.read(weights)
    weight, bias = Value.of(filters), Value.of(shifts) if shifts else None

    def apply(g: Builder, x: Value, offsets: Value, mask: Value | None = None) -> Value:
        return f.activate(g, deformable_convolution(g, x, weight, bias, offsets, mask, f.window))

    return apply


@layer("Unfold")
def unfold_(layer: ParamLayer, weights: Weights) -> Apply:
    geometry, fill = Geometry(layer), layer.settings.number(18)

    def apply(g: Builder, x: Value) -> Value:
        x = with_channels(g, x)
        window = geometry.padded(geometry.window, x)
        patches = unfold(g, x, window, window.output_sizes(x.shape[2:]), fill)
        return g.reshape(patches, (x.shape[0], -1, patches.shape[3]))

    return apply


@layer("Fold")
def fold(layer: ParamLayer, weights: Weights) -> Apply:
    window, sizes = Geometry(layer).window, per_axis(layer.settings, 2, (20, 21))
    return lambda g, x: col2im(g, x, sizes, window)
