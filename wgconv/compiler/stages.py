"""The translator's stages, in order.

Import this module where it is used: loading it takes a tenth of a second, and a network whose
kernels are in the disk cache never needs it.
"""

from pathlib import Path
from typing import Any

from wgconv.compiler.describe import describe
from wgconv.compiler.frontends.glsl import reader
from wgconv.compiler.frontends.glsl.parsed import ParsedGlsl
from wgconv.compiler.frontends.parsed import ParsedShader
from wgconv.compiler.interface import Interface
from wgconv.compiler.options import Options
from wgconv.compiler.passes import lower
from wgconv.compiler.recursion import deep_recursion
from wgconv.compiler.wgsl.writer import write


def parse_shader(text: str, path: Path | None = None, **settings: Any) -> ParsedShader:
    """Read GLSL, with the settings of `reader.parse_shader`."""
    return ParsedGlsl(reader.parse_shader(text, path, **settings))


@deep_recursion()
def translate_unit(parsed: ParsedShader, options: Options) -> tuple[str, Interface]:
    module = parsed.to_module(options)
    lower(module)
    output = write(module)
    return output.text, describe(module, output)
