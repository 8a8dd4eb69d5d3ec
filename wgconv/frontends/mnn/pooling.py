"""MNN's pooling."""

from __future__ import annotations

from dataclasses import replace

from wgconv.builder import Builder
from wgconv.builder.windows import Window, global_pool, pool
from wgconv.frontends.mnn.calibration import runs_on_bytes
from wgconv.frontends.mnn.fields import choose
from wgconv.frontends.mnn.table import Apply, FileNode, on_images, operator
from wgconv.ir import Shape, Value

_KINDS = ("max", "average")
_MODES = ("explicit", "valid", "same")


@operator(Pooling=47)
def pooling(node: FileNode) -> Apply:
    p = node.parameters
    kind, mode = choose(p.byte(7), "the type", _KINDS), choose(p.byte(8), "the padding", _MODES)
    if p.flag(2):
        return _global(node, kind)
    listed, ceil = p.integers(11), p.flag(10, True)
    pads = (listed[0], 0, listed[1], 0) if len(listed) == 2 else listed
    kernel, stride = (p.integer(4), p.integer(3)), (p.integer(6), p.integer(5))
    window = Window.of(kernel, stride, pads=pads or (p.integer(1), p.integer(0)) * 2)
    by_default = mode == "explicit" and not listed
    counts_padding = choose(p.byte(12), "the way to count", (by_default, True, False))
    counts_padding &= not runs_on_bytes(node)

    def apply(g: Builder, x: Value) -> Value:
        def slide(x: Value) -> Value:
            fitted = _fitted(window, mode, ceil, window.spatial_sizes(x))
            return _pool(g, x, kind, fitted, counts_padding)

        y = on_images(node, g, x, slide)
        # A static model may round down where its parameters say up.
        sizes = zip(y.shape, node.static_shape or y.shape, strict=True)
        return g.cut(y, {axis: range(min(pair)) for axis, pair in enumerate(sizes)})

    return apply


@operator(Pooling3D=112)
def pooling_3d(node: FileNode) -> Apply:
    p = node.parameters
    kind, mode = choose(p.byte(3), "the type", _KINDS), choose(p.byte(4), "the padding", _MODES)
    if p.flag(5):
        return _global(node, kind)
    window = Window.of(p.integers(1), p.integers(0), pads=p.integers(2)[:3] * 2)

    def apply(g: Builder, x: Value) -> Value:
        fitted = _fitted(window, mode, False, window.spatial_sizes(x))
        if kind == "max" or mode != "explicit":
            return _pool(g, x, kind, fitted, False)
        # An average counts the padding around each plane, and not that between the planes.
        x = g.pad(x, window.before[1:], window.after[1:])
        depth = replace(window, before=(window.before[0], 0, 0), after=(window.after[0], 0, 0))
        return pool(g, x, kind, depth)

    return apply


def _global(node: FileNode, kind: str) -> Apply:
    return lambda g, x: on_images(node, g, x, lambda images: global_pool(g, images, kind))


def _fitted(window: Window, mode: str, ceil: bool, sizes: Shape) -> Window:
    """With as much padding at the ends as gives MNN's number of results."""
    if mode == "same":
        return window.same_padded(sizes)
    window = window.unpadded() if mode == "valid" else window
    rounds_up = ceil and mode == "explicit"
    extra = [
        -travel if travel < 0 else -travel % stride * rounds_up
        for travel, stride in zip(window.travel(sizes), window.stride, strict=True)
    ]
    return window.extended(extra)


def _pool(g: Builder, x: Value, kind: str, window: Window, counts_padding: bool) -> Value:
    sides = list(zip(window.before, window.after, window.kernel, strict=True))
    if kind == "max":
        if any(max(before, after) >= kernel for before, after, kernel in sides):
            # A window that lies all outside reads the edge.
            x, window = g.pad(x, window.before, window.after, "edge"), window.unpadded()
        return pool(g, x, kind, window)
    if counts_padding and any(after > before for before, after, _ in sides):
        # It counts no more padding at the end than there is at the start.
        counted = tuple(min(before, after) for before, after, _ in sides)
        rest = [after - count for after, count in zip(window.after, counted, strict=True)]
        return pool(g, g.pad(x, window.before, counted), kind, window.unpadded().extended(rest))
    return pool(g, x, kind, window, count_padding=counts_padding)
