"""ONNX operators that order the elements along an axis, or accumulate them."""

import math

from wgconv.builder.builder import Builder, axis_of
from wgconv.builder.masks import one_hot
from wgconv.frontends.onnx.table import operator
from wgconv.ir import Value
from wgconv.ops.scan import Cumulative
from wgconv.ops.sort import ArgExtremum, TopK


@operator("TopK", outputs=2)
def top_k(
    g: Builder, x: Value, k: int, *, axis: int = -1, largest: bool = True, sorted: bool = True
) -> tuple[Value, ...]:
    return g.add_all(TopK(axis_of(x, axis), k, largest), x)


def _arg_extremum(name: str) -> None:
    @operator(name)
    def arg_extremum(
        g: Builder,
        x: Value,
        *,
        axis: int = 0,
        keepdims: bool = True,
        select_last_index: bool = False,
    ) -> Value:
        axis = axis_of(x, axis)
        y = g.add(ArgExtremum(axis, name == "ArgMax", select_last_index), x)
        return y if keepdims else g.reshape(y, x.shape[:axis] + x.shape[axis + 1 :])


def _cumulative(name: str, kind: str) -> None:
    @operator(name)
    def cumulative(
        g: Builder, x: Value, axis: int = 0, *, exclusive: bool = False, reverse: bool = False
    ) -> Value:
        return g.add(Cumulative(kind, axis_of(x, axis), exclusive, reverse), x)


_arg_extremum("ArgMax")
_arg_extremum("ArgMin")
_cumulative("CumSum", "sum")
_cumulative("CumProd", "prod")
_cumulative("LogCumSumExp", "log_sum_exp")


@operator("Hardmax")
def hardmax_over_trailing_axes(g: Builder, x: Value, *, axis: int = 1) -> Value:
    axis = axis_of(x, axis)
    rows = g.reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))
    return g.reshape(hardmax(g, rows), x.shape)


@operator("Hardmax", since=13)
def hardmax(g: Builder, x: Value, *, axis: int = -1) -> Value:
    axis = axis_of(x, axis)
    return g.cast(one_hot(g, g.add(ArgExtremum(axis), x), axis, x.shape[axis]), x.dtype)
