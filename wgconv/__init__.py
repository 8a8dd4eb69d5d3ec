"""Vulkan GLSL compute shaders and convolutional networks on wgpu."""

from wgconv.errors import DeviceError, Error, ModelError, TranslationError

__all__ = ["DeviceError", "Error", "ModelError", "TranslationError"]

__version__ = "0.1.0"
