"""Vulkan GLSL compute shaders and convolutional networks on wgpu."""

from importlib import import_module
from typing import TYPE_CHECKING

from wgconv.compiler import Interface, Shader, translate, translate_file
from wgconv.errors import DeviceError, Error, ModelError, OutOfMemoryError, TranslationError
from wgconv.version import __version__ as __version__

if TYPE_CHECKING:
    from wgconv import nn
    from wgconv.exporter import export
    from wgconv.frontends import InferenceSession, Model, load
    from wgconv.frontends.torch import from_torch
    from wgconv.runtime import Device, Image, Kernel, Tensor, image, tensor, zeros

__all__ = [
    "Device",
    "DeviceError",
    "Error",
    "Image",
    "InferenceSession",
    "Interface",
    "Kernel",
    "Model",
    "ModelError",
    "OutOfMemoryError",
    "Shader",
    "Tensor",
    "TranslationError",
    "export",
    "from_torch",
    "image",
    "load",
    "nn",
    "tensor",
    "translate",
    "translate_file",
    "zeros",
]

# These load NumPy and wgpu, which translating does without, so they are imported on first use.
_LAZY = {
    "export": "exporter",
    "from_torch": "frontends.torch",
    **dict.fromkeys(["Device", "Image", "Kernel", "Tensor", "image", "tensor", "zeros"], "runtime"),
    **dict.fromkeys(["InferenceSession", "Model", "load"], "frontends"),
}


def __getattr__(name: str) -> object:
    if name == "nn":
        return import_module("wgconv.nn")
    if name not in _LAZY:
        raise AttributeError(f"module 'wgconv' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"wgconv.{_LAZY[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
