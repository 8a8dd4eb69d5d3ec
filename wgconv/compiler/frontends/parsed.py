"""What the later stages ask of a front end."""

from pathlib import Path
from typing import Protocol

from wgconv.compiler.ir.module import Module
from wgconv.compiler.options import Options


class ParsedShader(Protocol):
    """A shader that has been read once, and can be specialized many times."""

    @property
    def name(self) -> str:
        """The file that it came from, as errors name it."""

    @property
    def dialect(self) -> str: ...

    @property
    def includes(self) -> tuple[Path, ...]:
        """The other files that were read for it."""

    def to_module(self, options: Options) -> Module:
        """A new module, which the passes may change."""
