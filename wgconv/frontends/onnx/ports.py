"""The inputs and outputs of an ONNX model, and which inputs decide its shapes."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from onnx import TensorProto, TypeProto, ValueInfoProto

from wgconv.execution.ports import Dims, Port
from wgconv.execution.steps import Step
from wgconv.frontends.onnx.tensors import NUMBER_TYPES, numpy_type, type_name
from wgconv.ir import FLOAT

_MOST_SIZES = 16
"""An input with more elements than this is not taken for a list of sizes."""


def port_of(value: ValueInfoProto) -> Port:
    code = _tensor_or_element(value).tensor_type.elem_type
    dtype = numpy_type(code) if code in NUMBER_TYPES else FLOAT
    return Port(
        value.name, _dims(value), dtype=dtype, sequence=value.type.HasField("sequence_type")
    )


def port_problem(role: str, value: ValueInfoProto) -> str | None:
    """What keeps a value from being an "input" or an "output". An output need not have a type."""
    declared = _tensor_or_element(value)
    kind, code = declared.WhichOneof("value"), declared.tensor_type.elem_type
    if kind not in (None, "tensor_type"):
        return f"the {role} {value.name!r} is of the {kind.replace('_', ' ')}, not a tensor"
    if code in NUMBER_TYPES or (role, code) == ("output", TensorProto.UNDEFINED):
        return None
    return (
        f"the {role} {value.name!r} has the element type {type_name(code)}, which is not supported"
    )


def mark_host_inputs(
    inputs: Sequence[Port], steps: Sequence[Step], outputs: Collection[str]
) -> list[Port]:
    """Keep on the host the inputs that are deciders, and small ones that only go into some.

    Their values become part of a plan's key. Any other decider is computed on the device and read
    back, so that data such as token ids never is.
    """
    deciders = {name for step in steps for name in step.deciders}
    deciding, data = set(deciders), set(outputs)
    for step in reversed(steps):
        operands = set(step.inputs) - set(step.deciders)
        computes = type(step) is Step and step.type not in ("Shape", "Size")
        if not computes or data.intersection(step.outputs):
            data |= operands
        elif deciding.intersection(step.outputs):
            deciding |= operands
    only_deciding = {port.name for port in inputs if _is_small(port.shape)} & deciding - data
    return [replace(port, on_host=port.name in deciders | only_deciding) for port in inputs]


def _tensor_or_element(value: ValueInfoProto) -> TypeProto:
    is_sequence = value.type.HasField("sequence_type")
    declared: TypeProto = value.type.sequence_type.elem_type if is_sequence else value.type
    return declared


def _is_small(dims: Dims | None) -> bool:
    sizes = [size for size in dims or () if isinstance(size, int)]
    return dims is not None and len(sizes) == len(dims) and math.prod(sizes) <= _MOST_SIZES


def _dims(value: ValueInfoProto) -> Dims | None:
    tensor = value.type.tensor_type
    if not tensor.HasField("shape"):
        return None
    # Exporters also write -1, 0 and "?" for a size that is open.
    return tuple(
        dim.dim_value if dim.dim_value > 0 else dim.dim_param.strip("?") or None
        for dim in tensor.shape.dim
    )
