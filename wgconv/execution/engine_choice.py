"""Whether a quantised model gains more from Dawn's tensor cores than its slower calls cost."""

from __future__ import annotations

from collections.abc import Mapping

from wgconv.execution import kernels
from wgconv.execution.program import Program
from wgconv.ir import Array, Node, Shape
from wgconv.ops.quantized import IntegerConv
from wgconv.passes.quantization_steps import applies
from wgconv.runtime import installed_engines, resolve_device, tensor_core_device

_LEAST_MULTIPLY_ADDS = 25_000_000
"""In one call, for each compute unit."""


def repays_byte_matrices(
    program: Program,
    shapes: Mapping[str, Shape],
    on_host: Mapping[str, Array],
    adapter: str | int | None,
) -> bool:
    target = kernels.target(resolve_device(adapter))
    if target.cpu or "dawn" not in installed_engines():
        return False
    segment = program.first_segment(shapes, on_host)
    if segment.failures:  # A call that is refused must not decide for those that follow.
        raise program.error(*segment.failures[0], shapes)
    nodes = segment.nodes
    work = sum(node.op.multiply_adds([x.shape for x in node.inputs]) for node in nodes)
    if work < _LEAST_MULTIPLY_ADDS * target.compute_units or not any(map(_reads_bytes, nodes)):
        return False
    dawn = tensor_core_device(adapter)
    return dawn is not None and kernels.target(dawn).byte_matrix_shape is not None


def _reads_bytes(node: Node) -> bool:
    """A reader leaves most quantised layers as float ones of dequantised inputs."""
    return isinstance(node.op, IntegerConv) or applies(node, "dequantize")
