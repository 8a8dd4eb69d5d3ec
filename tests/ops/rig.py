"""Runs one operator on the device, in a chosen layout and precision, with no graph around it."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import strategies as st

from wgconv.execution import kernels
from wgconv.ir.constants import Constant
from wgconv.ir.op import Layout, Operand, stored_elements
from wgconv.rounding import ceil_div
from wgconv.runtime import Call, CommandList, tensor

GUARD = 8
"""Elements after each buffer that hold NaN, so that a stray store or load shows."""


@dataclass(frozen=True)
class Storage:
    layout: Layout
    half: bool = False

    @property
    def dtype(self):
        return np.float16 if self.half else np.float32

    def __str__(self):
        return f"{self.layout.value}-{self.dtype.__name__}"


PLAIN, PACKED = Storage(Layout.ROW_MAJOR), Storage(Layout.NHWC4)
PLAIN_HALF, PACKED_HALF = Storage(Layout.ROW_MAJOR, True), Storage(Layout.NHWC4, True)
STORAGES = (PLAIN, PACKED, PLAIN_HALF, PACKED_HALF)
every_storage = pytest.mark.parametrize("storage", STORAGES, ids=str)
both_layouts = pytest.mark.parametrize("storage", (PLAIN, PACKED), ids=str)

AS_GPU = {"cpu": False, "compute_units": 132}
AS_CPU = {"cpu": True}
SHORT_LOOPS = {"max_loop_iterations": 16}


def values(shape, seed=0):
    """Random numbers that float16 holds exactly, so that one reference serves both precisions."""
    return np.random.default_rng(seed).normal(size=shape).astype(np.float16).astype(np.float64)


def weight(shape, seed):
    return Constant.of(values(shape, seed).astype(np.float32))


def shapes(rank=4, largest=9):
    return st.tuples(*[st.integers(1, largest)] * rank)


def pack(array, layout):
    if layout is Layout.ROW_MAJOR:
        return array.ravel()
    return (
        np.pad(array, ((0, 0), (0, -array.shape[1] % 4), (0, 0), (0, 0)))
        .transpose(0, 2, 3, 1)
        .ravel()
    )


class Recorder:
    """An Emitter that turns launches straight into calls."""

    def __init__(self, device, **target):
        self.device = device
        self.target = replace(kernels.target(device), **target)
        self.calls = []
        self.shaders = []

    def constant(self, weight, dtype):
        array = weight.array()
        assert array.shape == weight.shape
        flat = np.asarray(array, dtype).ravel()
        guard = np.full(GUARD if flat.dtype.kind == "f" else 0, np.nan)
        return tensor(np.append(flat, guard.astype(dtype)), self.device)

    def scratch(self, nbytes):
        return tensor(np.full(ceil_div(nbytes, 4), np.nan, np.float32), self.device)

    def launch(self, shader, *buffers, groups, push=None, constants=None, defines=None, flops=0.0):
        kernel = kernels.kernel(self.device, shader, defines or {}, constants or {})
        self.calls.append(Call(kernel, buffers, groups, push, flops))
        self.shaders.append(shader)

    def operand(self, array, storage):
        flat = np.append(pack(array, storage.layout), np.full(GUARD, np.nan)).astype(storage.dtype)
        return Operand(tensor(flat, self.device), array.shape, storage.layout, storage.half)

    def result(self, shape, storage):
        flat = np.full(stored_elements(shape, storage.layout) + GUARD, np.nan, storage.dtype)
        return Operand(tensor(flat, self.device), shape, storage.layout, storage.half)

    def emit(self, op, *arrays, storage=PLAIN, output=None):
        """`storage` is one for all inputs, or a list. Only those of four axes can be packed."""
        storages = storage if isinstance(storage, list) else [storage] * len(arrays)
        shapes = [array.shape for array in arrays]
        current = [
            s.layout if len(shape) == 4 else Layout.ROW_MAJOR
            for s, shape in zip(storages, shapes, strict=True)
        ]
        wanted, layout = op.layouts(shapes, current)
        half = storages[0].half
        inputs = [
            self.operand(array, Storage(given, half))
            for array, given in zip(arrays, wanted, strict=True)
        ]
        result = self.result(op.shape(*shapes), output or Storage(layout, half))
        op.emit(self, inputs, result)
        return result

    def read(self, operand):
        CommandList(self.device, self.calls).run()
        flat = operand.buffer.numpy()
        assert np.isnan(flat[-GUARD:]).all(), "a store went past the end"
        if operand.layout is Layout.ROW_MAJOR:
            return flat[:-GUARD].reshape(operand.shape)
        n, c, h, w = operand.shape
        pixels = flat[:-GUARD].reshape(n, h, w, -1)
        assert (pixels[..., c:] == 0).all(), "the lanes past the last channel are not zero"
        return pixels[..., :c].transpose(0, 3, 1, 2)


def run(device, op, *arrays, storage=PLAIN, output=None, **target):
    recorder = Recorder(device, **target)
    return recorder.read(recorder.emit(op, *arrays, storage=storage, output=output))


def assert_close(actual, expected):
    """Within a few roundings of the largest result, in the precision that `actual` has."""
    assert actual.shape == expected.shape
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    tolerance = 2e-3 if actual.dtype == np.float16 else 1e-5
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * max(largest, 0.01))


def cut(array, region):
    return array[tuple(slice(span.start, span.stop) for span in region)]


def assert_parts_agree(device, op, arrays, expected, storage=PLAIN, tries=3):
    """Random regions, computed from only the inputs that they ask for, equal the whole's."""
    rng = np.random.default_rng(expected.size)
    for _ in range(tries):
        edges = [sorted(rng.choice(size + 1, 2, replace=False).tolist()) for size in expected.shape]
        region = tuple(range(*edge) for edge in edges)
        part = op.part([array.shape for array in arrays], region)
        hash(part.op)
        computed = part.computed or region
        for have, want in zip(computed, region, strict=True):
            assert have.start <= want.start and want.stop <= have.stop
        pieces = [cut(array, box) for array, box in zip(arrays, part.inputs, strict=True)]
        assert [piece.shape for piece in pieces] == [tuple(map(len, box)) for box in part.inputs]
        actual = run(device, part.op, *pieces, storage=storage)
        whole = expected.astype(actual.dtype)
        assert actual.shape == cut(whole, computed).shape
        cut(whole, computed)[...] = actual
        assert_close(whole, expected)


def check(device, op, arrays, expected, storage=PLAIN, **target):
    """The operator gives `expected`, whole and in parts."""
    assert_close(run(device, op, *arrays, storage=storage, **target), expected)
    if expected.ndim:
        assert_parts_agree(device, op, arrays, expected, storage)
