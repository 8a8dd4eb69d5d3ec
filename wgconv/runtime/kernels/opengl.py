"""What wgpu's OpenGL back end gets wrong in silence, so that it is refused there."""

from __future__ import annotations

from collections.abc import Sequence

from wgconv.compiler import BlockMember, Interface
from wgconv.rounding import round_up
from wgconv.runtime.kernels.blocks import scalar_dtype
from wgconv.runtime.support.checks import UnsupportedOnDeviceError


def check_opengl(name: str, wgsl: str, interface: Interface) -> None:
    """It drops the padding that WGSL asks for, and binds one slice of a 3D storage image."""
    is_padded = "@size(" in wgsl or "@align(" in wgsl
    for binding in interface.bindings:
        problem = None
        if binding.kind == "storage-texture" and binding.dimension == "3d":
            problem = "is a 3D storage image"
        elif is_padded and binding.members:
            std140 = binding.kind != "storage"
            if _struct_layout(binding.members, std140) is None:
                problem = f"is not laid out as plain {'std140' if std140 else 'std430'}"
        if problem and binding.used:
            label = (binding.source_names or (binding.name,))[0]
            raise UnsupportedOnDeviceError(
                f"{name} cannot run on an OpenGL adapter: {label!r} {problem}. Use a Vulkan one"
            )


def _struct_layout(members: Sequence[BlockMember], std140: bool) -> tuple[int, int] | None:
    """The size and alignment that GLSL's rules give, or None if a member lies elsewhere."""
    end, widest = 0, 16 if std140 else 1
    for member in members:
        axes = list(zip(member.strides, member.shape, strict=True))
        axes.sort(key=lambda axis: axis[0])
        if member.members:
            inner = _struct_layout(member.members, std140)
            if inner is None:
                return None
            size, alignment = inner
        else:
            size = alignment = scalar_dtype(member).itemsize
            if "vec" in member.type or "mat" in member.type:
                components = axes.pop(0)[1] or 0
                size, alignment = size * components, size * (2 if components == 2 else 4)
        for stride, length in axes:
            alignment = round_up(alignment, 16 if std140 else 1)
            if stride != round_up(size, alignment):
                return None
            size = stride * (length or 0)
        if member.offset != round_up(end, alignment):
            return None
        end, widest = member.offset + size, max(widest, alignment)
    return round_up(end, widest), widest
