"""From a shader's text to its syntax tree."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from wgconv.compiler.glsl.syntax import Unit


def parse_shader(
    text: str,
    path: Path | None = None,
    *,
    dialect: str = "auto",
    defines: Mapping[str, object] | None = None,
    precision: str = "fp32",
    include_dirs: Sequence[str | Path] = (),
) -> Unit:
    raise NotImplementedError
