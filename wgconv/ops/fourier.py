"""The discrete Fourier transform, of any length in O(n log n)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wgconv.ir import (
    FLOAT,
    Array,
    Constant,
    Emitter,
    Operand,
    Region,
    Shape,
    SingleResultOp,
    TileRule,
)
from wgconv.ops.lines import launch_lines, scratch_tensor
from wgconv.ops.shapes import check_axes, replaced, whole_along
from wgconv.rounding import power_of_two

MAX_LENGTH = 1 << 26

_RADIX = 8
"""Small prime factors are joined up to this. A pass costs a launch, and its radix in loads."""

_LARGEST_RADIX = 128
"""A length with a larger prime factor takes Bluestein's algorithm."""


@dataclass(frozen=True)
class Dft(SingleResultOp):
    """The transform along `axis`, which is cut or padded with zeros to `length`, in float32.

    The last axis holds a real number, or the two parts of a complex one. A tile takes whole lines.
    """

    axis: int
    length: int
    is_inverse: bool = False
    one_sided: bool = False
    """Whether the signal is real, and its spectrum has only the first `length // 2 + 1` bins."""

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        if shape[-1:] not in ((1,), (2,)):
            raise ValueError(f"expected one or two parts on the last axis, but got shape {shape}")
        check_axes("a Fourier transform", (self.axis,), shape[:-1])
        if not 0 < self.length <= MAX_LENGTH:
            raise ValueError(f"expected a length from 1 to {MAX_LENGTH:,}, but got {self.length}")
        if self.one_sided and self.is_inverse:
            return (*replaced(shape[:-1], self.axis, self.length), 1)
        bins = self.length // 2 + 1 if self.one_sided else self.length
        return (*replaced(shape[:-1], self.axis, bins), 2)

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        (source,) = inputs
        n, sign = self.length, 1 if self.is_inverse else -1
        mirrored, scale = self.one_sided and self.is_inverse, 1 / n if self.is_inverse else 1
        if max(_radices(n)) <= _LARGEST_RADIX:
            _Fft(self.axis, n, sign, n, mirrored, scale).emit(emitter, source, output)
            return
        # The transform is a convolution with a chirp, which transforms of a power of two compute.
        size = power_of_two(2 * n - 1)
        chirp = Constant((n,), _chirp, (n, sign))
        response = Constant((size,), _chirp_response, (chirp, size))
        spectrum = _complex_scratch(emitter, source, self.axis, size)
        forward = _Fft(self.axis, size, -1, n, mirrored, before=chirp, after=response)
        forward.emit(emitter, source, spectrum)
        backward = _Fft(self.axis, size, 1, size, scale=scale / size, after=chirp)
        backward.emit(emitter, spectrum, output)

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        axes = (self.axis, len(region) - 1)
        computed = whole_along(axes, self.shape(*shapes), region)
        return TileRule(self, (whole_along(axes, shapes[0], region),), computed)


@dataclass(frozen=True)
class _Fft:
    """The passes of fourier.comp for one transform of `size`, whose exponents have `sign`."""

    axis: int
    size: int
    sign: int
    signal: int
    """The length of what is transformed. Zeros follow."""

    mirrored: bool = False
    scale: float = 1.0
    before: Constant | None = None
    """Complex factors for the source's elements, as `after` has them for the result's."""

    after: Constant | None = None

    def emit(self, emitter: Emitter, source: Operand, output: Operand) -> None:
        parts = [Constant((self.size,), _roots, (self.size, self.sign)), self.before, self.after]
        sizes = [part.shape[0] if part else 0 for part in parts]
        pairs = Constant((sum(sizes), 2), _as_pairs, tuple(filter(None, parts)))
        table = replace(output, buffer=emitter.constant(pairs, FLOAT))
        radices = _radices(self.size)
        spare = [_complex_scratch(emitter, source, self.axis, self.size) for _ in radices[1:3]]
        for index, radix in enumerate(radices):
            first, last = index == 0, index == len(radices) - 1
            result = output if last else spare[index % 2]
            launch_lines(
                emitter,
                "fourier",
                [*(replace(each, shape=each.shape[:-1]) for each in (result, source)), table],
                self.axis,
                result.shape[self.axis],
                push={
                    "size": self.size,
                    "radix": radix,
                    "span": math.prod(radices[:index]),
                    "signal": self.signal if first else self.size,
                    "source_factors": sizes[0] if first and self.before else 0,
                    "result_factors": sum(sizes[:2]) if last and self.after else 0,
                    "scale": self.scale if last else 1.0,
                },
                constants={
                    "SOURCE_PARTS": source.shape[-1],
                    "RESULT_PARTS": result.shape[-1],
                    "MIRRORED": first and self.mirrored,
                },
                defines={},
                work=8 * radix,
            )
            source = result


def _complex_scratch(emitter: Emitter, like: Operand, axis: int, size: int) -> Operand:
    return scratch_tensor(emitter, (*replaced(like.shape[:-1], axis, size), 2), FLOAT)


def _radices(size: int) -> list[int]:
    """Factors of `size`, of which any that is over _LARGEST_RADIX may be no prime."""
    radices = [1]
    for factor in range(2, _LARGEST_RADIX + 1):
        while size % factor == 0:
            size //= factor
            if radices[-1] * factor <= _RADIX or radices == [1]:
                radices[-1] *= factor
            else:
                radices.append(factor)
    return radices if size == 1 else [*radices, size]


def _roots(size: int, sign: int) -> Array:
    # Rounding makes those on the axes exact.
    return np.asarray(np.exp(sign * 2j * np.pi * np.arange(size) / size).round(14))


def _chirp(size: int, sign: int) -> Array:
    return np.asarray(np.exp(sign * 1j * np.pi * (np.arange(size) ** 2 % (2 * size)) / size))


def _chirp_response(chirp: Array, size: int) -> Array:
    gap = np.zeros(size - 2 * len(chirp) + 1)
    return np.fft.fft(np.concatenate([chirp, gap, chirp[:0:-1]]).conj())


def _as_pairs(*parts: Array) -> Array:
    return np.concatenate(parts).astype(np.complex64).view(FLOAT).reshape(-1, 2)
