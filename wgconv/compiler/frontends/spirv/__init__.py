"""The SPIR-V front end. Importing it is quick: the rest is loaded when a module is parsed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from wgconv.compiler.frontends.spirv.detection import MAX_TEXT, is_spirv, unwrap

if TYPE_CHECKING:
    from wgconv.compiler.frontends.parsed import ParsedShader

__all__ = ["MAX_TEXT", "is_spirv", "parse"]


def parse(data: bytes | str, name: str, entry_point: str | None = None) -> ParsedShader:
    """Read a binary, or an array in a C or C++ source. `entry_point` may also name the array."""
    from wgconv.compiler.frontends.spirv.parsed import ParsedSpirv

    binary, entry_point = unwrap(data, name, entry_point)
    return ParsedSpirv(binary, name, entry_point)
