"""ncnn's PriorBox: the anchors of an SSD, which follow from sizes alone."""

from __future__ import annotations

import math

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.folding import check_size, fold
from wgconv.frontends.ncnn.param import ParamLayer
from wgconv.frontends.ncnn.table import Apply, blob_sizes, layer
from wgconv.frontends.ncnn.weights import Weights
from wgconv.ir import Array, Value

Pair = tuple[float, float]
"""Along x, then along y."""

_UNSET = -233


@layer("PriorBox")
def prior_box(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    smallest, largest, ratios = p.numbers(0), p.numbers(1), p.numbers(2)
    variances = tuple(map(p.number, (3, 4, 5, 6), (0.1, 0.1, 0.2, 0.2)))
    flips, clips, offset = bool(p.integer(7, 1)), bool(p.integer(8)), p.number(13)
    image, steps = (p.integer(9), p.integer(10)), (p.number(11, _UNSET), p.number(12, _UNSET))
    whole_steps, inset = p.integer(14), p.integer(15)
    as_mxnet = len(layer.inputs) == 1 and image == (_UNSET, _UNSET) and not largest
    if not smallest or min(smallest + largest + ratios) <= 0 or 0 < len(largest) < len(smallest):
        raise ValueError("its sizes and aspect ratios do not make boxes")

    def in_fractions(g: Builder, x: Value) -> Value:
        """MXNet's form, which has no variances."""
        width, height = cells = _plane(x)
        apart = _given_or(steps, (1 / width, 1 / height))
        roots = [math.sqrt(ratio) for ratio in ratios[1:]]
        sides = [(size, size) for size in smallest]
        sides += [(smallest[0] * root, smallest[0] / root) for root in roots]
        boxes = tuple((across * height / width, down) for across, down in sides)
        first = (offset * apart[0], offset * apart[1])
        return g.reshape(_anchors(cells, first, apart, boxes, (1, 1), clips), (1, -1))

    def in_pixels(g: Builder, x: Value, picture: Value | None = None) -> Value:
        cells = _plane(x)
        size = _given_or(image, _plane(picture) if picture else (0, 0))
        if min(size) < 1:
            raise ValueError("it is not told the size of the picture")
        even = (size[0] / cells[0], size[1] / cells[1])
        apart = _given_or(steps, (math.ceil(even[0]), math.ceil(even[1])) if whole_steps else even)
        first = (offset * (apart[0] - bool(inset)), offset * (apart[1] - bool(inset)))
        boxes = _caffe_sides(smallest, largest, ratios, flips)
        corners = g.reshape(_anchors(cells, first, apart, boxes, size, clips), (1, -1, 4))
        spread = g.expand(Value.literal(variances, np.float32), corners.shape)
        return g.reshape(g.concat([corners, spread], 0), (1, 2, -1))

    return in_fractions if as_mxnet else in_pixels


def _plane(x: Value) -> tuple[int, int]:
    sizes = blob_sizes(x)
    return sizes["w"], sizes["h"]


def _given_or(given: Pair, default: Pair) -> Pair:
    x, y = (other if one == _UNSET else one for one, other in zip(given, default, strict=True))
    return x, y


def _caffe_sides(
    smallest: tuple[float, ...], largest: tuple[float, ...], ratios: tuple[float, ...], flips: bool
) -> tuple[Pair, ...]:
    sides = []
    for index, size in enumerate(smallest):
        squares = [size, math.sqrt(size * largest[index])] if largest else [size]
        sides += [(side, side) for side in squares]
        for root in map(math.sqrt, ratios):
            sides += [(size * root, size / root), (size / root, size * root)][: 1 + flips]
    return tuple(sides)


def _anchors(
    cells: tuple[int, int],
    first: Pair,
    apart: Pair,
    sides: tuple[Pair, ...],
    unit: Pair,
    clips: bool,
) -> Value:
    """(rows, columns, boxes, 4): the corners of boxes around each cell's centre, over `unit`."""
    check_size((*cells, len(sides), 4))
    return fold(_corners, cells, first, apart, sides, unit, clips)


def _corners(
    cells: tuple[int, int],
    first: Pair,
    apart: Pair,
    sides: tuple[Pair, ...],
    unit: Pair,
    clips: bool,
) -> Array:
    places = np.stack(np.meshgrid(*map(np.arange, cells)), axis=-1)[:, :, None]
    centres, halves = places * np.array(apart) + first, np.array(sides) / 2
    corners = np.concatenate([centres - halves, centres + halves], axis=-1) / (*unit, *unit)
    return np.asarray(corners.clip(0, 1) if clips else corners, np.float32)
