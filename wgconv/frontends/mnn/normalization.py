"""MNN's normalisations."""

from __future__ import annotations

import math

from wgconv.builder import Builder, axis_of
from wgconv.frontends.mnn.fields import choose
from wgconv.frontends.mnn.table import Apply, FileNode, Format, Ints, on_images, operator
from wgconv.ir import Constant, Value
from wgconv.ops.lrn import LRN
from wgconv.ops.normalize import LayerNorm, Softmax


def _vectors(node: FileNode, first: int, places: int) -> list[Constant | None]:
    """A scale in the field `first` and a shift in the next, which may both be external."""
    p = node.parameters
    fields = [(p, first, "f4"), (p, first + 1, "f4")]
    arrays = node.external.arrays(p.integers(places, "i8"), fields)
    return [Constant.of(array) if array.size else None for array in arrays]


@operator(Softmax=85)
def softmax(node: FileNode) -> Apply:
    axis = node.parameters.integer(0)
    return lambda g, x: g.add(Softmax((axis_of(x, axis),)), x)


@operator(Scale=77)
def scale(node: FileNode) -> Apply:
    factors, shift = _vectors(node, 1, 3)
    return lambda g, x: on_images(node, g, x, lambda images: g.affine(images, factors, shift))


@operator(LayerNorm=603)
def layer_norm(node: FileNode) -> Apply:
    p = node.parameters
    stored_axes, epsilon, groups, is_rms = p.integers(0), p.number(1), p.integer(4, 1), p.flag(6)
    vectors = _vectors(node, 2, 5)
    if node.static_shape is not None:  # The copy before it has moved those axes to the end.
        stored_axes = tuple(range(-len(stored_axes), 0))
    if node.default_format is Format.NC4HW4:
        raise ValueError("its packed form is not supported: convert without --transformerFuse")

    def apply(g: Builder, x: Value) -> Value:
        rows, axes = x, tuple(sorted({axis_of(x, axis) for axis in stored_axes}))
        if groups > 1:
            rows, axes = g.reshape(x, (x.shape[0] * groups, -1)), (1,)
        # The vectors broadcast from the first axis that is normalised.
        first = min(axes, default=len(rows.shape))
        shape = tuple(n if axis in axes else 1 for axis, n in enumerate(rows.shape))[first:]
        if any(vector and vector.shape != (math.prod(shape),) for vector in vectors):
            raise ValueError(f"its scale or its shift does not suit the shape {x.shape}")
        factors, shift = (vector and vector.reshaped(shape) for vector in vectors)
        if not is_rms:
            return g.reshape(g.add(LayerNorm(axes, epsilon, factors, shift), rows), x.shape)
        y = g.rms_norm(rows, axes, epsilon)
        y = g.apply("mul", y, Value.of(factors)) if factors else y
        return g.reshape(g.apply("add", y, Value.of(shift)) if shift else y, x.shape)

    return apply


@operator(Normalize=43)
def normalize(node: FileNode) -> Apply:
    p = node.parameters
    axes, epsilon = (1, 2, 3) if p.integer(0) else (1,), p.number(2)
    factors = p.array(3, "f4")
    by_channel = Value.of(Constant.of((factors[:1] if p.integer(1) else factors)[:, None, None]))

    def apply(g: Builder, x: Value) -> Value:
        def divide(x: Value) -> Value:
            return g.apply("mul", g.apply("div", x, g.norm(x, axes, epsilon)), by_channel)

        return on_images(node, g, x, divide)

    return apply


@operator([2], CosineSimilarity=108)
def cosine_similarity(node: FileNode) -> Apply:
    def apply(g: Builder, a: Value, b: Value, axes: Ints) -> Value:
        lengths = g.apply("mul", *(g.reduce("l2", x, axes, keep=False) for x in (a, b)))
        divisor = g.norm(g.unsqueeze(lengths, [0]), [0], 1e-8)
        product = g.reduce("sum", g.apply("mul", a, b), axes, keep=False)
        return g.apply("div", product, g.pick(divisor, 0))

    return apply


@operator(LRN=37)
def lrn(node: FileNode) -> Apply:
    p = node.parameters
    axes = choose(p.integer(0), "the region type", ((1,), (2, 3)))
    op = LRN(p.integer(1), p.number(2), p.number(3), p.number(4, 1), axes, leans_back=True)
    return lambda g, x: on_images(node, g, x, lambda images: g.add(op, images))
