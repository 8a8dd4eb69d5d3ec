"""What is known of each tensor before any shape is: its format and its type."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wgconv.frontends.mnn.arithmetic import COMPARISONS
from wgconv.frontends.mnn.table import ELEMENT_TYPES, FileNode, Format
from wgconv.ir import FLOAT, INT32, DType

_GIVE_INTEGERS = ("ArgMax", "ArgMin", "NonMaxSuppressionV2", "TensorArraySize", "Where")
_TYPED_LIKE = {
    **dict.fromkeys(("CastLike", "Fill", "ScatterNd", "Select", "TensorArraySplit"), 1),
    **dict.fromkeys(("OneHot", "TensorArrayInsert", "TensorArrayWrite"), 2),
}
"""The input whose type the result has, where that is not the first."""


@dataclass(frozen=True)
class Facts:
    format: Format
    dtype: DType = FLOAT
    is_data: bool = False
    """Whether it comes from the values of the model's inputs, and not only from their shapes."""


def of_data(node: FileNode, inputs: Sequence[Facts]) -> Facts:
    """Those of the input that is the node's data."""
    carriers = [each for each in inputs if each.is_data]
    return next(iter(carriers or inputs), Facts(node.default_format))


def of_results(node: FileNode, inputs: Sequence[Facts]) -> list[Facts]:
    p, place = node.parameters, _TYPED_LIKE.get(node.type, 0)
    first = replace(of_data(node, inputs), dtype=inputs[place].dtype if inputs[place:] else FLOAT)

    def typed(code: int) -> DType:
        return ELEMENT_TYPES.get(code, FLOAT)

    match node.type:
        case "Input":
            first = Facts(Format.of(p.byte(2, Format.NC4HW4.value)), typed(p.integer(1, 1)), True)
        case "Const":
            first = Facts(Format.of(p.byte(1)), typed(p.integer(2, 1)))
        case "ConvertTensor":
            first = replace(first, format=Format.of(p.byte(1)))
        case "Shape" | "Rank" | "Size":
            first = Facts(node.default_format, INT32)
        case "Fill":
            first = replace(first, format=node.default_format)
        case "Cast":
            first = replace(first, dtype=typed(p.integer(1)))
        case "RandomUniform" | "RandomNormal":
            first = replace(first, dtype=typed(p.integer(2, 1)))
        case "BinaryOp" if p.integer(0) in COMPARISONS:
            first = replace(first, dtype=INT32)
        case type if type in _GIVE_INTEGERS:
            first = replace(first, dtype=INT32)
    if node.static_shape is not None:
        blob = node.description.table(0)
        first = Facts(Format.of(blob.byte(1)), typed(blob.integer(2, 1)), first.is_data)
    later = replace(first, dtype=INT32) if node.type in ("TopKV2", "Unique") else first
    return [first, *[later] * len(node.outputs)][: len(node.outputs)]
