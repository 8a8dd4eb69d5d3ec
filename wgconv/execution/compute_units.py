"""How many multiprocessors a GPU has. WebGPU does not say, so Vulkan is asked."""

from __future__ import annotations

import ctypes
import sys
from contextlib import suppress
from ctypes import byref, c_char, c_uint32, c_uint64, c_void_p
from functools import cache

from wgconv.runtime import AdapterInfo, disk_cache

_LOADER = "vulkan-1.dll" if sys.platform == "win32" else "libvulkan.so.1"
_VULKAN_1_1 = 1 << 22 | 1 << 12
_APPLICATION_INFO, _INSTANCE_CREATE_INFO, _PROPERTIES_2 = 0, 1, 1000059001

# By vendor: the type of the structure that has the count, and the word of it that does.
_COUNTS = {
    0x10DE: (1000154001, 0),  # VkPhysicalDeviceShaderSMBuiltinsPropertiesNV
    0x1002: (1000227000, 1),  # VkPhysicalDeviceShaderCoreProperties2AMD
    0x13B5: (1000497001, 2),  # VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM
}
_HEADER = (("type", c_uint32), ("next", c_void_p))


class _ApplicationInfo(ctypes.Structure):
    _fields_ = (*_HEADER, ("names", c_void_p * 3), ("engine", c_uint32), ("api", c_uint32))


class _InstanceInfo(ctypes.Structure):
    _fields_ = (*_HEADER, ("flags", c_uint32), ("application", c_void_p), ("lists", c_void_p * 4))


class _Properties(ctypes.Structure):
    _fields_ = (*_HEADER, ("ids", c_uint32 * 5), ("name", c_char * 256), ("rest", c_uint64 * 68))


class _VendorProperties(ctypes.Structure):
    _fields_ = (*_HEADER, ("words", c_uint32 * 4))


@cache
def compute_units(adapter: AdapterInfo) -> int:
    """The driver's count, or else one that is usual for the kind of GPU."""
    count = 0
    if adapter.backend == "Vulkan" and adapter.vendor_id in _COUNTS:
        key = f"compute units of {adapter.name} with {adapter.driver}"
        if not (count := disk_cache.get(key)):
            with suppress(OSError):
                count = vendor_property(adapter.name, *_COUNTS[adapter.vendor_id])
                disk_cache.put(key, count)
    return count or (32 if adapter.kind == "discrete GPU" else 16)


def vendor_property(name: str, structure: int, word: int) -> int:
    """A word of one of an adapter's property structures, or 0 if its driver has no such one."""
    vulkan, instance = ctypes.CDLL(_LOADER), c_void_p()
    application = _ApplicationInfo(_APPLICATION_INFO, api=_VULKAN_1_1)
    info = _InstanceInfo(_INSTANCE_CREATE_INFO, application=ctypes.addressof(application))
    if vulkan.vkCreateInstance(byref(info), None, byref(instance)):
        return 0
    try:
        devices, count = (c_void_p * 64)(), c_uint32(64)
        vulkan.vkEnumeratePhysicalDevices(instance, byref(count), devices)
        for device in filter(None, devices):
            wanted = _VendorProperties(structure)
            properties = _Properties(_PROPERTIES_2, ctypes.addressof(wanted))
            vulkan.vkGetPhysicalDeviceProperties2(c_void_p(device), byref(properties))
            if properties.name.decode(errors="replace") == name:
                return int(wanted.words[word])
        return 0
    finally:
        vulkan.vkDestroyInstance(instance, None)
