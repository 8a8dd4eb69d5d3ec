"""The translator's stages, in order.

Import this module where it is used: loading it takes a tenth of a second, and a network whose
kernels are in the disk cache never needs it.
"""

from wgconv.compiler.describe import describe
from wgconv.compiler.frontends.glsl.checker import check
from wgconv.compiler.frontends.glsl.extensions import suspecting
from wgconv.compiler.frontends.glsl.reader import parse_shader
from wgconv.compiler.frontends.glsl.syntax import Unit
from wgconv.compiler.interface import Interface
from wgconv.compiler.options import Options
from wgconv.compiler.passes import lower
from wgconv.compiler.recursion import deep_recursion
from wgconv.compiler.wgsl.writer import write

__all__ = ["parse_shader", "translate_unit"]


@deep_recursion()
def translate_unit(unit: Unit, options: Options) -> tuple[str, Interface]:
    with suspecting(unit.unsupported):
        module = check(unit, options)
    lower(module)
    output = write(module)
    return output.text, describe(module, output)
