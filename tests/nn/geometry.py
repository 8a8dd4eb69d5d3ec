"""Hypothesis strategies for a convolution layer, an input, and the output that it must give."""

from hypothesis import assume
from hypothesis import strategies as st

from tests.nn import reference
from tests.nn.reference import filters, noise
from wgconv import nn


def pairs(least, most):
    return st.tuples(st.integers(least, most), st.integers(least, most))


@st.composite
def _channels(draw):
    """Groups, and the inputs and outputs of each: dense, grouped or depthwise."""
    dense = st.tuples(st.just(1), st.integers(1, 21), st.integers(1, 21))
    grouped = st.tuples(st.integers(2, 5), st.integers(1, 5), st.integers(1, 5))
    depthwise = st.tuples(st.integers(2, 18), st.just(1), st.just(1))
    return draw(dense | grouped | depthwise)


@st.composite
def convolutions(draw, sizes):
    groups, inputs, outputs = draw(_channels())
    kernel, stride, dilation = draw(pairs(1, 5)), draw(pairs(1, 3)), draw(pairs(1, 3))
    padding = draw(pairs(0, 4)) + draw(pairs(0, 4))
    spare = draw(sizes)
    h, w = (
        max((kernel[a] - 1) * dilation[a] - padding[a] - padding[a + 2], 0) + spare[a]
        for a in (0, 1)
    )
    x = noise(draw(st.integers(1, 3)), groups * inputs, h, w)
    bias = noise(groups * outputs) if draw(st.booleans()) else None
    arguments = (
        filters(groups * outputs, inputs, *kernel),
        bias,
        stride,
        padding,
        dilation,
        groups,
    )
    return nn.Conv2d(*arguments), x, reference.conv(x, *arguments)


@st.composite
def transposed_convolutions(draw, sizes):
    groups, inputs, outputs = draw(_channels())
    kernel, stride, dilation = draw(pairs(1, 4)), draw(pairs(1, 3)), draw(pairs(1, 2))
    extra = tuple(
        draw(st.integers(0, max(axis) - 1)) for axis in zip(stride, dilation, strict=True)
    )
    padding, size = draw(pairs(0, 2)), draw(sizes)
    assume(all((size[a] - 1) * stride[a] + kernel[a] > 2 * padding[a] for a in (0, 1)))
    x = noise(draw(st.integers(1, 2)), groups * inputs, *size)
    weight, bias = filters(groups * inputs, outputs, *kernel), noise(groups * outputs)
    arguments = (weight, bias, stride, padding, extra, dilation, groups)
    return nn.ConvTranspose2d(*arguments), x, reference.conv_transpose(x, *arguments)
