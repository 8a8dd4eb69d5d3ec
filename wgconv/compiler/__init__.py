"""The GLSL to WGSL compiler. It needs no GPU."""

from wgconv.compiler.capabilities import Capabilities
from wgconv.compiler.interface import Binding, Constant, Interface, Member
from wgconv.compiler.shader import Shader, translate, translate_file, variant

__all__ = [
    "Binding",
    "Capabilities",
    "Constant",
    "Interface",
    "Member",
    "Shader",
    "translate",
    "translate_file",
    "variant",
]
