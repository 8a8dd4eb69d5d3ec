"""Running shaders on wgpu: devices, tensors, images, kernels, and programs of our own kernels."""

from wgconv.runtime import disk_cache
from wgconv.runtime.adapter import AdapterInfo, adapters
from wgconv.runtime.adapter import choose as choose_adapter
from wgconv.runtime.checks import as_array, counts
from wgconv.runtime.device import Device, DeviceLike, default_device
from wgconv.runtime.device import resolve as resolve_device
from wgconv.runtime.errands import Task
from wgconv.runtime.images import Image, image
from wgconv.runtime.kernel import Kernel
from wgconv.runtime.program import Call, CommandList, Slot
from wgconv.runtime.regions import copy_region
from wgconv.runtime.tensors import Tensor, empty, overlap, tensor, zeros
from wgconv.runtime.trusted import TrustedKernel, load_kernel

__all__ = [
    "AdapterInfo",
    "Call",
    "CommandList",
    "Device",
    "DeviceLike",
    "Image",
    "Kernel",
    "Slot",
    "Task",
    "Tensor",
    "TrustedKernel",
    "adapters",
    "as_array",
    "choose_adapter",
    "copy_region",
    "counts",
    "default_device",
    "disk_cache",
    "empty",
    "image",
    "load_kernel",
    "overlap",
    "resolve_device",
    "tensor",
    "zeros",
]
