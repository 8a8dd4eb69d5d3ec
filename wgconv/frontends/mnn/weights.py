"""The encodings of a convolution's weights: floats, halves, and integers of 1 to 8 bits."""

from __future__ import annotations

import math

import numpy as np

from wgconv.builder.folding import check_size
from wgconv.frontends.mnn.fields import DamagedFileError, Fields
from wgconv.frontends.mnn.table import FileNode
from wgconv.ir import Array, Constant, QuantizedConstant, Shape
from wgconv.rounding import ceil_div

_DENSE, _SPARSE, _HALVES, _BYTES = 1, 2, 3, 4


def read_filters(node: FileNode, template: Shape) -> tuple[Constant, Array]:
    """The weights, in the shape of a template that has one size of -1, and the biases."""
    p = node.parameters
    encoding, places = p.table(3), p.integers(6, "i8")
    if not encoding:
        values, bias = node.external.arrays(places, [(p, 1, "f4"), (p, 2, "f4")])
        return Constant.of(values.reshape(_filled(template, values.size))), bias
    scale_field = (encoding, 14, "f2") if encoding.flag(15) else (encoding, 1, "f4")
    fields = [(encoding, 0, "u1"), scale_field, (p, 2, "f4"), (encoding, 13, "u4")]
    data, scales, bias, positions = node.external.arrays(places, fields)
    if positions.size:
        return _scattered(scales, positions, _filled(template, encoding.integer(12))), bias
    return _decoded(encoding, data, scales.astype(np.float32), template), bias


def _decoded(encoding: Fields, data: Array, scales: Array, template: Shape) -> Constant:
    """Weights from their bytes, and a scale or a lowest value and a scale for each run of them."""
    kind, factor, lowest = encoding.integer(2), encoding.number(4), encoding.integer(8)
    if kind == _HALVES:
        halves = _Stream(data).take("f2", data.size // 2)
        return Constant.of(halves.astype(np.float32).reshape(_filled(template, halves.size)))
    is_early = kind == _BYTES and not lowest and abs(factor) < 1e-6
    is_asymmetric = bool(encoding.integer(9)) or is_early
    if not scales.size or (is_asymmetric and scales.size % 2):
        raise DamagedFileError(f"quantised weights have {scales.size} scales")

    if kind == _BYTES:
        integers = data.view(np.int8)
    elif kind in (_DENSE, _SPARSE):
        stream = _Stream(data)
        shape = stream.take("u4" if encoding.flag(11) else "u2", stream.number("u1")).tolist()
        integers = _dense(stream, shape) if kind == _DENSE else _sparse(stream, shape, scales)
    else:
        raise ValueError(f"the weights' encoding {kind} is not supported")

    with np.errstate(all="ignore"):
        scales = scales if encoding.flag(10) or is_early else scales * np.float32(factor)
        if not is_asymmetric:
            return _quantized(integers, scales, None, template)
        minima, steps = scales[::2], scales[1::2]
        offsets = minima - np.float32(min(lowest or -128, 0)) * steps
    return _quantized(integers, steps, offsets, template)


class _Stream:
    """Bytes that are read from front to back, each count checked before memory is taken."""

    def __init__(self, data: Array) -> None:
        self._rest = data

    def take(self, dtype: str, count: int) -> Array:
        size = count * np.dtype(dtype).itemsize
        if size > self._rest.size:
            raise DamagedFileError("quantised weights are cut short")
        taken, self._rest = self._rest[:size], self._rest[size:]
        return taken.view(f"<{dtype}")

    def number(self, dtype: str) -> int:
        return int(self.take(dtype, 1)[0])

    def packed(self, bits: int, count: int) -> Array:
        """Numbers of a few bits, the highest bit first."""
        if not 1 <= bits <= 8:
            raise DamagedFileError(f"quantised weights have {bits} bits")
        data = self.take("u1", ceil_div(bits * count, 8))
        if bits == 8:
            return data
        rows = np.unpackbits(data, count=bits * count).reshape(count, bits)
        return np.asarray(np.packbits(rows, axis=1)[:, 0] >> 8 - bits)

    def from_palette(self, count: int) -> tuple[Array, int]:
        """A palette of bytes and then indices into it: their values, and an index's bits."""
        palette = np.sort(self.take("i1", self.number("u1") or 256))
        bits = max((palette.size - 1).bit_length(), 1)
        indices = self.packed(bits, count)
        if indices.max(initial=0) >= palette.size:
            raise DamagedFileError("a quantised weight lies outside its palette")
        return palette[indices], bits


def _dense(stream: _Stream, shape: list[int]) -> Array:
    return stream.from_palette(math.prod(shape))[0]


def _sparse(stream: _Stream, shape: list[int], scales: Array) -> Array:
    """The distances between the weights that are stored, and then their values."""
    stored, count = stream.number("u4"), math.prod(shape)
    positions = np.cumsum(stream.packed(stream.number("u1"), stored), dtype=np.int64)
    values, bits = stream.from_palette(stored)
    # A long run of zeros has one stored at every greatest distance.
    if not shape or not positions.max(initial=0) < count <= 256 * (stored + 1):
        raise DamagedFileError(f"{stored} stored weights do not make the shape {tuple(shape)}")
    integers = np.zeros((shape[0], count // shape[0]), np.int8)
    if scales.size == 2 * shape[0]:  # The others are the integer that is nearest to a weight of 0.
        minima, steps = scales[::2], scales[1::2]
        with np.errstate(all="ignore"):
            ratios = np.where(steps > 1e-6, -minima / steps, 0)
            zeros = np.trunc(ratios + np.copysign(0.5, ratios)) - (1 << bits - 1)
            integers[:] = zeros.astype(np.int64)[:, None]
    integers.flat[positions] = values
    return integers.ravel()


def _quantized(integers: Array, scales: Array, offsets: Array | None, template: Shape) -> Constant:
    shape = _filled(template, integers.size)
    run, rest = divmod(integers.size, scales.size)
    if rest:
        raise DamagedFileError(f"{scales.size} scales do not suit {integers.size} weights")
    by_channels = scales.size % shape[0] == 0 and run % math.prod(shape[2:]) == 0
    stored = shape if by_channels else (scales.size, run)
    grid = (stored[0], -1) + (1,) * (len(stored) - 2)
    weights = QuantizedConstant.from_integers(
        Constant.of(integers.reshape(stored)),
        Constant.of(scales.reshape(grid)),
        offset=None if offsets is None else Constant.of(offsets.reshape(grid)),
        bits=4 if integers.min() >= -8 and integers.max() < 8 else 8,
    )
    return weights.reshaped(shape)


def _scattered(values: Array, positions: Array, shape: Shape) -> Constant:
    """Pruned floats, of which only those that are not zero are stored."""
    check_size(shape)
    if values.size != positions.size or positions.max() >= math.prod(shape):
        raise DamagedFileError(f"the positions of pruned weights do not suit the shape {shape}")
    return Constant(shape, _among_zeros, (Constant.of(values), Constant.of(positions), shape))


def _among_zeros(values: Array, positions: Array, shape: Shape) -> Array:
    weights = np.zeros(shape, np.float32)
    weights.flat[positions] = values
    return weights


def _filled(template: Shape, count: int) -> Shape:
    if not count:
        raise ValueError("it has no weights, as in a model that was saved only for timing")
    known = -math.prod(template)
    if known < 1 or count < 0 or count % known:
        raise ValueError(f"{count} weights do not make the shape {template}")
    return tuple(count // known if size == -1 else size for size in template)
