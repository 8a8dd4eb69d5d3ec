"""The attention that MNN's converter writes when it is given --transformerFuse."""

from __future__ import annotations

from wgconv.builder import Builder
from wgconv.builder.attention import Scoring, attention, join_heads
from wgconv.frontends.mnn.table import Apply, FileNode, operator
from wgconv.ir import FLOAT, UnsupportedError, Value

_ADVICE = "convert the model without --transformerFuse"


@operator(Attention=299)
def attention_(node: FileNode) -> Apply:
    """It takes (batch, length, heads, size), and joins the heads. Without a mask it is causal."""
    p = node.parameters
    if p.flag(0, True) or p.flag(5) or p.number(6) or len(node.inputs) > 4:
        raise ValueError(f"its form for language models is not supported: {_ADVICE}")

    def apply(
        g: Builder, query: Value, key: Value, value: Value, mask: Value | None = None
    ) -> Value:
        q, k, v = (g.transpose(x, (0, 2, 1, 3)) for x in (query, key, value))
        if mask is None:
            scoring = Scoring(causal_offset=k.shape[2] - q.shape[2])
        elif mask.dtype == FLOAT and 2 <= len(mask.shape) <= 4:
            scoring = Scoring(masks=[mask])
        else:
            raise UnsupportedError(f"its mask is no matrix of floats: {_ADVICE}")
        return join_heads(g, attention(g, q, k, v, scoring))

    return apply
