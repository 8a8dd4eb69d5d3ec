"""Vulkan GLSL compute shaders and convolutional networks on wgpu."""

from wgconv.compiler import Interface, Shader, translate, translate_file
from wgconv.errors import DeviceError, Error, ModelError, TranslationError

__all__ = [
    "DeviceError",
    "Error",
    "Interface",
    "ModelError",
    "Shader",
    "TranslationError",
    "translate",
    "translate_file",
]

__version__ = "0.1.0"
