"""How every convolution kernel ends: the host's half of conv_epilogue.glsl."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wgconv.ir import FLOAT, Array, Buffer, Constant, Emitter, Operand, Shape
from wgconv.ops.elementwise import Expression
from wgconv.ops.elementwise.codegen import Load, generate
from wgconv.rounding import ceil_div


@dataclass(frozen=True)
class ConvEpilogue:
    """`expression(sum * scale + bias, *operands)`, stored in `result`."""

    scale: Constant | None
    bias: Constant | None
    expression: Expression
    operands: Sequence[Operand]
    """Each has the result's shape, or one element for each channel."""

    result: Operand

    @property
    def push(self) -> dict[str, Any]:
        result = self.result
        gap = 0 if result.view_strides is None else result.view_strides[3] - result.shape[1]
        return {
            "immediates": generate(self.expression, self._loads(wide=True)).words,
            "placement": (result.origin // 4, gap // 4),
        }

    def launch(
        self,
        emitter: Emitter,
        shader: str,
        *buffers: Buffer,
        constants: dict[str, Any],
        defines: dict[str, Any],
        wide: bool = True,
        **arguments: Any,
    ) -> None:
        """Launch a kernel whose own `buffers` lie between the result's and the operands'.

        `wide` is whether the four values that it finishes at once are neighbouring channels.
        """
        channels = self.result.shape[1]
        shape = (ceil_div(channels, 4), 2, 4)
        table = Constant(shape, _scales_and_biases, (self.scale, self.bias, shape))
        whole = [operand.shape == self.result.shape for operand in self.operands]
        per_channel = sum(1 << slot for slot, is_whole in enumerate(whole) if not is_whole)
        emitter.launch(
            shader,
            self.result.buffer,
            emitter.constant(table, FLOAT),
            *buffers,
            *(operand.buffer for operand in self.operands),
            constants={**constants, "PER_CHANNEL": per_channel},
            defines={**defines, **generate(self.expression, self._loads(wide)).defines},
            **arguments,
        )

    def _loads(self, wide: bool) -> tuple[Load | None, ...]:
        return (None, *(Load(operand.dtype, wide) for operand in self.operands))


def _scales_and_biases(scale: Array | None, bias: Array | None, shape: Shape) -> Array:
    table = np.zeros((2, 4 * shape[0]), np.float32)
    table[0] = 1
    for row, values in zip(table, (scale, bias), strict=True):
        if values is not None:
            row[: len(values)] = values
    return table.reshape(2, -1, 4).swapaxes(0, 1)
