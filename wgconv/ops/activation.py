"""Functions of one element: an operator of their own, or the last step of another's kernel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wgconv.ir.constants import Array, Constant, Shape, padded_to_vec4, sliced
from wgconv.ir.op import Emitter, Layout, Op, Operand, Region, TileRule, stored_elements
from wgconv.rounding import ceil_div

# In the order of the branches in activation.glsl.
FUNCTIONS = (
    *("identity", "clip", "leaky_relu", "sigmoid", "hard_sigmoid", "hard_swish", "swish", "mish"),
    *("tanh", "softplus", "elu", "gelu", "gelu_tanh", "erf", "softsign", "sqrt", "rsqrt", "square"),
    *("reciprocal", "exp", "log", "neg", "abs", "sign", "floor", "ceil", "round", "trunc"),
    *("sin", "cos"),
)

# These kinds are one of the functions with other arguments, and share its pipelines.
_SPECIAL_CASES = {"relu": "clip", "prelu": "leaky_relu"}


@dataclass(frozen=True)
class Activation(Op):
    """One of FUNCTIONS, relu or prelu. These kinds have parameters:

    leaky_relu    alpha * x where x < 0
    prelu         slopes[channel] * x where x < 0; the channel is axis 1
    clip          min(max(x, alpha), beta)
    hard_sigmoid  clip(alpha * x + beta, 0, 1)
    hard_swish    x * clip(alpha * x + beta, 0, 1)
    elu           beta * (alpha * (exp(x) - 1) where x < 0, else x); SELU has beta other than 1
    """

    kind: str = "identity"
    alpha: float = 1.0
    beta: float = 1.0
    slopes: Constant | None = None

    def __post_init__(self) -> None:
        if self.kind not in (*FUNCTIONS, *_SPECIAL_CASES):
            raise ValueError(f"unknown activation {self.kind!r}")
        if (self.kind == "prelu") != (self.slopes is not None):
            raise ValueError("prelu, and no other activation, takes slopes")

    @property
    def constants(self) -> dict[str, int]:
        """What a kernel that includes activation.glsl must be specialised with."""
        return {"ACTIVATION": FUNCTIONS.index(_SPECIAL_CASES.get(self.kind, self.kind))}

    @property
    def args(self) -> tuple[float, float, float, float]:
        """The vec4 that the shader's activate() takes."""
        alpha, beta = (0.0, math.inf) if self.kind == "relu" else (self.alpha, self.beta)
        return (alpha, beta, 0.0, 0.0)

    def channel_slopes(self, channels: int) -> Constant:
        """Each channel's slope for negative values, padded to whole vec4s."""
        slopes = self.slopes or Constant((channels,), _filled, (channels, self.args[0]))
        return padded_to_vec4(slopes)

    def on_channels(self, channels: range) -> Activation:
        """The same function, for a tensor that holds only these channels."""
        if self.slopes is None:
            return self
        return replace(self, slopes=sliced(self.slopes, channels))

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        if self.slopes is not None and shape[1:2] != self.slopes.shape:
            raise ValueError(
                f"PReLU has {self.slopes.shape[0]} slopes, so it expects that many channels on "
                f"axis 1, but got shape {shape}"
            )
        return shape

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        return current, current[0]

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        packed = output.layout is Layout.NHWC4
        elements = stored_elements(output.shape, output.layout)
        channels = output.shape[1] if len(output.shape) > 1 else 1
        emitter.launch(
            "activation",
            inputs[0].buffer,
            output.buffer,
            emitter.constant(self.channel_slopes(channels if self.slopes else 1), "float32"),
            groups=(ceil_div(elements, 512), 1, 1),
            push={
                "activation": self.args,
                "count": elements // 4 if packed else elements,
                "channels": channels,
                "channel_stride": math.prod(output.shape[2:]),
            },
            constants={**self.constants, "CHANNEL_SLOPES": self.slopes is not None},
            defines={"HALF": int(output.half), "PACKED": int(packed)},
            flops=elements,
        )

    def part(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        return TileRule(self.on_channels(region[1]) if self.slopes else self, (region,))


def _filled(size: int, value: float) -> Array:
    return np.full(size, value, np.float32)
