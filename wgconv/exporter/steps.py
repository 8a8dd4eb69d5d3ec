"""A compiled graph as steps that the player can run, between numbered values.

The player keeps the values between steps on the host. An input or an output may be a picture or a
buffer instead, so a step that cannot work on those gets a copy of it.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from wgconv.ir import Layout, Operand, Shape, Value
from wgconv.ir.regions import extents
from wgconv.planning.compiled import CompiledGraph
from wgconv.planning.schedule import Allocation, Schedule, StoredConstant, allocation_of
from wgconv.planning.stages import Reshaping, Step
from wgconv.planning.tiling import TileGroup
from wgconv.rounding import ceil_div, round_up

_STRIP_BYTES = 32 << 20
_MOST_CHANNELS = 4


@dataclass
class PlayedOperand:
    number: int
    value: Value
    tile: Shape
    allocation: Allocation
    last: bool = False
    """Whether it is between steps, and no later one needs it."""


@dataclass(frozen=True)
class PlayedStep:
    schedule: Schedule
    inputs: list[PlayedOperand]
    outputs: list[PlayedOperand]
    tiles: list[list[Shape]]


def played_steps(compiled: CompiledGraph, port_count: int) -> list[PlayedStep]:
    """The graph's first `port_count` inputs are numbered before its outputs, the others after."""
    inputs, outputs = list(compiled.graph.inputs.values()), list(compiled.graph.outputs.values())
    ends = [*inputs[:port_count], *outputs, *inputs[port_count:]]
    copied = [
        value for value in ends if not _works_in_place(compiled.steps, value, value in inputs)
    ]
    fresh = itertools.count(len(ends))
    numbers = {value: next(fresh) if value in copied else n for n, value in enumerate(ends)}
    for step in compiled.steps:
        if isinstance(step, Reshaping):
            numbers[step.outputs[0]] = numbers[step.inputs[0]]
        else:
            numbers |= {value: next(fresh) for value in step.outputs if value not in numbers}

    played = [_played(group, numbers) for group in compiled.tile_groups]
    for number, value in enumerate(ends):
        if value.constant is not None:
            played.append(_constant(StoredConstant(value.constant, value.dtype), value, number))
        elif value in copied and value in inputs:
            played.insert(0, _copy(value, number, numbers[value]))
        elif value in copied:
            played.append(_copy(value, numbers[value], number))
    last_readers = {operand.number: operand for step in played for operand in step.inputs}
    for number, operand in last_readers.items():
        operand.last = number >= len(ends)
    return played


def _works_in_place(steps: Sequence[Step], value: Value, is_input: bool) -> bool:
    """Whether a port is only read or only written, in its own shape and in whole pixels."""
    for step in steps:
        operands = [*step.inputs, *step.outputs]
        if value not in operands:
            continue
        if isinstance(step, Reshaping) or (value in step.inputs and not is_input):
            return False
        regions = step.tiles[0].inputs + step.tiles[0].outputs
        sizes = zip(extents(regions[operands.index(value)]), value.shape, strict=True)
        if any(part < size <= _MOST_CHANNELS for part, size in sizes):
            return False
    return True


def _played(group: TileGroup, numbers: Mapping[Value, int]) -> PlayedStep:
    schedule = group.schedule
    pairs = zip(group.inputs + group.outputs, schedule.inputs + schedule.outputs, strict=True)
    operands = [PlayedOperand(numbers[v], v, end.shape, allocation_of(end)) for v, end in pairs]
    tiles = [
        [tuple(axis.start for axis in region) for region in tile.inputs + tile.outputs]
        for tile in group.tiles
    ]
    count = len(group.inputs)
    return PlayedStep(schedule, operands[:count], operands[count:], tiles)


def _constant(stored: StoredConstant, value: Value, number: int) -> PlayedStep:
    """A step that gives an output which lies among the weights."""
    operand = _row_major(value, value.shape, stored)
    output = PlayedOperand(number, value, value.shape, allocation_of(operand))
    return PlayedStep(Schedule([], [], [operand]), [], [output], [[(0,) * len(value.shape)]])


def _copy(value: Value, source: int, target: int) -> PlayedStep:
    """A step that moves a value through the device, in strips across its longest axis."""
    count = ceil_div(value.size * value.dtype.itemsize, _STRIP_BYTES)
    longest = max(value.shape, default=1)
    axis = value.shape.index(longest) if value.shape else None
    length = ceil_div(longest, max(count, 1))
    tile = tuple(length if at == axis else size for at, size in enumerate(value.shape))
    # The last strip overlaps the one before, so that all have one shape.
    starts = [min(start, longest - length) for start in range(0, longest, max(length, 1))]
    corners = [tuple(start if at == axis else 0 for at in range(len(tile))) for start in starts]
    operand = _row_major(value, tile)
    read, written = (
        PlayedOperand(n, value, tile, allocation_of(operand)) for n in (source, target)
    )
    schedule = Schedule([], [operand], [])
    return PlayedStep(schedule, [read], [written], [[corner, corner] for corner in corners])


def _row_major(value: Value, shape: Shape, stored: StoredConstant | None = None) -> Operand:
    nbytes = round_up(math.prod(shape) * value.dtype.itemsize, 16) or 16
    return Operand(Allocation(nbytes, stored), shape, Layout.ROW_MAJOR, value.dtype)
