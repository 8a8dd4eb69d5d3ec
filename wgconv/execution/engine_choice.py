"""Whether a quantised model gains more from Dawn's tensor cores than its slower calls cost."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from wgconv.execution import kernels
from wgconv.execution.program import Program
from wgconv.ir import Array, Node, QuantizedConstant, Shape
from wgconv.ops.conv import Conv
from wgconv.ops.quantized import IntegerConv
from wgconv.ops.quantized.decoded import takes_two_halves
from wgconv.passes.quantization_steps import applies
from wgconv.runtime import installed_engines, resolve_device, tensor_core_device

# Multiply-adds in one call, for each compute unit: of a model that has bytes to multiply, and of
# the layers that multiply floats with narrow weights.
_LEAST_OF_BYTES = 25_000_000
_LEAST_OF_FLOATS = 200_000_000


def repays_tensor_cores(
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
    nodes, units = segment.nodes, target.compute_units
    of_bytes = any(map(_reads_bytes, nodes)) and _work(nodes) >= _LEAST_OF_BYTES * units
    of_floats = _work(filter(_has_narrow_weights, nodes)) >= _LEAST_OF_FLOATS * units
    if not (of_bytes or of_floats) or (dawn := tensor_core_device(adapter)) is None:
        return False
    cores = kernels.target(dawn)
    has_byte_matrices = cores.byte_matrix_shape is not None
    return (of_bytes and has_byte_matrices) or (of_floats and takes_two_halves(cores))


def _work(nodes: Iterable[Node]) -> int:
    return sum(node.op.multiply_adds(node.shapes) for node in nodes)


def _reads_bytes(node: Node) -> bool:
    """A reader leaves most quantised layers as float ones of dequantised inputs."""
    return isinstance(node.op, IntegerConv) or applies(node, "dequantize")


def _has_narrow_weights(node: Node) -> bool:
    weights = [node.op.weight] if isinstance(node.op, Conv) else [x.constant for x in node.inputs]
    return any(isinstance(weight, QuantizedConstant) for weight in weights)
