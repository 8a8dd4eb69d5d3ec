"""What convolutions and matrix products on tensor cores share: their tiles, and their costs."""

from wgconv.ops.cooperative.costs import GemmSizes, nanoseconds
from wgconv.ops.cooperative.tiles import PACK, TILES, CooperativeTile

__all__ = ["PACK", "TILES", "CooperativeTile", "GemmSizes", "nanoseconds"]
