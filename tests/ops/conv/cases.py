"""Convolutions with random weights, and what they must give."""

from dataclasses import replace

import numpy as np
import pytest

from tests.nn import reference
from tests.ops import rig
from wgconv.ir import Constant
from wgconv.ops.conv import Conv, ConvTranspose
from wgconv.ops.elementwise import Argument, call


def case(shape, outputs, kernel, transposed=False, fused=True, **geometry):
    """The operator, its inputs and its result. `fused` adds a scale, a residual and PReLU."""
    groups = geometry.get("groups", 1)
    channels = (shape[1], outputs // groups) if transposed else (outputs, shape[1] // groups)
    x, weight, bias = rig.values(shape), rig.values((*channels, *kernel), 1), rig.values(outputs, 2)
    op = (ConvTranspose if transposed else Conv)(Constant.of(weight), Constant.of(bias), **geometry)
    if transposed:
        y = reference.conv_transpose(
            x, weight, bias, op.stride, (0, 0), (0, 0), op.dilation, groups
        )
        top, left, bottom, right = op.padding
        y = y[..., top : y.shape[2] - bottom, left : y.shape[3] - right]
    else:
        y = reference.conv(x, weight, bias, op.stride, op.padding, op.dilation, groups)
    if not fused:
        return op, [x], y
    residual, slopes = rig.values(y.shape, 3), rig.values((1, outputs, 1, 1), 4)
    scale = rig.values(outputs, 5)
    epilogue = call("leaky_relu", call("add", Argument(0), Argument(1)), Argument(2))
    op = replace(op, scale=Constant.of(scale), epilogue=epilogue)
    y = (y - bias[:, None, None]) * scale[:, None, None] + bias[:, None, None] + residual
    return op, [x, residual, slopes], np.where(y < 0, y * slopes, y)


def mostly_slow(parameters, every=100):
    """Each is a pipeline to compile, so the default run takes only the first of `every`."""
    return [
        pytest.param(one, marks=pytest.mark.slow if number % every else ())
        for number, one in enumerate(parameters)
    ]
