"""Operators that pnnx cannot convert, which it writes under their names in PyTorch or ONNX.

It leaves out all their arguments but tensors. The rows here are those that have no others.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wgconv.builder import Builder
from wgconv.frontends.ncnn.param import ParamLayer
from wgconv.frontends.ncnn.table import Apply, layer
from wgconv.frontends.ncnn.weights import Weights
from wgconv.ir import BOOL, FLOAT, UnsupportedError, Value

_PREFIXES = ("Tensor.", "torch.", "torchvision.", "aten::", "prim::", "pnnx.", "nn.", "F.")
_LOST = {
    **dict.fromkeys(("ArgMax", "Gather", "torch.argmax", "torch.unbind"), "its axis"),
    "Tensor.index": "its indices",
    "Tensor.reshape": "its shape",
    "Tensor.slice": "its axis and bounds",
    "Tensor.to": "its type",
    "aten::addcmul": "its factor",
    "pnnx.Expression": "its expression",
}
_FUNCTIONS = {
    **{"torch.eq": "equal", "torch.lt": "less", "torch.le": "less_equal"},
    **{"torch.gt": "greater", "torch.ge": "greater_equal"},
    **{"torch.logical_and": "and", "torch.logical_or": "or", "torch.logical_xor": "xor"},
    **{"torch.logical_not": "not", "torch.isnan": "isnan", "IsNaN": "isnan"},
    **{"F.softsign": "softsign", "nn.Softsign": "softsign"},
}
_OF_ONE, _OF_BOOLEANS = ("not", "isnan", "softsign"), ("and", "or", "xor", "not")


def why_unsupported(type: str) -> str:
    if type in _LOST or type.startswith(_PREFIXES):
        return _without(_LOST.get(type, "its parameters"))
    return "this type of layer is not supported"


def _without(lost: str) -> str:
    return (
        f"pnnx could not convert this operator of PyTorch's and wrote it without {lost}, "
        "so ncnn cannot run it either: export the model to ONNX"
    )


@layer(*_FUNCTIONS, "torch.ne")
def function(layer: ParamLayer, weights: Weights) -> Apply:
    kind = _FUNCTIONS.get(layer.type, "equal")
    _check_count(layer, 1 if kind in _OF_ONE else 2)

    def apply(g: Builder, *blobs: Value) -> Value:
        _check_operands(blobs)
        y = g.apply(kind, *(g.cast(x, BOOL if kind in _OF_BOOLEANS else FLOAT) for x in blobs))
        return g.apply("not", y) if layer.type == "torch.ne" else y

    return apply


@layer("torch.where")
def where(layer: ParamLayer, weights: Weights) -> Apply:
    _check_count(layer, 3)

    def apply(g: Builder, condition: Value, a: Value, b: Value) -> Value:
        _check_operands([condition, a, b])
        return g.apply("where", g.cast(condition, BOOL), a, b)

    return apply


@layer("F.tanhshrink", "nn.Tanhshrink")
def tanh_shrink(layer: ParamLayer, weights: Weights) -> Apply:
    return lambda g, x: g.apply("sub", x, g.apply("tanh", x))


def _check_count(layer: ParamLayer, count: int) -> None:
    if len(layer.inputs) != count:
        raise ValueError(_without("the operands that are numbers"))


def _check_operands(blobs: Sequence[Value]) -> None:
    if len({len(x.shape) for x in blobs}) > 1:
        raise UnsupportedError(_without("the axes along which it broadcasts"))
    for x in blobs:
        # MemoryData holds integers as their bits, which are such floats as no model has.
        array = x.constant.array() if x.constant and x.dtype == FLOAT else np.zeros(0)
        if not (np.abs(array[array != 0]) >= np.finfo(FLOAT).tiny).all():
            raise UnsupportedError(_without("the type of its constant"))
