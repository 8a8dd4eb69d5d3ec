"""The bindings with which every convolution kernel ends: result, bias and slopes, residual."""

from __future__ import annotations

from wgconv.ir.op import Buffer, Emitter
from wgconv.ops.conv import weights
from wgconv.ops.conv.problem import Tensors


def buffers(emitter: Emitter, tensors: Tensors) -> tuple[Buffer, Buffer, Buffer]:
    slopes = tensors.activation.channel_slopes(tensors.result.shape[1])
    table = emitter.constant(weights.bias_and_slopes(tensors.bias, slopes), "float32")
    return tensors.result.buffer, table, tensors.residual.buffer if tensors.residual else table


def constants(tensors: Tensors) -> dict[str, int]:
    return {**tensors.activation.constants, "RESIDUAL": tensors.residual is not None}
