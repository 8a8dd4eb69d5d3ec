"""The two ends of a convolution of quantised values: the host's half of quantized_layer.glsl."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from wgconv.ir import Buffer, Emitter, Operand
from wgconv.ops.conv.epilogue import ConvEpilogue
from wgconv.ops.elementwise import Expression
from wgconv.ops.elementwise.codegen import generate
from wgconv.ops.glsl_types import buffer_element


@dataclass(frozen=True)
class QuantizedLayer(ConvEpilogue):
    """It stands in for a convolution's epilogue, and adds the source's quantisation to a launch."""

    source: Operand
    quantization: Sequence[Operand]
    """The source's scale and zero point, or its range."""

    quantizer: Expression | None
    """What makes bytes of a source that is floats, unless that is its range."""

    @property
    def push(self) -> dict[str, Any]:
        return {
            **super().push,
            "quantizer": generate(self.quantizer, (None,)).words[0][:2]
            if self.quantizer
            else (0, 0),
            "range_at": self.quantization[0].origin,
        }

    def launch(self, emitter: Emitter, shader: str, *buffers: Buffer, **arguments: Any) -> None:
        source, result = self.source, self.result
        arguments["constants"] |= {"INTEGER_RESULT": result.dtype.kind != "f"}
        defines = arguments["defines"]
        defines |= {
            "QUANTIZED": 1,
            "INTEGERS": 1,
            "DYNAMIC": int(len(self.quantization) == 1),
            "MEASURE": 0,
            "FLOAT_SOURCE": int(source.dtype.kind == "f"),
            "SOURCE4": buffer_element(source.dtype, wide=True),
            "STORED4": buffer_element(result.dtype, wide=True),
        }
        if not defines["DYNAMIC"]:
            scale, zero = self.quantization
            defines["SCALE"] = buffer_element(scale.dtype, wide=False)
            defines["BYTE"] = buffer_element(zero.dtype, wide=False)
        if self.quantizer and defines["FLOAT_SOURCE"]:
            defines["BYTE4"] = buffer_element(self.quantizer.dtype, wide=True)
            defines["QUANTIZER"] = generate(self.quantizer, (None,)).defines["STEPS"]
        ends = (operand.buffer for operand in self.quantization)
        super().launch(emitter, shader, *buffers, *ends, **arguments)
