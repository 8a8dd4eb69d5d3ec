"""What `nn` and the model readers build graphs with.

`Builder` has a method for each common operator. Larger constructions, such as convolutions and
recurrent layers, are functions that take a builder, in modules of their own.
"""

from wgconv.builder.builder import Builder
from wgconv.builder.movement import check_indices
from wgconv.builder.nodes import axis_of, scalar

__all__ = ["Builder", "axis_of", "check_indices", "scalar"]
