"""The builder of graphs, whose methods are in one file for each job."""

from wgconv.builder.movement import check_indices
from wgconv.builder.nodes import axis_of, scalar
from wgconv.builder.normalization import NormalizationBuilder
from wgconv.builder.products import ProductBuilder

__all__ = ["Builder", "axis_of", "check_indices", "scalar"]


class Builder(ProductBuilder, NormalizationBuilder):
    """Adds operators to a graph, folding those whose inputs are all constant."""
