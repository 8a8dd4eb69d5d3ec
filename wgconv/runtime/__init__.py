"""Running shaders on a GPU: devices, tensors, images, kernels and command lists.

Other packages import from here alone.
"""

from wgconv.runtime.devices.adapters import adapters, choose_adapter
from wgconv.runtime.devices.defaults import (
    DeviceLike,
    default_device,
    resolve_device,
    tensor_core_device,
)
from wgconv.runtime.devices.device import Device
from wgconv.runtime.engines.adapter import AdapterInfo, MatrixShape
from wgconv.runtime.engines.registry import ENGINES, installed_engines
from wgconv.runtime.kernels.command_list import CommandList, KernelCall, Slot
from wgconv.runtime.kernels.kernel import Kernel
from wgconv.runtime.kernels.signature import Signature
from wgconv.runtime.kernels.trusted import TrustedKernel, load_kernel, translate_kernel
from wgconv.runtime.resources.images import Image, image
from wgconv.runtime.resources.regions import copy_region
from wgconv.runtime.resources.tensors import Tensor, empty, overlap, sole_view, tensor, zeros
from wgconv.runtime.support import disk_cache
from wgconv.runtime.support.checks import as_array, counts
from wgconv.runtime.support.locks import locked
from wgconv.runtime.support.postponed import Postponed
from wgconv.runtime.support.tasks import Task

__all__ = [
    "ENGINES",
    "AdapterInfo",
    "CommandList",
    "Device",
    "DeviceLike",
    "Image",
    "Kernel",
    "KernelCall",
    "MatrixShape",
    "Postponed",
    "Signature",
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
    "installed_engines",
    "load_kernel",
    "locked",
    "overlap",
    "resolve_device",
    "sole_view",
    "tensor",
    "tensor_core_device",
    "translate_kernel",
    "zeros",
]
