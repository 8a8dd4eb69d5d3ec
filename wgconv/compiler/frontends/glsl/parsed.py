"""The GLSL front end, as the later stages see it."""

from dataclasses import dataclass
from pathlib import Path

from wgconv.compiler.frontends.glsl.checker import check
from wgconv.compiler.frontends.glsl.extensions import suspecting
from wgconv.compiler.frontends.glsl.syntax import Unit
from wgconv.compiler.ir.module import Module
from wgconv.compiler.options import Options


@dataclass(frozen=True, slots=True)
class ParsedGlsl:
    """A syntax tree, as a `ParsedShader`."""

    unit: Unit

    @property
    def name(self) -> str:
        return self.unit.position.source.name

    @property
    def dialect(self) -> str:
        return self.unit.dialect

    @property
    def includes(self) -> tuple[Path, ...]:
        return self.unit.includes

    def to_module(self, options: Options) -> Module:
        with suspecting(self.unit.unsupported):
            return check(self.unit, options)
