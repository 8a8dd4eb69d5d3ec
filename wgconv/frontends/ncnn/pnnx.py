"""Operators that pnnx cannot convert, which it writes under their names in PyTorch or ONNX.

It leaves out all their arguments but tensors. The rows here have no others, or only such as follow
from the shapes or do not matter.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wgconv.builder import Builder
from wgconv.frontends.ncnn.param import ParamLayer
from wgconv.frontends.ncnn.table import Apply, layer
from wgconv.frontends.ncnn.weights import Weights
from wgconv.ir import BOOL, FLOAT, INT32, UnsupportedError, Value

_PREFIXES = ("Tensor.", "torch.", "torchvision.", "aten::", "prim::", "pnnx.", "nn.", "F.")
_LOST = {
    **dict.fromkeys(("ArgMax", "TopK", "torch.argmax", "torch.topk"), "its axis"),
    "Tensor.index": "its indices",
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
_JOINS_BATCH = "_ncnnbatch2dim_"
"""In the name of a reshape that only makes the batch an axis of the blob."""

_BATCH = 29
"""A parameter of our own, for the batch that a lost shape is known to suit."""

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


@layer("Gather")
def gather(layer: ParamLayer, weights: Weights) -> Apply:
    """A vector has only one axis, and stored indices are the bits of integers."""

    def apply(g: Builder, x: Value, indices: Value) -> Value:
        if (
            len(x.shape) != 2
            or not indices.constant
            or not indices.constant.array().view(INT32).any()
        ):
            raise UnsupportedError(_without("its axis"))
        return g.gather(x, 1, g.cast(g.apply("float_to_bits", g.pick(indices, 0)), INT32))

    return apply


@layer("torch.unbind", outputs=math.inf)
def unbind(layer: ParamLayer, weights: Weights) -> Apply:
    """Its axis is the only one that has a position for each output."""
    count, joined_batch = len(layer.outputs), layer.settings.integer(_BATCH)

    def apply(g: Builder, x: Value) -> list[Value]:
        axis = x.shape.index(count) if x.shape.count(count) == 1 else 0
        if not axis or (joined_batch and x.shape[0] not in (1, joined_batch)):
            raise UnsupportedError(_without("its axis"))
        rest = (1, -1) if joined_batch else x.shape[:axis] + x.shape[axis + 1 :]
        return [g.reshape(part, rest) for part in g.split(x, axis, [1] * count)]

    return apply


@layer("Tensor.reshape")
def idle_reshape(layer: ParamLayer, weights: Weights) -> Apply:
    batch = layer.settings.integer(_BATCH)
    if not batch:
        raise ValueError(_without("its shape"))

    def apply(g: Builder, x: Value) -> Value:
        if x.shape[0] not in (1, batch):
            raise UnsupportedError(_without("the place of its batch"))
        return x

    return apply


def note_idle_reshapes(layers: Sequence[ParamLayer]) -> None:
    """Mark each Tensor.reshape whose shape does not matter, since a Reshape gives a new one."""
    readers = defaultdict(list)
    for each in layers:
        for name in each.inputs:
            readers[name].append(each)

    def reshapes_after(source: ParamLayer) -> list[ParamLayer]:
        """All that read its outputs, at once or after arithmetic with a number; or else none."""
        found = []
        for name in source.outputs:
            ends = readers[name]
            if len(ends) == 1 and ends[0].type == "BinaryOp" and len(ends[0].inputs) == 1:
                ends = [end for output in ends[0].outputs for end in readers[output]]
            if not ends or not all(map(_stated_shape, ends)):
                return []
            found += ends
        return found

    for lost in (each for each in layers if each.type == "Tensor.reshape"):
        following = [reader for name in lost.outputs for reader in readers[name]]
        if reshapes_after(lost):
            lost.settings.values[_BATCH] = (1,)
        elif _JOINS_BATCH in lost.name and [each.type for each in following] == ["torch.unbind"]:
            # The parts have their batch first if each is then given a batch that comes first.
            batches = {
                _stated_shape(end)[0] if end.settings.values.get(13) == (0,) else 1
                for end in reshapes_after(following[0])
            }
            for each in (lost, *following) if batches else ():
                each.settings.values[_BATCH] = (min(batches),)


def _stated_shape(layer: ParamLayer) -> list[float]:
    """That of a Reshape which takes no size from its input, and else nothing."""
    values = layer.settings.values
    sizes = [values[key][0] for key in (2, 11, 1, 0) if values.get(key)]
    numbers = [size for size in sizes if not isinstance(size, str) and size > 0]
    return numbers if layer.type == "Reshape" and numbers == sizes and 6 not in values else []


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
