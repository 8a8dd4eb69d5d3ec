"""ncnn layers that slide a window: convolution, pooling and interpolation."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from wgconv.builder.builder import Builder, check_indices, halves, same_padding
from wgconv.builder.convolution import Geometry, convolve
from wgconv.frontends.ncnn.expression import Expression
from wgconv.frontends.ncnn.param import Layer, Settings
from wgconv.frontends.ncnn.table import Apply, blob_sizes, choose, forbid, fused_activation, layer
from wgconv.frontends.ncnn.weights import Weights
from wgconv.ir import Array, Constant, Shape, Value
from wgconv.ops.pad import Pad
from wgconv.ops.pool import AdaptivePool, Pool
from wgconv.ops.resize import Resize

_SAME_UPPER, _SAME_LOWER, _UNCHANGED = -233, -234, -233


def _pair(p: Settings, rank: int, width: int, height: int, default: int) -> Shape:
    """Positive (height, width), or (width,) for a 1D layer. The height defaults to the width."""
    first = p.size(width, default)
    return (p.size(height, first), first) if rank == 2 else (first,)


def _free_pair(p: Settings, rank: int, width: int, height: int) -> Shape:
    first = p.integer(width)
    return (p.integer(height, first), first)[-rank:]


def _pads(p: Settings, rank: int, left: int, right: int, top: int, bottom: int) -> Shape:
    """The pads before each axis, then those after."""
    before = _free_pair(p, 2, left, top)
    after = (p.integer(bottom, before[0]), p.integer(right, before[1]))
    return before[-rank:] + after[-rank:]


def _rank(layer: Layer) -> int:
    return 1 if layer.type.endswith("1D") else 2


def _spatial(x: Value, rank: int) -> Shape:
    if len(x.shape) != rank + 2:
        expected = "(N, C, H, W)" if rank == 2 else "(N, C, length)"
        raise ValueError(f"expected an input of shape {expected}, got {x.shape}")
    return x.shape[2:]


class Filters:
    """What convolutions and deconvolutions have in common."""

    def __init__(self, layer: Layer) -> None:
        p, self.rank = layer.settings, _rank(layer)
        self.kernel = _pair(p, self.rank, 1, 11, 0)
        self.dilation = _pair(p, self.rank, 2, 12, 1)
        self.stride = _pair(p, self.rank, 3, 13, 1)
        self.extent = tuple(
            (k - 1) * d + 1 for k, d in zip(self.kernel, self.dilation, strict=True)
        )
        self.pads = _pads(p, self.rank, 4, 15, 14, 16)
        self.groups = p.size(7, 1) if "DepthWise" in layer.type else 1
        self.activate = fused_activation(p)
        self._has_bias = p.integer(5)
        outputs, count = p.size(0), p.size(6)
        inputs, rest = divmod(count, outputs * math.prod(self.kernel))
        if rest or outputs % self.groups:
            raise ValueError(
                f"{count} weights do not make {outputs} filters of {self.kernel} "
                f"in {self.groups} groups"
            )
        self.shape = (outputs, inputs, *self.kernel)
        self.in_channels = inputs * self.groups

    def read(self, weights: Weights) -> tuple[Constant, Constant | None]:
        return weights.tagged(*self.shape), weights.plain(self.shape[0]) if self._has_bias else None


@layer("Convolution", "ConvolutionDepthWise", "Convolution1D", "ConvolutionDepthWise1D")
def convolution(layer: Layer, weights: Weights) -> Apply:
    forbid(layer.settings, {8: "int8 quantisation", 19: "a weight that is computed at run time"})
    f, fill = Filters(layer), layer.settings.number(18)
    weight, bias = f.read(weights)

    def apply(g: Builder, x: Value) -> Value:
        if len(x.shape) == 2 and f.kernel == (1, 1):
            # Converters put 1x1 convolutions after global pooling, which gives a vector.
            return g.reshape(apply(g, g.reshape(x, (*x.shape, 1, 1))), (x.shape[0], f.shape[0]))
        sizes = _spatial(x, f.rank)
        if set(f.pads) in ({_SAME_UPPER}, {_SAME_LOWER}):
            totals = map(same_padding, sizes, f.extent, f.stride)
            before, after = halves(totals, more_after=_SAME_UPPER in f.pads)
        else:
            pads = f.pads if max(f.pads) > 0 else (0,) * len(f.pads)
            before, after = pads[: f.rank], pads[f.rank :]
        if fill and any(before + after):
            x = g.add(Pad((0, 0, *before), (0, 0, *after), "constant", fill), x)
            before = after = (0,) * f.rank
        y = convolve(g, x, weight, bias, Geometry(f.stride, f.dilation, before, after, f.groups))
        return f.activate(g, y)

    return apply


@layer("Deconvolution", "DeconvolutionDepthWise", "Deconvolution1D", "DeconvolutionDepthWise1D")
def deconvolution(layer: Layer, weights: Weights) -> Apply:
    forbid(layer.settings, {28: "a weight that is computed at run time"})
    f = Filters(layer)
    extra = np.array(_free_pair(layer.settings, f.rank, 18, 19))
    wanted = _free_pair(layer.settings, f.rank, 20, 21)
    filters, bias = f.read(weights)
    shape = (f.in_channels, f.shape[0] // f.groups, *f.kernel)
    weight = Constant(shape, _inputs_first, (filters, f.groups))

    def apply(g: Builder, x: Value) -> Value:
        full = (np.array(_spatial(x, f.rank)) - 1) * f.stride + f.extent + extra
        before = after = tuple([0] * f.rank)
        if max(f.pads) > 0:
            before, after = f.pads[: f.rank], f.pads[f.rank :]
        elif min(wanted) > 0 and {_SAME_UPPER, _SAME_LOWER} & set(f.pads):
            before, after = halves((full - wanted).tolist(), more_after=_SAME_UPPER in f.pads)
        after = tuple((after - extra).tolist())
        how = Geometry(f.stride, f.dilation, before, after, f.groups, transposed=True)
        return f.activate(g, convolve(g, x, weight, bias, how))

    return apply


def _inputs_first(filters: Array, groups: int) -> Array:
    outputs, inputs, *kernel = filters.shape
    grouped = filters.reshape(groups, outputs // groups, inputs, *kernel)
    return grouped.swapaxes(1, 2).reshape(groups * inputs, outputs // groups, *kernel)


@layer("Pooling", "Pooling1D")
def pooling(layer: Layer, weights: Weights) -> Apply:
    p, rank = layer.settings, _rank(layer)
    kinds: tuple[Literal["max", "average"], ...] = ("max", "average")
    kind = choose(p, 0, "the pooling type", kinds)
    kernel, stride = _free_pair(p, rank, 1, 11), _pair(p, rank, 2, 12, 1)
    pads = _pads(p, rank, 3, 14, 13, 15)
    mode = choose(p, 5, "the padding mode", ("full", "valid", "same_upper", "same_lower"))
    is_global, counts_padding, adaptive = p.integer(4), bool(p.integer(6)), p.integer(7)
    wanted = _free_pair(p, rank, 8, 18)

    def apply(g: Builder, x: Value) -> Value:
        sizes = _spatial(x, rank)
        if is_global:
            return g.reduce("max" if kind == "max" else "mean", x, range(2, rank + 2), keep=False)
        if adaptive:
            pairs = zip(sizes, wanted, strict=True)
            return g.add(
                AdaptivePool(kind, tuple(n if w == _UNCHANGED else w for n, w in pairs)), x
            )
        before, after = pads[:rank], pads[rank:]
        if mode == "full":
            tail = -(np.array(sizes) + before + after - kernel) % stride
            after = tuple((tail + after).tolist())
        elif mode != "valid":
            before, after = halves(map(same_padding, sizes, kernel, stride), mode == "same_upper")
        # ncnn's averages leave out only the padding that the parameters spell out.
        counted = counts_padding or mode.startswith("same")
        return g.add(Pool(kind, kernel, stride, before, after, count_padding=counted), x)

    return apply


@layer("Interp")
def interp(layer: Layer, weights: Weights) -> Apply:
    p = layer.settings
    modes: dict[int, Literal["nearest", "linear", "cubic"]] = {
        1: "nearest",
        2: "linear",
        3: "cubic",
    }
    mode = choose(p, 0, "the resize type", modes)
    scales = np.array([p.number(1, 1), p.number(2, 1)], np.float32)
    fixed = (p.integer(3), p.integer(4))
    like_second, corners, expression = p.integer(5), p.integer(6), Expression(p.text(9))
    by_scale = not (all(fixed) or like_second or expression)

    def apply(g: Builder, x: Value, *others: Value) -> Value:
        blobs = [blob_sizes(blob) for blob in (x, *others)]
        vector = len(x.shape) == 2
        old = (1, 1) if vector else (blobs[0]["h"], blobs[0]["w"])
        if expression:
            width, height, *_ = (*expression.evaluate(blobs), old[0])
        elif like_second:
            height, width = blobs[1]["h"], blobs[1]["w"]
        else:
            height, width = map(int, np.array(old, np.float32) * scales) if by_scale else fixed
        if min(height, width) < 1:
            raise ValueError(f"cannot resize {x.shape} to {height}x{width}")
        if vector:
            return g.expand(g.reshape(x, (*x.shape, 1, 1)), (*x.shape, height, width))
        size = (*x.shape[:2], width) if len(x.shape) == 3 else (*x.shape[:-2], height, width)
        if mode == "nearest":
            return _nearest(g, x, size, scales if by_scale else None)
        if corners:
            return g.add(Resize(size, mode, transform="align_corners"), x)
        if not by_scale:
            return g.add(Resize(size, mode), x)
        # Like PyTorch, ncnn samples by the given scale and not by the ratio of the rounded sizes,
        # except that linear interpolation copies an axis which keeps its size.
        given = zip(x.shape, size, (1.0, 1.0, *scales[4 - len(size) :].tolist()), strict=True)
        factors = tuple(1.0 if mode == "linear" and a == b else scale for a, b, scale in given)
        return g.add(Resize(size, mode, factors), x)

    return apply


def _nearest(g: Builder, x: Value, size: Shape, scales: Array | None) -> Value:
    """ncnn finds the source in float32, which at some sizes is one less than the exact one."""
    if size == x.shape:
        return x
    check_indices(max(size))
    sources = {}
    for axis in range(2, len(size)):
        old, new = x.shape[axis], size[axis]
        step = np.float32(old) / np.float32(new) if scales is None else 1 / scales[axis - len(size)]
        sources[axis] = (np.arange(new, dtype=np.float32) * step).astype(int).clip(0, old - 1)
    exact = (np.arange(size[axis]) * x.shape[axis] // size[axis] for axis in sources)
    if all(map(np.array_equal, sources.values(), exact)):
        return g.add(Resize(size, "nearest", transform="asymmetric", rounding="floor"), x)
    for axis, indices in sources.items():
        x = g.index_select(x, axis, indices)
    return x
