"""A dispatch that is ready to run, whole or in parts."""

from __future__ import annotations

import math
import struct

from wgconv.runtime.devices.device import Device
from wgconv.runtime.engines.commands import BufferRange, Command, Dispatch, Handle, Triple
from wgconv.runtime.kernels.arguments import Arguments
from wgconv.runtime.kernels.pipeline import GRID, PLAIN, PUSH, VariantKey, Variants
from wgconv.runtime.scheduling.costs import Cost
from wgconv.runtime.support.boxes import covering, within

_GRID_BLOCK = struct.Struct("<3I4x3I4x")


class PreparedDispatch:
    """A kernel with its arguments and grid.

    It holds the handles of its arguments but not their tensors, so that a cache can keep it.
    """

    def __init__(
        self,
        device: Device,
        variants: Variants,
        arguments: Arguments,
        grid: Triple,
        cost: Cost,
        local_size: Triple | None = None,
        indirect: Handle = None,
    ) -> None:
        self.grid = grid
        self.groups = math.prod(grid)
        self.cost = cost
        self.push = arguments.push
        self.local_size = local_size
        self.shared = arguments.shared
        # Plans keep thousands of these, and an empty tuple is nothing to the garbage collector.
        self.copies_in, self.copies_out = tuple(arguments.copies_in), tuple(arguments.copies_out)
        self._limit = device.limits["max-compute-workgroups-per-dimension"]
        self.fits = max(grid) <= self._limit
        """Whether the device takes its grid in one dispatch."""
        self.simple = self.fits and not self.copies_in
        """Whether `whole` is all there is to it."""
        self._uniforms = device._uniforms
        self._variants = variants
        self._resources = arguments.resources
        self._temporaries = tuple(arguments.temporaries)
        key = VariantKey(
            local_size,
            tuple(arguments.formats.items()),
            tuple(arguments.writable),
            unfiltered=tuple(arguments.unfiltered),
            padding=tuple(arguments.padding),
        )
        self._key = key if any(key) else PLAIN
        self._indirect = indirect
        self._whole: Dispatch | None = None

    @property
    def whole(self) -> Dispatch:
        """Its one command, if it fits."""
        if self._whole is None:
            pipeline = self._variants.pipeline(self._key)
            self._whole = pipeline.dispatch(self._resources, self.grid, self._indirect)
        return self._whole

    def change_push(self, push: bytes, cost: Cost) -> None:
        """Take other push values. Calls that are queued keep theirs."""
        before, after = self._resources[PUSH], self._uniforms.place(push)
        whole, self._whole, self.push = self._whole, None, b""
        self._resources[PUSH] = after
        same_page = isinstance(before, BufferRange) and before.buffer is after.buffer
        if whole is not None and whole.offset is not None and same_page:
            self._whole = Dispatch(*whole[:5], after.offset, self._indirect)
        self.cost, self.push = cost, push

    def part(self, start: int, stop: int) -> list[Command]:
        """The groups from `start` to `stop`, counted with x running fastest."""
        pipeline = self._variants.pipeline(self._key._replace(partitioned=True))
        commands: list[Command] = []
        for box in covering(self.grid[::-1], start, stop):
            for z, y, x in within(box, self._limit):
                position = _GRID_BLOCK.pack(x.start, y.start, z.start, *self.grid)
                resources = {**self._resources, GRID: self._uniforms.place(position)}
                commands.append(pipeline.dispatch(resources, (len(x), len(y), len(z))))
        return commands
