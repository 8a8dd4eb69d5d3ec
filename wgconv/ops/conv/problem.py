"""A convolution as the kernels see it: one matrix product for each block of channels."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

from wgconv.ir import Buffer, Constant, Emitter, Operand, Target
from wgconv.ops.conv.epilogue import ConvEpilogue
from wgconv.rounding import ceil_div


@dataclass(frozen=True)
class ConvAxis:
    """The window at position i starts at input `i * stride - pad`.

    Its phase k gives output `i * phases + k - crop`. Only transposed convolutions have phases.
    """

    size: int
    positions: int
    out: int
    taps: int = 1
    stride: int = 1
    dilation: int = 1
    pad: int = 0
    phases: int = 1
    crop: int = 0
    gaps: bool = False
    """Whether some phases have zeros in place of taps."""


@dataclass(frozen=True)
class ConvProblem:
    """The sizes of a convolution. Those named `*4`, `depth` and `columns` count vec4s."""

    batch: int
    in_channels: int
    out_channels: int
    groups: int
    y: ConvAxis
    x: ConvAxis
    packing: int = 1
    """How many of the tensor's input channels each of `in_channels` stands for."""
    slid_taps: int = 1
    """How many taps along x the one in `x` stands for."""

    @cached_property
    def can_pair(self) -> bool:
        """Whether each block's inputs are a whole number of vec4s of pairs."""
        inputs = 4 * self.in4 if self.groups == 1 else self.in_channels // self.groups
        return inputs % 8 == 0

    @cached_property
    def paired(self) -> ConvProblem:
        """The same problem, with two neighbouring input channels as one."""
        return replace(self, in_channels=2 * self.in4, packing=2)

    @cached_property
    def can_slide(self) -> bool:
        """Whether each tap along x reads what the one before it reads at the next position."""
        x = self.x
        plain = (x.stride, x.dilation, self.phases, x.crop, self.y.crop) == (1, 1, 1, 0, 0)
        return plain and (x.positions, self.y.positions) == self.pair("out") and not self.sparse

    @cached_property
    def slid(self) -> ConvProblem:
        """The same problem with only its first tap along x, at all positions that any tap reads.

        One line's padding on the right is the next one's on the left. A line still ends in a
        position without an output, since a kernel stores its rows past the end over the last.
        """
        x = self.x
        reach = x.positions + x.taps - 1
        shared = max(min(x.pad, reach - x.pad - x.size, x.taps - 2), 0)
        return replace(self, x=replace(x, taps=1, positions=reach - shared), slid_taps=x.taps)

    @cached_property
    def merged(self) -> int:
        """How many groups make a block: the fewest that start and end on whole vec4s."""
        common = math.gcd(4, self.in_channels // self.groups, self.out_channels // self.groups)
        return min(4 // common, self.groups)

    @cached_property
    def sparse(self) -> bool:
        """Whether the right matrix has zeros that are no part of the filters."""
        return self.merged > 1 or self.y.gaps or self.x.gaps

    @cached_property
    def blocks(self) -> int:
        return ceil_div(self.groups, self.merged)

    @cached_property
    def block_in4(self) -> int:
        return ceil_div(self.in_channels // self.groups * self.merged, 4)

    @cached_property
    def block_out4(self) -> int:
        return ceil_div(self.out_channels // self.groups * self.merged, 4)

    @cached_property
    def in4(self) -> int:
        return ceil_div(self.in_channels, 4)

    @cached_property
    def out4(self) -> int:
        return ceil_div(self.out_channels, 4)

    @cached_property
    def lanes(self) -> int:
        """How many of an input vec4's lanes are worth multiplying: a picture leaves one empty."""
        return 3 if self.in_channels <= 3 else 4

    @cached_property
    def taps(self) -> int:
        return self.y.taps * self.x.taps

    @cached_property
    def phases(self) -> int:
        return self.y.phases * self.x.phases

    @cached_property
    def rows(self) -> int:
        return self.batch * self.y.positions * self.x.positions

    @cached_property
    def depth(self) -> int:
        return self.taps * self.block_in4

    @cached_property
    def columns(self) -> int:
        return self.phases * self.block_out4

    @cached_property
    def pointwise(self) -> bool:
        """Whether the input is the product's left matrix as it stands."""
        return all(
            (a.taps, a.stride, a.pad, a.positions) == (1, 1, 0, a.size) for a in (self.y, self.x)
        )

    def pair(self, field: str) -> tuple[int, int]:
        """A field of both axes, in the shaders' order: (x, y)."""
        return getattr(self.x, field), getattr(self.y, field)

    @cached_property
    def flops(self) -> int:
        per_row = self.phases * self.out_channels * self.taps * self.in_channels // self.groups
        across = self.slid_taps * self.x.out if self.slid_taps > 1 else self.x.positions
        return 2 * self.packing * self.batch * self.y.positions * across * per_row


@dataclass(frozen=True)
class NarrowWeights:
    """The buffers and the macros of narrow_weights.glsl."""

    buffers: Sequence[Buffer]
    defines: Mapping[str, int]
    values: Constant
    """What they decode to, by output."""


@dataclass(frozen=True)
class ConvOperands:
    source: Operand
    filters: Constant
    """(phases, output channels, input channels of a group, taps down, taps across)."""
    epilogue: ConvEpilogue
    matrices: Buffer | None = None
    """The filters as the algorithm lays them out, if a kernel has put them on the device."""
    narrow: NarrowWeights | None = None
    """The filters as they are stored, for an algorithm that decodes them itself."""


class ConvAlgorithm(Protocol):
    """One way to compute convolutions: a kernel with its tile sizes."""

    def fits(self, problem: ConvProblem, target: Target) -> bool: ...

    def emit(self, emitter: Emitter, problem: ConvProblem, operands: ConvOperands) -> None: ...
