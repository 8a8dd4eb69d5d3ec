"""Functions of each element, and softmax."""

from __future__ import annotations

import math
from typing import ClassVar, Unpack

import numpy as np
from numpy.typing import ArrayLike

from wgconv.builder import Builder
from wgconv.ir import Value
from wgconv.nn.arguments import axis, choice, flag, integer, parameter, real, weights
from wgconv.nn.layer import Apply, Layer, LayerOptions
from wgconv.ops import normalize


def _applying(function: str, *parameters: float) -> Apply:
    return lambda g, x: g.apply(function, x, *parameters)


class _Fixed(Layer):
    """A function without parameters."""

    _function: ClassVar[tuple[str, *tuple[float, ...]]]

    def __init__(self, **options: Unpack[LayerOptions]) -> None:
        super().__init__(_applying(*self._function), {}, options)


class _InPlace(_Fixed):
    """A function that has PyTorch's `inplace`, which changes nothing here."""

    def __init__(self, inplace: bool = False, **options: Unpack[LayerOptions]) -> None:
        flag("inplace", inplace)
        super().__init__(**options)


class ReLU(_InPlace):
    """max(x, 0)"""

    _function = ("relu",)


class ReLU6(_InPlace):
    """min(max(x, 0), 6)"""

    _function = ("clip", 0.0, 6.0)


class Sigmoid(_Fixed):
    """1 / (1 + exp(-x))"""

    _function = ("sigmoid",)


class Hardsigmoid(_InPlace):
    """relu6(x + 3) / 6"""

    _function = ("hard_sigmoid", 1 / 6, 0.5)


class Hardswish(_InPlace):
    """x * relu6(x + 3) / 6"""

    _function = ("hard_swish", 1 / 6, 0.5)


class SiLU(_InPlace):
    """x * sigmoid(x)"""

    _function = ("swish",)


class Mish(_InPlace):
    """x * tanh(softplus(x))"""

    _function = ("mish",)


class Tanh(_Fixed):
    """tanh(x)"""

    _function = ("tanh",)


class Softsign(_Fixed):
    """x / (1 + |x|)"""

    _function = ("softsign",)


class SELU(Layer):
    """ELU, scaled so that it keeps a mean of 0 and a variance of 1."""

    def __init__(self, inplace: bool = False, **options: Unpack[LayerOptions]) -> None:
        flag("inplace", inplace)
        super().__init__(
            lambda g, x: g.selu(x, 1.6732632423543772, 1.0507009873554805), {}, options
        )


class LeakyReLU(Layer):
    """x, or negative_slope * x where x < 0"""

    def __init__(
        self, negative_slope: float = 0.01, inplace: bool = False, **options: Unpack[LayerOptions]
    ) -> None:
        flag("inplace", inplace)
        slope = real("negative_slope", negative_slope)
        super().__init__(_applying("leaky_relu", slope), {"negative_slope": slope}, options)


class PReLU(Layer):
    """LeakyReLU with a slope for each channel, or one for all."""

    def __init__(self, slopes: ArrayLike, **options: Unpack[LayerOptions]) -> None:
        row = np.atleast_1d(weights("slopes", slopes).squeeze())
        weight = parameter("slopes", row, ("channels",))
        shown = {"num_parameters": weight.shape[0]}
        super().__init__(lambda g, x: g.prelu(x, weight), shown, options)


class Clip(Layer):
    """min(max(x, lo), hi). A bound of None is no bound."""

    def __init__(self, lo: float | None, hi: float | None, **options: Unpack[LayerOptions]) -> None:
        lo = -math.inf if lo is None else real("lo", lo)
        hi = math.inf if hi is None else real("hi", hi, least=lo)
        super().__init__(_applying("clip", lo, hi), {"lo": lo, "hi": hi}, options)


class Hardtanh(Clip):
    """Clip, under PyTorch's name."""

    def __init__(
        self,
        min_val: float = -1.0,
        max_val: float = 1.0,
        inplace: bool = False,
        **options: Unpack[LayerOptions],
    ) -> None:
        flag("inplace", inplace)
        super().__init__(min_val, max_val, **options)


class ELU(Layer):
    """x, or alpha * (exp(x) - 1) where x < 0"""

    def __init__(
        self, alpha: float = 1.0, inplace: bool = False, **options: Unpack[LayerOptions]
    ) -> None:
        flag("inplace", inplace)
        super().__init__(_applying("elu", real("alpha", alpha)), {"alpha": alpha}, options)


class GELU(Layer):
    """x times the normal distribution function of x, or its approximation by "tanh"."""

    def __init__(self, approximate: str = "none", **options: Unpack[LayerOptions]) -> None:
        kinds = {"none": "gelu", "tanh": "gelu_tanh"}
        op = _applying(kinds[choice("approximate", approximate, kinds)])
        super().__init__(op, {"approximate": approximate}, options)


class Softplus(Layer):
    """log(1 + exp(beta * x)) / beta"""

    def __init__(self, beta: float = 1.0, **options: Unpack[LayerOptions]) -> None:
        if real("beta", beta) == 0:
            raise ValueError("expected a beta other than 0")

        def apply(g: Builder, x: Value) -> Value:
            if beta == 1:
                return g.apply("softplus", x)
            return g.apply("div", g.apply("softplus", g.linear(x, beta)), beta)

        super().__init__(apply, {"beta": beta}, options)


class Softmax(Layer):
    """exp(x), divided by its sum along the axis `dim`."""

    _log = False

    def __init__(self, dim: int, **options: Unpack[LayerOptions]) -> None:
        dim, log = integer("dim", dim, least=-math.inf), self._log

        def apply(g: Builder, x: Value) -> Value:
            return g.add(normalize.Softmax((axis("dim", dim, x),), log), x)

        super().__init__(apply, {"dim": dim}, options)


class LogSoftmax(Softmax):
    """The logarithm of Softmax."""

    _log = True
