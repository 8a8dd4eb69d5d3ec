"""The GLSL to WGSL compiler. It needs no GPU."""

from wgconv.compiler.capabilities import TARGETS, Capabilities
from wgconv.compiler.interface import Binding, Constant, Interface, Member
from wgconv.compiler.shader import Shader, preprocess, translate, translate_file, variant

__all__ = [
    "TARGETS",
    "Binding",
    "Capabilities",
    "Constant",
    "Interface",
    "Member",
    "Shader",
    "preprocess",
    "translate",
    "translate_file",
    "variant",
]
