"""Convolution and transposed convolution."""

from wgconv.ops.conv.operators import Conv, ConvTranspose

__all__ = ["Conv", "ConvTranspose"]
