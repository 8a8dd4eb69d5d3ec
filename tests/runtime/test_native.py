"""These fail when the private interfaces of wgpu-py that the runtime uses have moved."""

import gc
import math
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
import wgpu
from wgpu.backends.wgpu_native import _api, _helpers, _mappings
from wgpu.backends.wgpu_native._ffi import ffi, lib

import wgconv
from tests.runtime.shaders import SPIN, kernel, sibling
from wgconv.runtime import native

SOURCE = Path(native.__file__).read_text()
PRIVATE = {"lib": lib, "checked": _api.libf, "_api": _api, "_helpers": _helpers}


def test_every_private_name_that_is_used_exists():
    used = set(re.findall(rf"\b({'|'.join(PRIVATE)})\.(\w+)", SOURCE))
    assert len(used) > 25
    assert [f"{owner}.{name}" for owner, name in used if not hasattr(PRIVATE[owner], name)] == []
    assert "InstanceBackend.Primary" in _mappings.native_flags


def test_no_other_module_reaches_into_wgpu():
    for path in Path(wgconv.__file__).parent.rglob("*.py"):
        if path != Path(native.__file__):
            assert not re.search(r"wgpu\.backends|\._internal\b", path.read_text()), path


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


def test_type_names_are_parsed_by_the_short_way_to_the_same_types():
    assert ffi._parser._parse is native._parse_with_few_typedefs
    assert ffi.typeof("WGPUBufferDescriptor  *") is ffi.typeof(lib.wgpuDeviceCreateBuffer).args[1]


def test_destroying_a_device_shows_on_its_wrapper(device):
    gpu = native.Gpu(device.wgpu.adapter.request_device_sync())
    assert not gpu.lost
    gpu.wrapper.destroy()
    assert gpu.lost


@pytest.mark.parametrize(("answer", "done"), [(0xCFDFD000, False), (0xCFDFD001, True)])
def test_only_the_lowest_byte_of_a_poll_says_whether_work_is_done(
    device, monkeypatch, answer, done
):
    monkeypatch.setattr(native, "lib", SimpleNamespace(wgpuDevicePoll=lambda *_: answer))
    assert device._gpu.spin(0) is done


def test_spinning_ends_only_when_the_work_is_done(device):
    spin = kernel(SPIN, sibling(device, max_submit_ms=math.inf))
    spin(wgconv.zeros(64, "uint32", spin.device), push={"rounds": 20_000}, groups=64)
    spin.device.flush()
    done = []
    callback = ffi.callback("WGPUQueueWorkDoneCallback", lambda *_: done.append(True))
    request = {"mode": lib.WGPUCallbackMode_AllowProcessEvents, "callback": callback}
    lib.wgpuQueueOnSubmittedWorkDone(device.wgpu.queue._internal, request)
    assert spin.device._gpu.spin(60)
    seen = list(done)
    spin.device.wait()
    assert seen == [True]


def test_a_command_buffer_that_is_never_submitted_can_be_freed(device):
    def kept():
        return _helpers.generate_report()["hub"]["commandBuffers"]["kept"]

    gpu = native.Gpu(device.wgpu)
    gpu.submit(gpu.record([]))
    assert gpu.can_record_ahead
    gc.collect()
    before, recording = kept(), gpu.record_ahead([])()
    assert kept() == before + 1
    del recording
    assert kept() == before
