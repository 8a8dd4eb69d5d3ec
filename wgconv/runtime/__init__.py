"""Running shaders on wgpu: devices, tensors, images, kernels, and programs of our own kernels."""

from wgconv.runtime.adapter import AdapterInfo, adapters
from wgconv.runtime.device import Device, default_device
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
    "Image",
    "Kernel",
    "Slot",
    "Task",
    "Tensor",
    "TrustedKernel",
    "adapters",
    "copy_region",
    "default_device",
    "empty",
    "image",
    "load_kernel",
    "overlap",
    "tensor",
    "zeros",
]
