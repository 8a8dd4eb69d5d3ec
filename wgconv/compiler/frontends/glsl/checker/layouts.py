"""The layout qualifiers of blocks and uniforms."""

from __future__ import annotations

from dataclasses import dataclass, field

from wgconv.compiler.frontends.glsl import syntax
from wgconv.compiler.frontends.glsl.checker.variables import Variables
from wgconv.compiler.frontends.semantics.bindings import MAX_SLOT
from wgconv.compiler.frontends.semantics.context import suggestion
from wgconv.compiler.ir import formats, layout
from wgconv.compiler.ir.positions import error

_NUMBERS = ("set", "binding", "location", "offset", "align", "buffer_reference_align")
_FLAGS = ("push_constant", "buffer_reference", "r64i", "r64ui")
_MAJORS = ("row_major", "column_major")
_OPEN_RULES = ("shared", "packed")
"""OpenGL's, under which a host asks where the members lie. Here the interface tells."""


@dataclass
class LayoutSettings:
    """What a list of layout qualifiers comes to."""

    rule: str = ""
    major: str = ""
    format: str = ""
    numbers: dict[str, int] = field(default_factory=dict)
    flags: set[str] = field(default_factory=set)


class Layouts(Variables):
    def settings(self, qualifiers: syntax.Qualifiers) -> LayoutSettings:
        settings = LayoutSettings()
        for item in qualifiers.layout:
            name = item.name
            if name in _NUMBERS:
                number = settings.numbers[name] = self.layout_number(item)
                if number > MAX_SLOT.get(name, number):
                    raise error(item.position, f"{name} must be at most {MAX_SLOT[name]}")
                if name == "align" and number.bit_count() != 1:
                    raise error(item.position, "align must be a power of two")
            elif name in layout.RULES:
                settings.rule = name
            elif name in _MAJORS:
                settings.major = name
            elif name in formats.WGSL_NAMES:
                settings.format = formats.WGSL_NAMES[name]
            elif name in _FLAGS:
                settings.flags.add(name)
            elif name not in _OPEN_RULES:
                hint = suggestion(name, [*_NUMBERS, *_FLAGS, *_MAJORS, *layout.RULES])
                raise error(item.position, f"{name} is not a layout that GLSL allows here{hint}")
        return settings
