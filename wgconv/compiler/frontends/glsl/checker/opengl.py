"""What only OpenGL declares: uniforms outside blocks, and atomic counters.

The uniforms become the members of the push block. The counters of each binding become a storage
block, in a set of their own, since OpenGL numbers them apart from its storage blocks.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import pairwise

from wgconv.compiler.frontends.glsl import syntax
from wgconv.compiler.frontends.glsl.checker.layouts import Layouts, LayoutSettings
from wgconv.compiler.frontends.glsl.checker.variables import comments_for
from wgconv.compiler.frontends.semantics import bindings
from wgconv.compiler.frontends.semantics.context import Context, DeclaredMember, is_plain_constant
from wgconv.compiler.ir import layout
from wgconv.compiler.ir.module import Resource, Space, Variable
from wgconv.compiler.ir.positions import Position, error
from wgconv.compiler.ir.types import UINT, Field, Struct, Type


@dataclass
class _ImplicitBlock:
    """A block that grows as its members are declared."""

    variable: Variable
    struct: Struct
    resource: Resource
    offsets: dict[str, int] = field(default_factory=dict)
    next_offset: int = 0


class OpenGlUniforms(Layouts):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._uniforms: _ImplicitBlock | None = None
        self._counters: dict[int, _ImplicitBlock] = {}

    def loose_uniform(
        self, node: syntax.VariableDeclaration, number: int, type: Type, settings: LayoutSettings
    ) -> None:
        """`uniform float gain = 1.0;`"""
        declarator = node.declarators[number]
        name, position = declarator.name, declarator.position
        if self._uniforms is None:
            if any(each.source is None for each in bindings.declared(self.context)):
                raise error(position, f"the uniform {name} must be in the push_constant block")
            self._uniforms = self._new_block("Uniforms", Space.UNIFORM, position)
        default = None
        if declarator.initializer is not None:
            value = self.initializer(declarator.initializer, type, name)
            if not is_plain_constant(value):
                raise error(position, f"the default of {name} must be constant")
            type, default = value.type, value.value
        self.require_complete(type, name, position)
        location = settings.numbers.get("location") if number == 0 else None
        comments = comments_for(node.comments, number, len(node.declarators))
        member = Field(name, type, comments, default=default, location=location)
        self._add(self._uniforms, member, position)

    def atomic_counters(self, node: syntax.VariableDeclaration, settings: LayoutSettings) -> None:
        """`layout(binding = 0, offset = 4) uniform atomic_uint hits;`"""
        binding = settings.numbers.get("binding", 0)
        if binding not in self._counters:
            self._counters[binding] = self._new_block(
                f"Counters{binding}", Space.STORAGE, node.position
            )
        block = self._counters[binding]
        block.next_offset = settings.numbers.get("offset", block.next_offset)
        if block.next_offset % 4:
            raise error(node.position, "the offset must be a multiple of 4")
        base = self.array_of(UINT, node.type.dimensions)
        for declarator in node.declarators:
            type = self.array_of(base, declarator.dimensions)
            self.require_complete(type, declarator.name, declarator.position)
            block.offsets[declarator.name] = block.next_offset
            block.next_offset += layout.layout_of(type).size
            self._add(block, Field(declarator.name, type), declarator.position)

    def finish_blocks(self) -> None:
        """Lay the blocks out, now that all their members are known."""
        if self._uniforms is not None:
            self._uniforms.resource.block = layout.layout_of(self._uniforms.struct)
        sets = [each.source[0] for each in bindings.declared(self.context) if each.source]
        for binding, block in self._counters.items():
            if not block.offsets:
                self.context.items.remove(block.variable)
                continue
            placed = [
                (name, block.offsets[name], layout.layout_of(block.struct.fields[name].type))
                for name in sorted(block.offsets, key=block.offsets.__getitem__)
            ]
            for (before, start, found), (after, offset, _) in pairwise(placed):
                if start + found.size > offset:
                    cause = f"the counters {before} and {after} overlap"
                    raise error(block.variable.position, cause)
            block.resource.source = (max(sets, default=0) + 1, binding)
            block.resource.block = layout.struct_layout(block.struct, placed, "std430")

    def _new_block(self, name: str, space: Space, position: Position) -> _ImplicitBlock:
        struct, is_uniform = Struct(name, {}), space is Space.UNIFORM
        # Counters get their set only when all the others are known.
        resource = Resource(None, (), "read") if is_uniform else Resource((), (), "read_write")
        variable = Variable(name.lower(), struct, space, position, resource=resource)
        variable.readonly = is_uniform
        self.context.items += [struct, variable]
        return _ImplicitBlock(variable, struct, resource)

    def _add(self, block: _ImplicitBlock, member: Field, position: Position) -> None:
        self.context.declare(member.name, DeclaredMember(block.variable, member.name), position)
        block.struct.fields[member.name] = member
        block.resource.names += (member.name,)
