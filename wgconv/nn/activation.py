"""Functions of each element, and softmax."""

from __future__ import annotations

import math
from typing import ClassVar, Unpack

import numpy as np
from numpy.typing import ArrayLike

from wgconv.execution.ports import numbers
from wgconv.ir.constants import Constant
from wgconv.ir.graph import Graph, Value
from wgconv.nn.arguments import axis, choice, integer, parameter, real
from wgconv.nn.layer import Layer, Options
from wgconv.ops import normalize
from wgconv.ops.activation import Activation
from wgconv.ops.binary import Binary


class _Fixed(Layer):
    """A function without parameters."""

    _function: ClassVar[Activation]

    def __init__(self, **options: Unpack[Options]) -> None:
        super().__init__(self._function, {}, options)


class ReLU(_Fixed):
    """max(x, 0)"""

    _function = Activation("relu")


class ReLU6(_Fixed):
    """min(max(x, 0), 6)"""

    _function = Activation("clip", 0.0, 6.0)


class Sigmoid(_Fixed):
    """1 / (1 + exp(-x))"""

    _function = Activation("sigmoid")


class Hardsigmoid(_Fixed):
    """relu6(x + 3) / 6"""

    _function = Activation("hard_sigmoid", 1 / 6, 0.5)


class Hardswish(_Fixed):
    """x * relu6(x + 3) / 6"""

    _function = Activation("hard_swish", 1 / 6, 0.5)


class SiLU(_Fixed):
    """x * sigmoid(x)"""

    _function = Activation("swish")


class Mish(_Fixed):
    """x * tanh(softplus(x))"""

    _function = Activation("mish")


class Tanh(_Fixed):
    """tanh(x)"""

    _function = Activation("tanh")


class Softsign(_Fixed):
    """x / (1 + |x|)"""

    _function = Activation("softsign")


class SELU(_Fixed):
    """ELU, scaled so that it keeps a mean of 0 and a variance of 1."""

    _function = Activation("elu", 1.6732632423543772, 1.0507009873554805)


class LeakyReLU(Layer):
    """x, or negative_slope * x where x < 0"""

    def __init__(self, negative_slope: float = 0.01, **options: Unpack[Options]) -> None:
        slope = real("negative_slope", negative_slope)
        super().__init__(Activation("leaky_relu", slope), {"negative_slope": slope}, options)


class PReLU(Layer):
    """LeakyReLU with a slope for each channel, or one for all."""

    def __init__(self, slopes: ArrayLike, **options: Unpack[Options]) -> None:
        row = np.atleast_1d(numbers(slopes, "slopes").squeeze())
        weight = parameter("slopes", row, ("channels",))
        op = Activation("prelu", slopes=weight)
        if weight.shape == (1,):
            op = Activation("leaky_relu", weight.array().item())
        super().__init__(op, {"num_parameters": weight.shape[0]}, options)


class Clip(Layer):
    """min(max(x, lo), hi). A bound of None is no bound."""

    def __init__(self, lo: float | None, hi: float | None, **options: Unpack[Options]) -> None:
        lo = -math.inf if lo is None else real("lo", lo)
        hi = math.inf if hi is None else real("hi", hi, least=lo)
        super().__init__(Activation("clip", lo, hi), {"lo": lo, "hi": hi}, options)


class Hardtanh(Clip):
    """Clip, under PyTorch's name."""

    def __init__(
        self, min_val: float = -1.0, max_val: float = 1.0, **options: Unpack[Options]
    ) -> None:
        super().__init__(min_val, max_val, **options)


class ELU(Layer):
    """x, or alpha * (exp(x) - 1) where x < 0"""

    def __init__(self, alpha: float = 1.0, **options: Unpack[Options]) -> None:
        super().__init__(Activation("elu", real("alpha", alpha)), {"alpha": alpha}, options)


class GELU(Layer):
    """x times the normal distribution function of x, or its approximation by "tanh"."""

    def __init__(self, approximate: str = "none", **options: Unpack[Options]) -> None:
        kinds = {"none": "gelu", "tanh": "gelu_tanh"}
        op = Activation(kinds[choice("approximate", approximate, kinds)])
        super().__init__(op, {"approximate": approximate}, options)


class Softplus(Layer):
    """log(1 + exp(beta * x)) / beta"""

    def __init__(self, beta: float = 1.0, **options: Unpack[Options]) -> None:
        if real("beta", beta) == 0:
            raise ValueError("expected a beta other than 0")
        factor = Value.constant(Constant.of(np.array(float(beta))))

        def apply(graph: Graph, x: Value) -> Value:
            if beta == 1:
                return graph.add(Activation("softplus"), x)
            y = graph.add(Activation("softplus"), graph.add(Binary("mul"), x, factor))
            return graph.add(Binary("div"), y, factor)

        super().__init__(apply, {"beta": beta}, options)


class Softmax(Layer):
    """exp(x), divided by its sum along the axis `dim`."""

    _log = False

    def __init__(self, dim: int, **options: Unpack[Options]) -> None:
        dim, log = integer("dim", dim, least=-math.inf), self._log

        def apply(graph: Graph, x: Value) -> Value:
            return graph.add(normalize.Softmax((axis("dim", dim, x),), log), x)

        super().__init__(apply, {"dim": dim}, options)


class LogSoftmax(Softmax):
    """The logarithm of Softmax."""

    _log = True
