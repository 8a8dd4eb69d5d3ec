"""Models from MNN's quantiser, whose tensors have steps of their own.

MNN runs some operators on bytes if their inputs and their result all have steps. Here those run on
floats, which are rounded and clipped to the values that the bytes stand for.
"""

from __future__ import annotations

from collections.abc import Container
from typing import Any

from wgconv.builder import Builder
from wgconv.frontends.mnn.table import Apply, Calibration, FileNode, Format
from wgconv.ir import FLOAT, Value

_ABS, _NEG, _SIGN = 0, 1, 22
_KIND_FIELDS, _MAX = {"Pooling": 7, "Pooling3D": 3}, 0

_DOWN = -0.499
"""MNN rounds an average down. A whole number of steps must stay, though floats miss it a little."""


def runs_on_bytes(node: FileNode) -> bool:
    tensors, p = (*node.inputs, *node.outputs), node.parameters
    if len(node.outputs) != 1 or not all(name in node.calibrations for name in tensors):
        return False
    match node.type:
        case "Convolution" | "ConvolutionDepthwise":
            return len(node.inputs) == 1 and bool(p.table(3))  # Its weights are quantised.
        case "Pooling" | "Pooling3D" | "ConvertTensor" | "Concat":
            return len({node.calibrations[name] for name in tensors}) == 1
        case "UnaryOp":
            return p.integer(0) in (_ABS, _NEG, _SIGN) or bool(p.array(2, "i1").size)
    return node.type in ("BinaryOp", "Eltwise", "Interp", "LayerNorm", "PReLU", "Scale", "Softmax")


def broadcasts_floats(node: FileNode) -> bool:
    """Whether MNN leaves the bytes if it has to repeat one operand of several elements."""
    is_packed = node.format is Format.NC4HW4
    return node.type == "BinaryOp" and not is_packed and not node.parameters.integer(2)


def on_steps(node: FileNode, apply: Apply, rounded: Container[str]) -> Apply:
    """The operator between roundings. The tensors that are `rounded` need no more."""
    before = [None if name in rounded else node.calibrations[name] for name in node.inputs]
    after = None if _only_selects(node) else node.calibrations[node.outputs[0]]

    def apply_on_steps(g: Builder, *inputs: Any) -> Any:
        sizes = {x.size for x in inputs} if broadcasts_floats(node) else {1}
        if len(sizes) > 1 and 1 not in sizes:
            return apply(g, *inputs)
        pairs = zip(inputs, before, strict=True)
        y = apply(g, *(_rounded(g, x, steps) for x, steps in pairs))
        return _rounded(g, y, after, _DOWN if node.type in _KIND_FIELDS else 0)

    return apply_on_steps


def _only_selects(node: FileNode) -> bool:
    """Whether each of its results is one of its inputs' values."""
    if node.type in _KIND_FIELDS:
        return node.parameters.byte(_KIND_FIELDS[node.type]) == _MAX
    return node.type in ("ConvertTensor", "Concat")


def _rounded(g: Builder, x: object, steps: Calibration | None, shift: float = 0) -> Any:
    if steps is None or not isinstance(x, Value) or x.dtype != FLOAT:
        return x
    levels = g.apply("round", g.linear(x, 1 / steps.scale, shift))
    clipped = g.apply("clip", levels, steps.lowest - steps.zero, steps.highest - steps.zero)
    return g.linear(clipped, steps.scale)
