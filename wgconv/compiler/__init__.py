"""The GLSL to WGSL compiler. It needs no GPU."""

from wgconv.compiler.capabilities import TARGETS, Capabilities
from wgconv.compiler.interface import Binding, BlockMember, Interface, SpecializationConstant
from wgconv.compiler.shader import Shader, preprocess, translate, translate_file, variant

__all__ = [
    "TARGETS",
    "Binding",
    "BlockMember",
    "Capabilities",
    "Interface",
    "Shader",
    "SpecializationConstant",
    "preprocess",
    "translate",
    "translate_file",
    "variant",
]
