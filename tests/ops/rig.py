"""Runs one operator on the device, in a chosen layout and precision, with no graph around it."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pytest
from hypothesis import strategies as st

from tests.compare import assert_close
from wgconv.execution import kernels
from wgconv.ir import (
    FLOAT,
    HALF,
    Constant,
    Layout,
    Operand,
    StorageFormat,
    TensorType,
    stored_elements,
)
from wgconv.ir.types import element_type
from wgconv.rounding import ceil_div
from wgconv.runtime import CommandList, KernelCall, tensor

GUARD = 8
"""Elements after each buffer with all bits set, which is NaN, so that a stray access shows."""

ROW_MAJOR, NHWC4 = StorageFormat(Layout.ROW_MAJOR, FLOAT), StorageFormat(Layout.NHWC4, FLOAT)
ROW_MAJOR_HALF, NHWC4_HALF = ROW_MAJOR._replace(dtype=HALF), NHWC4._replace(dtype=HALF)
STORAGES = (ROW_MAJOR, NHWC4, ROW_MAJOR_HALF, NHWC4_HALF)


def storage_name(storage):
    return f"{storage.layout.value}-{storage.dtype}"


every_storage = pytest.mark.parametrize("storage", STORAGES, ids=storage_name)
both_layouts = pytest.mark.parametrize("storage", (ROW_MAJOR, NHWC4), ids=storage_name)

AS_GPU = {"cpu": False, "compute_units": 132}
AS_CPU = {"cpu": True}
NO_SUBGROUPS = {"features": frozenset()}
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
        self.failures = []

    @cached_property
    def status(self):
        return tensor(np.zeros(1, np.uint32), self.device)

    def constant(self, constant, dtype):
        array = constant.array()
        assert array.shape == constant.shape
        return self._guarded(np.asarray(array, dtype).ravel())

    def scratch(self, nbytes):
        return tensor(guard(ceil_div(nbytes, 4), FLOAT), self.device)

    def check(self, failure):
        self.failures.append(failure)
        return self.status, len(self.failures)

    def launch(self, shader, *buffers, groups, push=None, constants=None, defines=None, **work):
        # An export's clamps must never change an index, so they are tested along.
        defines = {**(defines or {}), "EXPORTED": 1}
        kernel = kernels.kernel(self.device, shader, defines, constants or {})
        self.calls.append(KernelCall(kernel, buffers, groups, push, **work))
        self.shaders.append(shader)

    def extend_writers(self, operand, buffer, defines, push):
        return False

    def _guarded(self, flat):
        padded = np.append(flat, guard(GUARD, flat.dtype))
        return tensor(
            padded.view("u1") if flat.dtype == bool else padded, self.device, narrow=False
        )

    def operand(self, array, storage):
        flat = pack(array, storage.layout).astype(storage.dtype)
        return Operand(self._guarded(flat), array.shape, *storage)

    def result(self, shape, storage):
        flat = guard(stored_elements(shape, storage.layout), storage.dtype)
        return Operand(self._guarded(flat), shape, *storage)

    def emit(self, op, *arrays, storage=ROW_MAJOR, output=None):
        """`storage` is one for all inputs, or a list. Only those of four axes can be NHWC4."""
        storages = storage if isinstance(storage, list) else [storage] * len(arrays)
        types = [TensorType(array.shape, element_type(array.dtype)) for array in arrays]
        current = [
            s.layout if array.ndim == 4 else Layout.ROW_MAJOR
            for s, array in zip(storages, arrays, strict=True)
        ]
        wanted, layout = op.layouts([array.shape for array in arrays], current)

        def stored(layout, dtype):
            return StorageFormat(layout, storages[0].dtype if dtype == FLOAT else dtype)

        inputs = [
            self.operand(array, stored(given, kind.dtype))
            for array, given, kind in zip(arrays, wanted, types, strict=True)
        ]
        ((shape, dtype),) = op.infer(*types)
        result = self.result(shape, output or stored(layout, dtype))
        op.emit(self, inputs, result)
        return result

    def read(self, operand):
        CommandList(self.device, self.calls).run()
        flat = operand.buffer.numpy().view(operand.dtype)
        assert (flat[-GUARD:].view("u1") == 0xFF).all(), "a store went past the end"
        if self.failures and (code := self.status.numpy()[0]):
            raise ValueError(self.failures[code - 1])
        if operand.layout is Layout.ROW_MAJOR:
            return flat[:-GUARD].reshape(operand.shape)
        n, c, h, w = operand.shape
        pixels = flat[:-GUARD].reshape(n, h, w, -1)
        assert (pixels[..., c:] == 0).all(), "the lanes past the last channel are not zero"
        return pixels[..., :c].transpose(0, 3, 1, 2)


def guard(count, dtype):
    return np.full(count * dtype.itemsize, 0xFF, np.uint8).view(dtype)


def run(device, op, *arrays, storage=ROW_MAJOR, output=None, **target):
    recorder = Recorder(device, **target)
    return recorder.read(recorder.emit(op, *arrays, storage=storage, output=output))


def assert_rounded(actual, expected):
    """Within a few roundings of the largest result, in the precision that `actual` has."""
    tolerance = 2e-3 if actual.dtype == HALF else 1e-5
    if actual.dtype.kind == "f":
        # A result near zero still has the roundings of inputs that are about 1.
        largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        tolerance *= max(0.01 / largest, 1) if largest else 1
        actual, expected = actual.astype(FLOAT), expected.astype(float)
    assert_close(actual, expected, tolerance)


def cut(array, region):
    return array[tuple(slice(span.start, span.stop) for span in region)]


def assert_parts_agree(device, op, arrays, expected, storage=ROW_MAJOR, tries=3):
    """Random regions, computed from only the inputs that they ask for, equal the whole's."""
    rng = np.random.default_rng(expected.size)
    for _ in range(tries):
        edges = [sorted(rng.choice(size + 1, 2, replace=False).tolist()) for size in expected.shape]
        region = tuple(range(*edge) for edge in edges)
        part = op.tile([array.shape for array in arrays], region)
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
        assert_rounded(whole, expected)


def check(device, op, arrays, expected, storage=ROW_MAJOR, **target):
    """The operator gives `expected`, whole and in parts."""
    assert_rounded(run(device, op, *arrays, storage=storage, **target), expected)
    if expected.ndim:
        assert_parts_agree(device, op, arrays, expected, storage)
