"""Runs a shader on native Vulkan (glslang and the raw API) and through wgconv, and compares."""
