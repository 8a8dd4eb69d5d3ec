"""The builder's element-wise functions."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

from wgconv.builder.nodes import NodeBuilder
from wgconv.ir import (
    FLOAT,
    Constant,
    DType,
    Value,
)
from wgconv.ops.elementwise import Elementwise


class ElementwiseBuilder(NodeBuilder):
    """Adds arithmetic, casts and activations."""

    def apply(self, function: str, *operands: Value | float) -> Value:
        """An element-wise function. Numbers take the type of the last value, or else are floats."""
        inputs = [each for each in operands if isinstance(each, Value)]
        if len(inputs) < len(operands):
            dtype = inputs[-1].dtype if inputs else FLOAT
            inputs = [x if isinstance(x, Value) else Value.literal(x, dtype) for x in operands]
        return self.add(Elementwise.of(function, *[value.dtype for value in inputs]), *inputs)

    def cast(self, x: Value, dtype: DType) -> Value:
        return x if x.dtype == dtype else self.apply(f"to_{dtype}", x)

    def combine(self, function: str, values: Iterable[Value]) -> Value:
        return reduce(lambda a, b: self.apply(function, a, b), values)

    def linear(self, x: Value, scale: float, shift: float = 0.0) -> Value:
        x = x if scale == 1 else self.apply("mul", x, scale)
        return x if shift == 0 else self.apply("add", x, shift)

    def celu(self, x: Value, alpha: float) -> Value:
        """Unlike in ELU, a negative alpha turns the curve's tail over too."""
        tail = self.linear(self.apply("exp", self.apply("div", x, alpha)), alpha, -alpha)
        return self.apply("where", self.apply("less", x, 0), tail, x)

    def selu(self, x: Value, alpha: float, gamma: float) -> Value:
        return self.linear(self.apply("elu", x, alpha), gamma)

    def per_channel(self, x: Value, vector: Constant) -> Value:
        """A constant with one element for each position on axis 1, shaped to broadcast there."""
        if x.shape[1:2] != vector.shape:
            raise ValueError(
                f"expected {vector.shape[0]} channels on axis 1, as the weights have, "
                f"but got shape {x.shape}"
            )
        return Value.of(vector.reshaped((*vector.shape, *(1,) * (len(x.shape) - 2))))

    def prelu(self, x: Value, slopes: Constant) -> Value:
        """With one slope, or a vector with one for each channel."""
        one = slopes.shape == (1,)
        slope = Value.of(slopes.reshaped(())) if one else self.per_channel(x, slopes)
        return self.apply("leaky_relu", x, slope)

    def affine(self, x: Value, scale: Constant | None, shift: Constant | None) -> Value:
        """`x * scale + shift`, with vectors that have one element for each channel."""
        x = self.apply("mul", x, self.per_channel(x, scale)) if scale else x
        return self.apply("add", x, self.per_channel(x, shift)) if shift else x
