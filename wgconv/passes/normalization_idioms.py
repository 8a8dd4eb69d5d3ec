"""The rules of `simplify` for normalisations and softmax that are spelled out in reductions.

d = sub(x, mean(x)); div(d, sqrt(add(mean(pow(d, 2)), 1e-5)))   becomes   LayerNorm(x)
"""

from __future__ import annotations

from wgconv.ir import Node, Value
from wgconv.ops.normalize import LayerNorm, Softmax
from wgconv.ops.reduce import Reduce
from wgconv.passes.patterns import Pattern, Rewriter, Rule, rule

_CENTRED = Pattern("sub", "x", Pattern(Reduce, "x", name="mean"))
_VARIANCE = Pattern(Reduce, Pattern("square", _CENTRED), name="variance")


@rule(Pattern("div", _CENTRED, Pattern("sqrt", Pattern("add", _VARIANCE, "epsilon"))))
def _layer_norm(
    graph: Rewriter, x: Value, mean: Node, variance: Node, epsilon: Value
) -> Value | None:
    """Besides being one kernel, it stores no squares, which would overflow in float16."""
    assert isinstance(mean.op, Reduce)
    if not mean.op == variance.op == Reduce("mean", mean.op.axes):
        return None
    number = epsilon.scalar
    return None if number is None or number < 0 else graph.add(LayerNorm(mean.op.axes, number), x)


_SHIFTED = Pattern("sub", "x", Pattern(Reduce, "x", name="peak"))
_TOTAL = Pattern(Reduce, Pattern("exp", _SHIFTED), name="total")


@rule(Pattern("div", Pattern("exp", _SHIFTED), _TOTAL))
def _softmax(graph: Rewriter, x: Value, peak: Node, total: Node) -> Value | None:
    return _as_softmax(graph, x, peak, total, log=False)


@rule(Pattern("sub", _SHIFTED, Pattern("log", _TOTAL)))
def _log_softmax(graph: Rewriter, x: Value, peak: Node, total: Node) -> Value | None:
    return _as_softmax(graph, x, peak, total, log=True)


def _as_softmax(graph: Rewriter, x: Value, peak: Node, total: Node, log: bool) -> Value | None:
    assert isinstance(peak.op, Reduce)
    axes = peak.op.axes
    if (peak.op, total.op) != (Reduce("max", axes), Reduce("sum", axes)):
        return None
    return graph.add(Softmax(axes, log), x)


def _rms_norm(graph: Rewriter, x: Value, mean: Node, epsilon: Value) -> Value | None:
    assert isinstance(mean.op, Reduce)
    number = epsilon.scalar
    if mean.op != Reduce("mean", mean.op.axes) or number is None or number < 0:
        return None
    return graph.add(LayerNorm(mean.op.axes, number, centred=False), x)


_MEAN_SQUARE = Pattern("add", Pattern(Reduce, Pattern("square", "x"), name="mean"), "epsilon")
_ROOT = Pattern("sqrt", _MEAN_SQUARE)
_INVERSE_ROOTS = (
    Pattern("rsqrt", _MEAN_SQUARE),
    Pattern("reciprocal", _ROOT),
    Pattern("div", 1, _ROOT),
)
_RMS_NORMS = (Pattern("div", "x", _ROOT), *(Pattern("mul", "x", each) for each in _INVERSE_ROOTS))


RULES = (
    _layer_norm,
    _softmax,
    _log_softmax,
    *(Rule(pattern, _rms_norm) for pattern in _RMS_NORMS),
)
