"""Rewrites of a graph that keep its results and make it cheaper to run."""

from collections.abc import Callable
from contextlib import suppress

from wgconv.ir import Graph
from wgconv.ir.placeholders import PlaceholderReadError
from wgconv.passes.attention_fusion import fuse_attention
from wgconv.passes.common_subexpressions import eliminate_common_subexpressions
from wgconv.passes.elementwise_fusion import fuse_broadcasts, fuse_elementwise
from wgconv.passes.epilogue_fusion import absorb_constants, fuse_epilogues
from wgconv.passes.naming import name_nodes
from wgconv.passes.norm_fusion import fuse_norms
from wgconv.passes.outer_products import multiply_outer_products
from wgconv.passes.outputs import copy_shared_outputs
from wgconv.passes.quantization import use_quantized_operators
from wgconv.passes.quantization_steps import simplify_quantization
from wgconv.passes.quantized_layers import tighten_quantized_layers
from wgconv.passes.sibling_products import merge_sibling_products
from wgconv.passes.simplify import simplify

Pass = Callable[[Graph], Graph]

LOCAL_PASSES: tuple[Pass, ...] = (
    eliminate_common_subexpressions,
    simplify,
    use_quantized_operators,
    simplify_quantization,
    absorb_constants,
    fuse_elementwise,
    fuse_attention,
)
"""They are right for any part of a graph, and for nodes that have been through them before."""

PASSES: tuple[Pass, ...] = (
    name_nodes,
    *LOCAL_PASSES,
    eliminate_common_subexpressions,  # Those that `optimize_part` had fused match only now.
    multiply_outer_products,
    fuse_epilogues,
    fuse_broadcasts,
    fuse_norms,
    simplify,  # Epilogues have moved past reshapes, of which more now cancel.
    tighten_quantized_layers,
    merge_sibling_products,
    copy_shared_outputs,
)


def optimize(graph: Graph) -> Graph:
    """A new graph with the same inputs, of which each output is a constant or a node's own."""
    for run in PASSES:
        graph = run(graph)
    return graph


def optimize_part(graph: Graph) -> Graph:
    """Do the local passes on a part of a graph, up to one that reads a placeholder's values."""
    with suppress(PlaceholderReadError):
        for run in (*LOCAL_PASSES, simplify):
            graph = run(graph)
    return graph
