"""The graph IR: element types, values, nodes and the interface of operators."""

from wgconv.ir.constants import Constant
from wgconv.ir.emitter import Buffer, Emitter, Operand, Target
from wgconv.ir.graph import Graph, Node, ancestors, subgraph
from wgconv.ir.op import (
    Border,
    GraphBuilder,
    Op,
    SingleResultOp,
    SplitBuilder,
    TileRule,
    UnsupportedError,
)
from wgconv.ir.quantized import QuantizedConstant
from wgconv.ir.regions import Region
from wgconv.ir.storage import Layout, StorageFormat, stored_elements
from wgconv.ir.types import BOOL, FLOAT, HALF, INT32, INT64, Array, DType, Shape, TensorType
from wgconv.ir.values import Value

__all__ = [
    "BOOL",
    "FLOAT",
    "HALF",
    "INT32",
    "INT64",
    "Array",
    "Border",
    "Buffer",
    "Constant",
    "DType",
    "Emitter",
    "Graph",
    "GraphBuilder",
    "Layout",
    "Node",
    "Op",
    "Operand",
    "QuantizedConstant",
    "Region",
    "Shape",
    "SingleResultOp",
    "SplitBuilder",
    "StorageFormat",
    "Target",
    "TensorType",
    "TileRule",
    "UnsupportedError",
    "Value",
    "ancestors",
    "stored_elements",
    "subgraph",
]
