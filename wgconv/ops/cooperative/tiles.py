"""Tiles of a matrix product on tensor cores: the host's half of cooperative_gemm.glsl."""

from __future__ import annotations

from dataclasses import dataclass

from wgconv.ir import Target

PACK = 8
"""The halves that are loaded and staged at once."""


@dataclass(frozen=True)
class CooperativeTile:
    """The fields are cooperative_gemm.glsl's constants."""

    rows: int
    columns: int
    step: int
    down: int
    across: int
    slices: int = 1
    ahead: int = 1
    lead: int = 0
    taps: int = 1
    left_across: bool = False
    right_across: bool = False

    @property
    def subgroups(self) -> int:
        return self.down * self.across * self.slices

    def threads(self, target: Target) -> int:
        assert target.subgroup_size is not None
        return self.subgroups * target.subgroup_size

    def fits(self, target: Target) -> bool:
        """Whether the target has matrices that divide a subgroup's share, and room for the tile."""
        if not (target.half and target.matrix_shape and target.subgroup_size):
            return False
        turns = self.slices * (1 + self.lead)
        share = self.rows // self.down, self.columns // self.across, self.step // turns
        sides = zip(share, target.matrix_shape, strict=True)
        threads = self.threads(target)
        return (
            all(size % side == side % PACK == 0 for size, side in sides)
            and all(threads % (length // PACK) == 0 for _, length in self._factors)
            and threads >= self.columns // 4
            and target.holds(threads, self.shared_bytes(target))
            and target.max_loop_iterations is None
        )

    def shared_bytes(self, target: Target) -> int:
        """With a scale and a bias for each column."""
        return max(self._factor_bytes, self._sum_bytes // self.rounds(target)) + 8 * self.columns

    def rounds(self, target: Target) -> int:
        """The fewest in which the sums take no more shared memory than the factors did."""
        assert target.matrix_shape is not None
        most = self.rows // self.down // target.matrix_shape[0]
        divisors = (rounds for rounds in range(1, most) if most % rounds == 0)
        return next((n for n in divisors if self._sum_bytes <= n * self._factor_bytes), most)

    def constants(self, target: Target) -> dict[str, int]:
        assert target.matrix_shape is not None
        return {
            **{name.upper(): value for name, value in vars(self).items()},
            **dict(zip("MNK", target.matrix_shape, strict=True)),
            "THREADS": self.threads(target),
            "ROUNDS": self.rounds(target),
        }

    @property
    def _factors(self) -> list[tuple[int, int]]:
        """The number and the length of each one's lines."""
        sides = (self.rows, self.left_across), (self.columns, self.right_across)
        return [(self.step, side) if across else (side, self.step) for side, across in sides]

    @property
    def _factor_bytes(self) -> int:
        (left_lines, left), (right_lines, right) = self._factors
        halves = (left_lines + self.taps - 1) * (left + PACK)
        return 2 * (halves + right_lines * (self.taps * right + PACK))

    @property
    def _sum_bytes(self) -> int:
        return 4 * self.slices * self.rows * (self.columns + 8)


TILES = (
    # Many results: large tiles, which load least for each multiplication.
    CooperativeTile(128, 256, 32, 2, 4, lead=1),
    CooperativeTile(192, 128, 64, 2, 4, lead=1),
    CooperativeTile(160, 128, 64, 2, 4, lead=1),
    CooperativeTile(128, 128, 64, 2, 4, lead=1),
    CooperativeTile(128, 128, 32, 2, 2, lead=1),
    CooperativeTile(128, 128, 32, 2, 2, ahead=2, lead=1),
    CooperativeTile(256, 64, 64, 4, 2, lead=1),
    CooperativeTile(96, 64, 64, 2, 2, lead=1),
    CooperativeTile(64, 64, 32, 2, 2),
    CooperativeTile(64, 32, 64, 2, 2),
    CooperativeTile(64, 32, 64, 2, 2, ahead=2),
    CooperativeTile(96, 64, 64, 2, 2, slices=2, ahead=4),
    CooperativeTile(64, 64, 64, 2, 2, ahead=4),
    # Few results: long steps, which wait for memory less often.
    CooperativeTile(64, 96, 128, 2, 2, slices=2, ahead=2),
    CooperativeTile(64, 64, 128, 2, 2, slices=2, ahead=2),
    CooperativeTile(64, 32, 128, 2, 1, slices=4, ahead=3),
    CooperativeTile(32, 32, 128, 1, 1, slices=4),
    CooperativeTile(32, 32, 256, 1, 1, slices=8, ahead=3),
    CooperativeTile(16, 32, 256, 1, 1, slices=8, ahead=2),
    CooperativeTile(16, 16, 512, 1, 1, slices=8, ahead=2),
    # Few columns.
    CooperativeTile(128, 32, 64, 4, 1),
    CooperativeTile(128, 16, 32, 4, 1),
)
