import gc
import sys

import numpy as np
import pytest
from wgpu.backends.wgpu_native._helpers import generate_report

import wgconv
from tests.runtime.shaders import SCALE, SPIN, kernel, scale, sibling
from wgconv.runtime import CommandList, KernelCall, empty, load_kernel


@pytest.fixture
def device(wgpu_device):
    """Only wgpu counts its objects. engines/test_dawn.py goes by Dawn's count of bytes."""
    return wgpu_device


def holdings(device):
    device.wait()
    gc.collect()
    objects = sum(registry["kept"] for registry in generate_report()["hub"].values())
    stats = device.stats
    return np.array([objects, sys.getallocatedblocks(), stats.bytes_allocated + stats.bytes_cached])


def test_calls_with_ever_new_push_values_level_off(device):
    device = sibling(device)
    x = wgconv.zeros(4, device=device)
    for step in range(10_000):
        if step == 3000:
            before = holdings(device)
        scale(device)(x, x, step)
    objects, blocks, size = holdings(device) - before
    assert (objects <= 2, blocks < 7000, size) == (True, True, 0)


def test_ever_new_shapes_level_off(device):
    device = sibling(device)
    spin = kernel(SPIN, device)
    for size in range(1, 1001):
        if size == 400:
            before = holdings(device)
        spin(wgconv.zeros(size, "uint32", device), push={"rounds": 1}, groups=size)
    objects, blocks, size = holdings(device) - before
    assert (objects < 150, blocks < 4000, size < 300_000) == (True, True, True)


@pytest.mark.parametrize("read", [True, False])
def test_a_kernel_does_not_keep_the_tensors_that_it_was_called_with(device, read):
    device = sibling(device)
    device._allocator._spare_limit = 0
    x = wgconv.zeros(4, device=device)
    scale(device)(x, x, 1)
    x.numpy()
    before = holdings(device)
    for _ in range(20):
        y = wgconv.zeros(1000, device=device)
        scale(device)(y, y, 1)
        if read:
            y.numpy()
    del y
    assert (holdings(device) - before)[0] <= 0


def test_a_run_that_was_recorded_ahead_goes_with_its_program(device, tmp_path):
    (tmp_path / "scale.comp").write_text(SCALE)
    device = sibling(device)
    x, trusted = wgconv.zeros(4, device=device), load_kernel(tmp_path / "scale.comp", device)
    for step in range(20):
        program = CommandList(
            device, [KernelCall(trusted, (x, x), (1, 1, 1), {"n": 4, "factor": 2})]
        )
        program.exchange([(x, np.ones(4))], [x])
        if step == 0:
            before = holdings(device)
    assert (holdings(device) - before)[0] <= 0


def test_what_dies_in_a_reference_cycle_is_freed_once_and_reused_safely(device, tmp_path):
    (tmp_path / "scale.comp").write_text(SCALE)
    device = sibling(device)
    trusted = load_kernel(tmp_path / "scale.comp", device)
    for step in range(10):
        x = empty((4,), "float32", device)
        program = CommandList(
            device, [KernelCall(trusted, (x, x), (1, 1, 1), {"n": 4, "factor": step})]
        )
        assert (program.exchange([(x, np.ones(4))], [x])[0] == step).all()
        cycle = [x, program, wgconv.image(np.ones((2, 4)), device=device)]
        cycle.append(cycle)
        del x, program, cycle
        gc.collect()
        if step == 0:
            before = holdings(device)
    assert (holdings(device) - before)[0] <= 0
    assert device.stats.bytes_allocated == 0
