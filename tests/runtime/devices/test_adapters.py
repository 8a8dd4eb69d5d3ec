import os
import subprocess
import sys
from dataclasses import replace

import pytest

import wgconv
from wgconv.runtime import AdapterInfo, adapters, choose_adapter, resolve_device, tensor_core_device
from wgconv.runtime.devices import defaults
from wgconv.runtime.engines.wgpu_native import WgpuEngine


def run_python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )


def card(name, kind, backend):
    return AdapterInfo(name, kind, backend, "", 0, "wgpu", {}, frozenset(), None)


def test_vulkan_comes_first_and_gpus_before_software(monkeypatch):
    present = [
        card("d3d", "discrete GPU", "D3D12"),
        card("soft", "CPU", "Vulkan"),
        card("small", "integrated GPU", "Vulkan"),
        card("big", "discrete GPU", "Vulkan"),
    ]
    monkeypatch.setattr(WgpuEngine, "list_adapters", lambda opengl: present)
    assert [one.name for one in adapters()] == ["big", "small", "soft", "d3d"]


def test_opengl_is_not_chosen_unless_named(monkeypatch):
    monkeypatch.delenv("WGCONV_DEVICE", raising=False)
    only_opengl = [card("gl", "discrete GPU", "OpenGL")]
    monkeypatch.setattr(WgpuEngine, "list_adapters", lambda opengl: only_opengl if opengl else [])
    with pytest.raises(wgconv.DeviceError, match="mesa-vulkan-drivers"):
        wgconv.Device()


def test_part_of_a_name_in_any_case_chooses_the_adapter(wgpu_device):
    assert wgconv.Device(wgpu_device.name[1:-1].swapcase()).name == wgpu_device.name


def test_identical_cards_are_told_apart_by_index(monkeypatch):
    present = [card("RTX 4090", "discrete GPU", "Vulkan") for _ in range(2)]
    monkeypatch.setattr(WgpuEngine, "list_adapters", lambda opengl: [] if opengl else present)
    assert [choose_adapter(name).index for name in (0, 1, "1", "4090")] == [0, 1, 1, 0]
    for beyond in (2, "4", -1):
        with pytest.raises(wgconv.DeviceError, match=r"no adapter has the index.* 1: RTX"):
            choose_adapter(beyond)


def test_dawn_gets_the_card_of_that_index_although_it_lists_fewer(dawn_device, monkeypatch):
    names = ["old", "twin", "twin"]
    present = [card(name, "discrete GPU", "Vulkan") for name in names]
    on_dawn = [replace(one, engine="dawn", uuid=str(at)) for at, one in enumerate(present)][1:]
    monkeypatch.setattr(WgpuEngine, "list_adapters", lambda opengl: [] if opengl else present)
    monkeypatch.setattr(type(dawn_device._engine), "list_adapters", lambda opengl: list(on_dawn))
    assert [choose_adapter(index, "dawn").uuid for index in (1, 2)] == ["1", "2"]
    with pytest.raises(wgconv.DeviceError, match="dawn cannot drive old"):
        choose_adapter(0, "dawn")


def test_the_tensor_core_device_is_dawns_unless_that_is_missing_or_unwanted(
    dawn_device, monkeypatch
):
    monkeypatch.delenv("WGCONV_ENGINE", raising=False)
    expected = resolve_device(None, "dawn") if dawn_device.adapter.matrix_shapes else None
    assert tensor_core_device() is expected
    monkeypatch.setenv("WGCONV_ENGINE", "wgpu")
    assert tensor_core_device() is None
    monkeypatch.delenv("WGCONV_ENGINE")
    monkeypatch.setattr(defaults, "_defaults", defaults._Defaults())
    monkeypatch.setitem(sys.modules, "wgconv.runtime.engines.dawn", None)
    assert tensor_core_device() is None
    with pytest.raises(wgconv.DeviceError, match="pip install wgpudawn"):
        wgconv.Device(engine="dawn")


def test_an_unknown_engine_is_named(monkeypatch):
    with pytest.raises(ValueError, match="engine: unknown engine 'Dawn'"):
        wgconv.Device(engine="Dawn")
    monkeypatch.setenv("WGCONV_ENGINE", "cuda")
    with pytest.raises(ValueError, match="WGCONV_ENGINE"):
        wgconv.Device()


def test_every_name_of_an_adapter_means_one_device(wgpu_device):
    x = wgconv.tensor([1], wgpu_device.name)
    assert x.device is resolve_device(wgpu_device.adapter.index) is resolve_device(None)


def test_an_unknown_adapter_lists_those_present(wgpu_device, monkeypatch):
    with pytest.raises(wgconv.DeviceError, match=r"^no adapter matches 'abacus'") as error:
        wgconv.Device("abacus")
    assert wgpu_device.name in str(error.value)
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
def test_only_old_lavapipe_has_a_loop_limit(wgpu_device, name, driver, limit):
    assert replace(wgpu_device.adapter, name=name, driver=driver).max_loop_iterations == limit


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
