"""MNN's convolutions, and the other operators with weights that multiply."""

from __future__ import annotations

from dataclasses import replace

from wgconv.builder import Builder
from wgconv.builder.convolution import convolve_values
from wgconv.builder.folding import constant_of
from wgconv.builder.patches import unfold
from wgconv.builder.signal import col2im, stft
from wgconv.builder.windows import Window
from wgconv.frontends.mnn.fields import Fields, choose
from wgconv.frontends.mnn.table import Apply, FileNode, Ints, on_images, operator
from wgconv.frontends.mnn.weights import read_filters
from wgconv.ir import Constant, Shape, Value
from wgconv.ops.matmul import MatMul


class WindowFields:
    """The parameters that operators with a window of two axes have in common."""

    def __init__(self, p: Fields) -> None:
        kernel, stride, dilation = ((p.integer(x + 1, 1), p.integer(x, 1)) for x in (2, 4, 6))
        self.mode = choose(p.byte(8), "the padding mode", ("explicit", "valid", "same"))
        pads = p.integers(14) or (p.integer(1), p.integer(0)) * 2
        self.window = Window.of(kernel, stride, dilation, pads)
        self.groups, self.outputs = p.integer(9, 1), p.integer(10)
        self.relu, self.relu6 = p.flag(12), p.flag(13)
        self.output_padding, self.has_output_shape = p.integers(15)[:2] or (0, 0), p.flag(16)
        if self.groups < 1 or self.outputs < 0 or len(self.output_padding) != 2:
            raise ValueError(f"{self.outputs} outputs in {self.groups} groups are no convolution")

    def forward(self, kernel: Shape, sizes: Shape) -> Window:
        window = replace(self.window, kernel=kernel)
        if self.mode == "same":
            return window.same_padded(sizes)
        return window.unpadded() if self.mode == "valid" else window

    def transposed(self, kernel: Shape, sizes: Shape, wanted: Shape) -> Window:
        window = replace(self.window, kernel=kernel)
        if self.mode == "same":
            wanted = wanted or tuple(n * s for n, s in zip(sizes, window.stride, strict=True))
            return window.unpadded().cropped_to(sizes, wanted, more_after=True)
        if wanted:
            pairs = zip(window.transposed_sizes(sizes), wanted, strict=True)
            return window.extended([size - count for size, count in pairs])
        return window.with_output_padding(self.output_padding)

    def activate(self, g: Builder, x: Value) -> Value:
        if self.relu6:
            return g.apply("clip", x, 0, 6)
        return g.apply("relu", x) if self.relu else x


@operator(Convolution=12, ConvolutionDepthwise=13, Deconvolution=17, DeconvolutionDepthwise=18)
def convolution(node: FileNode) -> Apply:
    geometry, transposed = WindowFields(node.parameters.table(0)), node.type.startswith("De")
    outputs, kernel = geometry.outputs, geometry.window.kernel
    groups = outputs if node.type.endswith("Depthwise") and outputs else geometry.groups
    stored: list[Value] = []
    if len(node.inputs) - geometry.has_output_shape < 2:
        template = (-1, outputs // groups, *kernel) if transposed else (outputs, -1, *kernel)
        weight, bias = read_filters(node, template)
        stored = [Value.of(weight), Value.of(Constant.of(bias))][: 1 + bool(bias.size)]

    def apply(g: Builder, x: Value, *others: Value) -> Value:
        wanted: Shape = ()
        if geometry.has_output_shape and others:  # TensorFlow's, so it is NHWC.
            wanted, others = tuple(constant_of(others[-1]).array().flat[1:3].tolist()), others[:-1]
        weight, *bias = stored or others

        if len(weight.shape) not in (3, 4):
            raise ValueError(f"expected a weight of three or four axes, got {weight.shape}")
        weight = g.reshape(weight, (*weight.shape, 1)[:4])

        def slide(x: Value) -> Value:
            kernel, sizes = weight.shape[2:], geometry.window.spatial_sizes(x)
            if transposed:
                window = geometry.transposed(kernel, sizes, wanted)
            else:
                window = geometry.forward(kernel, sizes)
            addend = next(iter(bias), None)
            is_product = sizes == (1, 1) and window == Window.of((1, 1)) and groups == 1
            if is_product and weight.constant and not transposed:
                # The converter writes matrix products so, with each row as an image.
                matrix = weight.constant.reshaped(weight.shape[:2])
                y = g.dense(g.reshape(x, x.shape[:2]), matrix, addend)
                return g.unsqueeze(geometry.activate(g, y), [2, 3])
            y = convolve_values(g, x, weight, addend, window, groups, transposed)
            return geometry.activate(g, y)

        return on_images(node, g, x, slide)

    return apply


@operator(Im2Col=29)
def image_to_columns(node: FileNode) -> Apply:
    window = WindowFields(node.parameters.table(0)).window

    def apply(g: Builder, x: Value) -> Value:
        patches = unfold(g, x, window, window.output_sizes(window.spatial_sizes(x)))
        batch, channels, taps, places = patches.shape
        rows = g.transpose(g.reshape(patches, (batch, channels * taps, places)), (1, 0, 2))
        return g.reshape(rows, (channels * taps, batch * places))

    return apply


@operator([1], Col2Im=88)
def columns_to_image(node: FileNode) -> Apply:
    window = WindowFields(node.parameters.table(0)).window

    def apply(g: Builder, x: Value, sizes: Ints) -> Value:
        return col2im(g, g.reshape(x, (1, *x.shape)[-3:]), sizes, window)

    return apply


@operator([1], Stft=156)
def short_time_transform(node: FileNode) -> Apply:
    one_sided = node.parameters.flag(2, True)

    def apply(g: Builder, x: Value, step: Ints, window: Value) -> Value:
        if len(step) != 1 or len(x.shape) not in (2, 3):
            raise ValueError(f"cannot cut the shape {x.shape} into frames every {step} samples")
        return stft(g, g.reshape(x, (*x.shape[:2], -1)), window.size, step[0], window, one_sided)

    return apply


@operator(MatMul=39, BatchMatMul=106)
def matmul(node: FileNode) -> Apply:
    first = 1 if node.type == "MatMul" else 0
    op = MatMul(node.parameters.flag(first), node.parameters.flag(first + 1))

    def apply(g: Builder, a: Value, b: Value, bias: Value | None = None) -> Value:
        if min(len(a.shape), len(b.shape)) > 1:
            return g.gemm(op, a, b, bias, 1, 1)
        y = g.matmul(_swapped(g, a, op.transpose_a), _swapped(g, b, op.transpose_b))
        return g.apply("add", y, bias) if bias else y

    return apply


def _swapped(g: Builder, x: Value, swap: bool) -> Value:
    rank = len(x.shape)
    return g.transpose(x, (*range(rank - 2), rank - 1, rank - 2)) if swap and rank > 1 else x
