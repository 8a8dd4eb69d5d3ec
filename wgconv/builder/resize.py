"""Resizing as PyTorch does it, and the runtimes that follow PyTorch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wgconv.builder.builder import Builder
from wgconv.builder.movement import check_indices
from wgconv.ir import Array, Shape, Value
from wgconv.ops.resize import Resize
from wgconv.ops.take import Take


def nearest_sources(old: int, new: int, step: float | None = None, centre: float = 0) -> Array:
    """The source of each position i: floor((i + centre) * step), where step is old / new if None.

    It is found in float32, which at some sizes gives one less than the exact source.
    """
    check_indices(new)
    single = np.float32(old) / np.float32(new) if step is None else np.float32(step)
    positions = (np.arange(new, dtype=np.float32) + np.float32(centre)) * single
    return positions.clip(0, old - 1).astype(int)


def resize_nearest(g: Builder, x: Value, sources: Sequence[Array]) -> Value:
    """`sources` has the source of each new position, for each of the last axes."""
    op = Take.of(dict(enumerate(sources, len(x.shape) - len(sources))), x.shape)
    return g.add(op, x) if op.picks else x


def interpolate(
    g: Builder, x: Value, mode: str, sizes: Shape, factors: Sequence[float], align_corners: bool
) -> Value:
    """Resize the last axes by "linear" or "cubic" interpolation.

    If there are `factors`, they map the coordinates, and not the ratios of the rounded sizes.
    """
    kept = len(x.shape) - len(sizes)
    shape = x.shape[:kept] + sizes
    if align_corners:
        return g.add(Resize(shape, mode, transform="align_corners"), x)
    if not factors:
        return g.add(Resize(shape, mode), x)
    if mode == "linear":  # It copies an axis that keeps its size.
        axes = zip(x.shape[kept:], sizes, factors, strict=True)
        factors = [1.0 if old == new else factor for old, new, factor in axes]
    return g.add(Resize(shape, mode, (1.0,) * kept + tuple(factors)), x)
