"""Operators that keep quantised tensors narrow. A matrix product is a 1x1 convolution here."""

from wgconv.ops.quantized.dynamic import ValueRange
from wgconv.ops.quantized.integer import DynamicConv, IntegerConv
from wgconv.ops.quantized.narrow import NarrowConv

__all__ = ["DynamicConv", "IntegerConv", "NarrowConv", "ValueRange"]
