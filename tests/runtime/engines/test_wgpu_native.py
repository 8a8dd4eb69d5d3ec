"""These fail when the private interfaces of wgpu-py that the runtime uses have moved."""

import gc
import math
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import wgpu
from wgpu.backends.wgpu_native import _api, _helpers, _mappings
from wgpu.backends.wgpu_native._ffi import ffi, lib

import wgconv
from tests.runtime.shaders import SPIN, kernel, sibling
from wgconv.runtime import CommandList
from wgconv.runtime.engines import wgpu_native as native
from wgconv.runtime.engines.commands import BufferUsage, TextureUsage

ENGINES = Path(native.__file__).parent


def test_every_private_name_that_is_used_exists():
    source = "".join(path.read_text() for path in ENGINES.glob("*.py") if path.stem != "dawn")
    private = {"lib": lib, "checked": _api.libf, "_api": _api, "_helpers": _helpers}
    used = set(re.findall(rf"\b({'|'.join(private)})\.(\w+)", source))
    used |= {("checked", name) for name in re.findall(r'"(wgpu[A-Z]\w+)"', source)}
    assert len(used) > 25
    assert [f"{owner}.{name}" for owner, name in used if not hasattr(private[owner], name)] == []
    assert "InstanceBackend.Primary" in _mappings.native_flags


def test_the_usages_have_the_numbers_of_the_header():
    assert all(usage == getattr(wgpu.BufferUsage, usage.name) for usage in BufferUsage)
    assert all(usage == getattr(wgpu.TextureUsage, usage.name) for usage in TextureUsage)


def test_another_release_of_wgpu_native_is_not_written_into(wgpu_device, monkeypatch):
    monkeypatch.setattr(native, "lib_version_info", (29, 0, 1, 2))
    monkeypatch.setattr(native, "_submitted_flag", None)
    device = sibling(wgpu_device)
    x = wgconv.zeros(4, device=device)
    for value in range(3):
        assert CommandList(device, []).exchange([(x, np.full(4, value))], [x])[0][0] == value
    assert not device._engine.can_record_ahead


@pytest.mark.parametrize(
    ("function", "parameters"),
    [
        ("wgpuComputePassEncoderSetBindGroup", 5),
        ("wgpuCommandEncoderCopyBufferToBuffer", 6),
        ("wgpuDeviceCreateShaderModuleTrusted", 3),
        ("wgpuDevicePoll", 3),
        ("wgpuBufferMapAsync", 5),
        ("wgpuQueueSubmitForIndex", 3),
    ],
)
def test_native_functions_take_what_they_are_given(function, parameters):
    assert len(ffi.typeof(getattr(lib, function)).args) == parameters


def test_the_header_still_gives_the_checks_these_numbers():
    header = (Path(wgpu.__file__).parent / "resources" / "wgpu.h").read_text()
    values = dict(re.findall(r"WGPUShaderRuntimeChecks_(\w+) = (\w+);", header))
    assert int(values["None"], 0) == native._NO_CHECKS
    assert int(values["BoundsChecks"], 0) == native._BOUNDS_CHECKS


def test_destroying_a_device_shows_on_its_wrapper(wgpu_device):
    gpu = native.WgpuEngine(wgpu_device.wgpu.adapter.request_device_sync())
    assert not gpu.lost
    gpu.wrapper.destroy()
    assert gpu.lost


@pytest.mark.parametrize(("answer", "done"), [(0xCFDFD000, False), (0xCFDFD001, True)])
def test_only_the_lowest_byte_of_a_poll_says_whether_work_is_done(
    wgpu_device, monkeypatch, answer, done
):
    monkeypatch.setattr(native, "lib", SimpleNamespace(wgpuDevicePoll=lambda *_: answer))
    assert wgpu_device._engine.spin(0) is done


def test_spinning_ends_only_when_the_work_is_done(wgpu_device):
    spin = kernel(SPIN, sibling(wgpu_device, max_submit_ms=math.inf))
    spin(wgconv.zeros(64, "uint32", spin.device), push={"rounds": 20_000}, groups=64)
    spin.device.flush()
    done = []
    callback = ffi.callback("WGPUQueueWorkDoneCallback", lambda *_: done.append(True))
    request = {"mode": lib.WGPUCallbackMode_AllowProcessEvents, "callback": callback}
    lib.wgpuQueueOnSubmittedWorkDone(wgpu_device.wgpu.queue._internal, request)
    assert spin.device._engine.spin(60)
    seen = list(done)
    spin.device.wait()
    assert seen == [True]


def test_a_command_buffer_that_is_never_submitted_can_be_freed(wgpu_device):
    def kept():
        return _helpers.generate_report()["hub"]["commandBuffers"]["kept"]

    gpu = native.WgpuEngine(wgpu_device.wgpu)
    gpu.submit(gpu.record([]))
    assert gpu.can_record_ahead
    gc.collect()
    before, recording = kept(), gpu.record_ahead([])()
    assert kept() == before + 1
    del recording
    assert kept() == before
