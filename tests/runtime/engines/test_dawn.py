"""What is particular to Dawn. The other tests of the runtime run on it too."""

import os

import numpy as np
import pytest

import wgconv
from tests.runtime.shaders import SCALE, kernel, scale, sibling
from wgconv.runtime import CommandList, KernelCall, empty, load_kernel

dawn = pytest.importorskip("wgconv.runtime.engines.dawn")


def buffer_bytes(device):
    device.wait()
    usage = dawn.ffi.new("uint64_t[7]")
    dawn.lib.wgpu_dawn_memory_usage(device._engine._device, usage)
    return usage[6]


def test_the_device_says_what_its_tensor_cores_can_do(dawn_device):
    adapter = dawn_device.adapter
    assert (dawn_device.engine, adapter.engine) == ("dawn", "dawn")
    has_matrices = "chromium-experimental-subgroup-matrix" in dawn_device.features
    assert bool(adapter.matrix_shapes) == has_matrices
    if has_matrices:
        assert ("f16", "f32") in {(one.operand, one.result) for one in adapter.matrix_shapes}
        assert 4 <= adapter.subgroup_sizes[0] <= adapter.subgroup_sizes[1] <= 128


def test_listing_adapters_drops_dawns_notes_and_no_other_message(capfd):
    with dawn._without_notes_on_limits():
        os.write(2, b"Warning: a limit artificially reduced from 2 to 1\nanother message\n")
    assert capfd.readouterr().err == "another message\n"


def test_a_shader_that_tint_refuses_is_an_error_and_the_device_goes_on(dawn_device):
    with pytest.raises(wgconv.DeviceError, match=r"cannot compile broken: .*unresolved"):
        dawn_device._engine.create_pipeline("broken", "const a = b;", "main", [], None, True)
    assert wgconv.tensor([5], dawn_device).numpy()[0] == 5


def test_two_written_arguments_may_not_overlap(dawn_device):
    both = SCALE.replace("readonly ", "").replace("target[i] =", "source[i] = target[i] =")
    x = wgconv.tensor(np.ones(4), dawn_device)
    scale(dawn_device)(x, x, 2)
    with pytest.raises(ValueError, match="'source' and 'target' overlap"):
        kernel(both, dawn_device)(x, x, push={"n": 4, "factor": 3}, groups=1)
    assert x.numpy().tolist() == [2] * 4


def test_a_buffer_that_is_declared_writable_and_only_read_may_be_the_output_too(dawn_device):
    x = wgconv.tensor(np.ones(4), dawn_device)
    kernel(SCALE.replace("readonly ", ""), dawn_device)(x, x, push={"n": 4, "factor": 3}, groups=1)
    assert x.numpy().tolist() == [3] * 4


def test_runs_that_were_recorded_ahead_go_with_their_command_list(dawn_device, tmp_path):
    (tmp_path / "scale.comp").write_text(SCALE)
    device = sibling(dawn_device)
    device._allocator._spare_limit = 0
    trusted = load_kernel(tmp_path / "scale.comp", device)
    for step in range(10):
        x, y = (empty((1 << 16,), "float32", device) for _ in range(2))
        commands = CommandList(
            device, [KernelCall(trusted, (x, y), (1, 1, 1), {"n": 4, "factor": 2})]
        )
        assert commands.exchange([(x, np.ones(1 << 16))], [y])[0][3] == 2
        del x, y, commands
        if step == 0:
            before = buffer_bytes(device)
    assert buffer_bytes(device) <= before
    assert not device._engine._pending


def test_trimming_gives_dropped_memory_back_to_the_driver(dawn_device):
    def allocated():
        usage = dawn.ffi.new("uint64_t[4]")
        dawn.lib.wgpu_dawn_allocator_memory(device._engine._device, usage)
        return usage[1]

    device = sibling(dawn_device)
    buffers = [device._engine.create_buffer(size << 20, 0x80) for size in (64, 1, 1, 2)]
    assert allocated() >= 68 << 20
    del buffers
    device._engine.trim()
    assert allocated() < 1 << 20
