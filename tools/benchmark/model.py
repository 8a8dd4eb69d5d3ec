"""A network described once, from which every side of a comparison gets its own model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

Shape = tuple[int, ...]

NORM_EPSILON = 1e-5
NORM_PARTS = ("weight", "bias", "running_mean", "running_var")


@dataclass(eq=False)
class Layer:
    """A step of the network, and the tensor that it gives. Windows are square."""

    kind: str
    name: str
    shape: Shape
    inputs: tuple["Layer", ...] = ()
    weight: np.ndarray | None = None
    """In PyTorch's layout."""
    bias: np.ndarray | None = None
    kernel: int = 1
    stride: int = 1
    padding: int = 0
    dilation: int = 1
    groups: int = 1
    norm: dict[str, np.ndarray] = field(default_factory=dict)
    """The arrays of a batch norm that follows, by name, in the order of NORM_PARTS."""
    activation: str | None = None
    """Applied last: relu or relu6."""

    def folded(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The weight and bias that have the batch norm built in."""
        if not self.norm:
            return self.weight, self.bias
        gamma, beta, mean, variance = self.norm.values()
        scale = gamma / np.sqrt(variance + NORM_EPSILON)
        bias = 0 if self.bias is None else self.bias
        return self.weight * scale[:, None, None, None], (bias - mean) * scale + beta

    @property
    def flops(self) -> int:
        """The arithmetic of a convolution done directly, and 0 for any other layer."""
        if self.kind not in ("conv", "deconv"):
            return 0
        n, _, h, w = self.shape if self.kind == "conv" else self.inputs[0].shape
        return 2 * n * h * w * self.weight.size


class Model:
    """Layers in the order of execution, from "input" to the last, which gives the output.

    Weights are taken from `trained` by name, or else drawn so that signals keep their size.
    """

    def __init__(self, shape: Shape, trained: Mapping[str, np.ndarray] | None = None) -> None:
        self.input = Layer("input", "input", shape)
        self.layers = [self.input]
        self._trained = trained
        self._random = np.random.default_rng(0)

    @property
    def output(self) -> Layer:
        return self.layers[-1]

    def sample(self) -> np.ndarray:
        """An input with values in 0..1, the same in every process."""
        return np.random.default_rng(1).random(self.input.shape, np.float32)

    def conv(
        self,
        x: Layer,
        name: str,
        channels: int,
        kernel: int,
        stride: int = 1,
        *,
        dilation: int = 1,
        groups: int = 1,
        bias: bool = True,
        norm: str | None = None,
        activation: str | None = None,
        gain: float = 1.0,
    ) -> Layer:
        """A convolution padded by half its window. `gain` scales the variance of its output."""
        n, c, h, w = x.shape
        shape = (n, channels, -(-h // stride), -(-w // stride))
        layer = self._add("conv", shape, x, name=name, activation=activation)
        layer.kernel, layer.stride, layer.dilation, layer.groups = kernel, stride, dilation, groups
        layer.padding = kernel // 2 * dilation
        weight_shape = (channels, c // groups, kernel, kernel)
        self._weigh(layer, weight_shape, math.prod(weight_shape[1:]) / gain, bias and not norm)
        if norm:
            for part, mean in zip(NORM_PARTS, (1, 0, 0, 1), strict=True):
                layer.norm[f"{norm}.{part}"] = self._array(f"{norm}.{part}", (channels,), 0.1, mean)
        return layer

    def deconv(self, x: Layer, name: str, channels: int, kernel: int, stride: int) -> Layer:
        """A transposed convolution that enlarges by `stride`."""
        n, c, h, w = x.shape
        layer = self._add("deconv", (n, channels, h * stride, w * stride), x, name=name)
        layer.kernel, layer.stride, layer.padding = kernel, stride, (kernel - stride) // 2
        self._weigh(layer, (c, channels, kernel, kernel), c * (kernel / stride) ** 2, bias=True)
        return layer

    def linear(self, x: Layer, name: str, features: int) -> Layer:
        n, c, _, _ = x.shape
        layer = self._add("linear", (n, features), x, name=name)
        self._weigh(layer, (features, c), c, bias=True)
        return layer

    def prelu(self, x: Layer, name: str) -> Layer:
        slopes = self._array(f"{name}.weight", (x.shape[1],), 0.1, 0.2)
        return self._add("prelu", x.shape, x, name=name, weight=slopes)

    def max_pool(self, x: Layer, kernel: int, stride: int) -> Layer:
        n, c, h, w = x.shape
        shape = (n, c, -(-h // stride), -(-w // stride))
        return self._add("max_pool", shape, x, kernel=kernel, stride=stride, padding=kernel // 2)

    def average(self, x: Layer) -> Layer:
        return self._add("average", (*x.shape[:2], 1, 1), x)

    def add(self, a: Layer, b: Layer, activation: str | None = None) -> Layer:
        return self._add("add", a.shape, a, b, activation=activation)

    def maximum(self, a: Layer, b: Layer) -> Layer:
        return self._add("maximum", a.shape, a, b)

    def pixel_shuffle(self, x: Layer, scale: int) -> Layer:
        n, c, h, w = x.shape
        shape = (n, c // scale**2, h * scale, w * scale)
        return self._add("pixel_shuffle", shape, x, stride=scale)

    def upsample(self, x: Layer, scale: int) -> Layer:
        n, c, h, w = x.shape
        return self._add("upsample", (n, c, h * scale, w * scale), x, stride=scale)

    def _add(self, kind: str, shape: Shape, *inputs: Layer, name: str = "", **fields) -> Layer:
        layer = Layer(kind, name or f"{kind}{len(self.layers)}", shape, inputs, **fields)
        self.layers.append(layer)
        return layer

    def _weigh(self, layer: Layer, shape: Shape, fan_in: float, bias: bool) -> None:
        layer.weight = self._array(f"{layer.name}.weight", shape, fan_in**-0.5)
        if bias:
            layer.bias = self._array(f"{layer.name}.bias", (layer.shape[1],), 0.1)

    def _array(self, name: str, shape: Shape, spread: float, mean: float = 0.0) -> np.ndarray:
        if self._trained is not None:
            return np.asarray(self._trained[name], np.float32).reshape(shape)
        return self._random.standard_normal(shape, np.float32) * spread + mean
