import os
import subprocess
import sys
from dataclasses import replace

import pytest

import wgconv
from wgconv.runtime import adapters, choose_adapter, native, resolve_device


def run_python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )


class Adapter:
    def __init__(self, name, kind, backend):
        self.info = {"device": name, "adapter_type": kind, "backend_type": backend}
        self.info |= {"description": "", "vendor_id": 0}
        self.limits, self.features = {}, set()


def test_vulkan_comes_first_and_gpus_before_software(monkeypatch):
    present = [
        Adapter("d3d", "DiscreteGPU", "D3D12"),
        Adapter("soft", "CPU", "Vulkan"),
        Adapter("small", "IntegratedGPU", "Vulkan"),
        Adapter("big", "DiscreteGPU", "Vulkan"),
    ]
    monkeypatch.setattr(native, "list_adapters", lambda opengl: present)
    assert [one.name for one in adapters()] == ["big", "small", "soft", "d3d"]


def test_opengl_is_not_chosen_unless_named(monkeypatch):
    monkeypatch.delenv("WGCONV_DEVICE", raising=False)
    only_opengl = [Adapter("gl", "DiscreteGPU", "OpenGL")]
    monkeypatch.setattr(native, "list_adapters", lambda opengl: only_opengl if opengl else [])
    with pytest.raises(wgconv.DeviceError, match="mesa-vulkan-drivers"):
        wgconv.Device()


def test_part_of_a_name_in_any_case_chooses_the_adapter(device):
    assert wgconv.Device(device.name[1:-1].swapcase()).name == device.name


def test_identical_cards_are_told_apart_by_index(monkeypatch):
    present = [Adapter("RTX 4090", "DiscreteGPU", "Vulkan") for _ in range(2)]
    monkeypatch.setattr(native, "list_adapters", lambda opengl: [] if opengl else present)
    assert [choose_adapter(name).index for name in (0, 1, "1", "4090")] == [0, 1, 1, 0]
    for beyond in (2, "4", -1):
        with pytest.raises(wgconv.DeviceError, match=r"no adapter matches.* 1: RTX"):
            choose_adapter(beyond)


def test_every_name_of_an_adapter_means_one_device(device):
    x = wgconv.tensor([1], device.name)
    assert x.device is resolve_device(device.adapter.index) is resolve_device(None)


def test_an_unknown_adapter_lists_those_present(device, monkeypatch):
    with pytest.raises(wgconv.DeviceError, match="name: no adapter matches 'abacus'") as error:
        wgconv.Device("abacus")
    assert device.name in str(error.value)
    monkeypatch.setenv("WGCONV_DEVICE", "abacus")
    with pytest.raises(wgconv.DeviceError, match="WGCONV_DEVICE"):
        wgconv.Device()


@pytest.mark.parametrize(
    ("name", "driver", "limit"),
    [
        ("llvmpipe (LLVM 15.0.6, 256 bits)", "Mesa 22.3.6 (LLVM 15.0.6)", 65535),
        ("llvmpipe (LLVM 23.1.1, 256 bits)", "Mesa 26.2.3 (LLVM 23.1.1)", None),
        ("AMD Radeon (RADV NAVI31)", "Mesa 22.3.6", None),
    ],
)
def test_only_old_lavapipe_has_a_loop_limit(device, name, driver, limit):
    assert replace(device.adapter, name=name, driver=driver).max_loop_iterations == limit


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have Metal or D3D12")
def test_with_no_driver_translating_works_and_the_error_says_what_to_install():
    code = """
import sys, wgconv
wgconv.translate("#version 450\\nvoid main() {}")
assert "wgpu" not in sys.modules
try:
    wgconv.zeros(4)
except wgconv.DeviceError as error:
    print(error)
"""
    nothing = dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], os.devnull)
    assert "apt install mesa-vulkan-drivers" in run_python(code, WGCONV_DEVICE="", **nothing).stdout
