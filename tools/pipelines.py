"""Builds a translated shader's pipeline from its interface JSON alone, on wgpu or on Dawn."""

import json
import os
import re
from functools import cache
from unittest.mock import patch

import wgconv

_BUFFER_TYPES = {"read": "read-only-storage", "write": "storage", "read_write": "storage"}
_IMAGE_ACCESS = {"read": "read-only", "write": "write-only", "read_write": "read-write"}
_COMPUTE_STAGE = 4


@cache
def _wgpu_device():
    return wgconv.Device().wgpu


def _dawn_adapter(backend: str):
    """The "Null" backend validates everything with no driver, and has WebGPU's default limits."""
    import wgpudawn

    # Only for a moment, since wgpu-py reads this variable too.
    with patch.dict(os.environ, WGPU_BACKEND_TYPE=backend):
        return wgpudawn.gpu.request_adapter_sync()


@cache
def _dawn_device(features: tuple[str, ...], limits: tuple[tuple[str, int], ...]):
    """A device with no more than the interface asks for, as a browser would give."""
    defaults = _dawn_adapter("Null").limits
    raised = {re.sub("([A-Z])", r"-\1", name).lower(): value for name, value in limits}
    adapter = _dawn_adapter("Vulkan" if raised else "Null")
    return adapter.request_device_sync(
        required_features=list(features), required_limits=defaults | raised
    )


def build_on_wgpu(wgsl: str, interface_json: str, *, module_only: bool = False) -> None:
    """Raise what wgpu raises if it refuses the shader."""
    device = _wgpu_device()
    module = device.create_shader_module(code=wgsl)
    if not module_only:
        make_pipeline(device, module, json.loads(interface_json))


def build_on_dawn(wgsl: str, interface_json: str, *, module_only: bool = False) -> None:
    """Raise what Dawn raises if it, or Tint inside it, refuses the shader."""
    interface = json.loads(interface_json)
    limits = {} if module_only else interface["limits"]
    device = _dawn_device(tuple(interface["features"]), tuple(limits.items()))
    module = device.create_shader_module(code=wgsl)
    if not module_only:
        make_pipeline(device, module, interface)


@cache
def _native_dawn_device():
    from wgpudawn.backends.dawn import extras

    extras.set_instance_extras(enable_toggles=["allow_unsafe_apis", "vulkan_enable_f16_on_nvidia"])
    adapter = _dawn_adapter("Vulkan")
    wanted = {"shader-f16", "subgroups", "chromium-experimental-subgroup-matrix"}
    return extras.request_device_sync(adapter, required_features=sorted(wanted & adapter.features))


def build_on_native_dawn(wgsl: str, interface_json: str, *, module_only: bool = False) -> None:
    """The same with subgroup matrices. Their shapes are the adapter's, so no default need fit."""
    device, interface = _native_dawn_device(), json.loads(interface_json)
    module = device.create_shader_module(code=wgsl)
    if not module_only and "chromium-experimental-subgroup-matrix" not in interface["features"]:
        make_pipeline(device, module, interface)


def make_pipeline(device, module, interface):
    used = [binding for binding in interface["bindings"] if binding["used"]]
    layouts = [
        device.create_bind_group_layout(
            entries=[_layout_entry(binding) for binding in used if binding["group"] == group]
        )
        for group in range(1 + max((binding["group"] for binding in used), default=-1))
    ]
    return device.create_compute_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=layouts),
        compute={"module": module, "entry_point": interface["entry_point"]},
    )


def _layout_entry(binding):
    entry = {"binding": binding["binding"], "visibility": _COMPUTE_STAGE}
    match binding["kind"]:
        case "storage":
            entry["buffer"] = {"type": _BUFFER_TYPES[binding["access"]]}
        case "uniform" | "push":
            entry["buffer"] = {"type": "uniform"}
        case "sampler":
            entry["sampler"] = {"type": binding["sampler_type"]}
        case "texture":
            entry["texture"] = {
                "sample_type": binding["sample_type"],
                "multisampled": binding["multisampled"],
                "view_dimension": binding["dimension"],
            }
        case "storage-texture":
            entry["storage_texture"] = {
                "access": _IMAGE_ACCESS[binding["access"]],
                "format": binding["format"],
                "view_dimension": binding["dimension"],
            }
    return entry
