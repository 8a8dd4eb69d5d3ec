"""Cutting a grid of workgroups, or an array, into boxes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TypeAlias

Box: TypeAlias = tuple[range, ...]


def covering(shape: Sequence[int], start: int, stop: int) -> Iterator[Box]:
    """The few boxes that hold, in order, the cells from `start` to `stop` in row-major order."""
    if start >= stop:
        return
    if not shape:
        yield ()
        return
    inner = math.prod(shape[1:])
    while start < stop:
        row, skipped = divmod(start, inner)
        whole_rows = 0 if skipped else (stop - start) // inner
        if whole_rows:
            yield (range(row, row + whole_rows), *map(range, shape[1:]))
            start += whole_rows * inner
        else:
            taken = min(inner - skipped, stop - start)
            for box in covering(shape[1:], skipped, skipped + taken):
                yield (range(row, row + 1), *box)
            start += taken


def within(box: Box, limit: int) -> Iterator[Box]:
    """Boxes that fill `box`, with no side longer than `limit`."""
    sides = ([side[at : at + limit] for at in range(0, len(side), limit)] for side in box)
    return itertools.product(*sides)


def slices(box: Box) -> tuple[slice, ...]:
    return tuple(slice(side.start, side.stop) for side in box)
