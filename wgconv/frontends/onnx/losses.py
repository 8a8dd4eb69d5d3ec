"""The ONNX loss that the standard's function for SoftmaxCrossEntropyLoss is made of."""

from typing import Literal

from wgconv.builder import Builder
from wgconv.frontends.onnx.table import operator
from wgconv.ir import FLOAT, Value


@operator("NegativeLogLikelihoodLoss")
def negative_log_likelihood(
    g: Builder,
    x: Value,
    target: Value,
    weight: Value | None = None,
    *,
    ignore_index: int | None = None,
    reduction: Literal["none", "sum", "mean"] = "mean",
) -> Value:
    if len(x.shape) < 2 or target.shape != x.shape[:1] + x.shape[2:]:
        raise ValueError(f"targets of shape {target.shape} do not suit shape {x.shape}")
    ignored = g.expand(Value.literal(False), target.shape)
    if ignore_index is not None:
        ignored = g.apply("equal", target, ignore_index)
    classes = g.apply("where", ignored, 0, target)
    picked = g.reshape(g.gather_elements(x, 1, g.unsqueeze(classes, [1])), target.shape)
    weights = g.gather(weight, 0, classes) if weight else Value.literal(1, FLOAT)
    losses = g.apply("where", ignored, 0, g.apply("mul", g.apply("neg", picked), weights))
    if reduction == "none":
        return losses

    def reduced(values: Value) -> Value:
        return g.reduce(reduction, values, range(len(target.shape)), keep=False)

    if reduction == "sum":
        return reduced(losses)
    return g.apply("div", reduced(losses), reduced(g.apply("where", ignored, 0, weights)))
