"""What the host binds: blocks, images and samplers."""

from __future__ import annotations

from itertools import pairwise

from wgconv.compiler.frontends.glsl import syntax
from wgconv.compiler.frontends.glsl.checker.layouts import LayoutSettings
from wgconv.compiler.frontends.glsl.checker.opengl import OpenGlUniforms
from wgconv.compiler.frontends.glsl.checker.variables import (
    COHERENCE,
    MEMORY,
    allow_only,
    comments_for,
)
from wgconv.compiler.frontends.semantics import bindings
from wgconv.compiler.frontends.semantics.context import (
    Context,
    DeclaredMember,
    UnsupportedSymbol,
)
from wgconv.compiler.frontends.semantics.variables import MAX_BYTES
from wgconv.compiler.interface import Access
from wgconv.compiler.ir import layout, types
from wgconv.compiler.ir.comments import Comments
from wgconv.compiler.ir.layout import MemoryLayout
from wgconv.compiler.ir.module import Resource, Space, Variable
from wgconv.compiler.ir.positions import error
from wgconv.compiler.ir.types import ImageType, Opaque, Struct
from wgconv.rounding import round_up

_RULES = {"buffer": "std430", "uniform": "std140", "shared": "std430"}


class Resources(OpenGlUniforms):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._defaults = {storage: LayoutSettings(rule) for storage, rule in _RULES.items()}
        self._unnumbered = 0

    def set_defaults(self, qualifiers: syntax.Qualifiers, storage: str) -> None:
        """`layout(std430) buffer;`"""
        settings, defaults = self.settings(qualifiers), self._defaults[storage]
        defaults.rule = settings.rule or defaults.rule
        defaults.major = settings.major or defaults.major

    def block(self, node: syntax.InterfaceBlock) -> None:
        words, position = node.qualifiers.words, node.position
        allow_only(node.qualifiers, MEMORY.union(_RULES), "a block")
        settings = self.settings(node.qualifiers)
        if "buffer_reference" in settings.flags:
            symbol = UnsupportedSymbol(self.buffer_reference(node.name).unsupported_feature)
            if node.instance is not None:
                self.context.declare(node.instance.name, symbol, position)
            return
        struct = Struct(node.name, self.fields(node.members, node.name))
        if not struct.fields or len(words.keys() & _RULES) != 1:
            raise error(position, "a block needs a member, and either uniform or buffer")
        names = [node.instance.name] if node.instance else list(struct.fields)
        storage = next(word for word in _RULES if word in words)
        push = "push_constant" in settings.flags
        has_push = any(each.source is None for each in bindings.declared(self.context))
        if push and (storage != "uniform" or has_push):
            raise error(position, "a shader may have one push_constant block, which is uniform")
        defaults = LayoutSettings("std430") if push else self._defaults[storage]
        settings.rule = settings.rule or defaults.rule
        settings.major = settings.major or defaults.major
        block = self._lay_out(node, struct, settings, may_be_open=storage == "buffer")
        if storage == "shared":
            self._declare_overlay(node, struct, block)
            return
        everywhere = set.intersection(*(set(member.qualifiers.words) for member in node.members))
        anywhere = set(words).union(*(member.qualifiers.words for member in node.members))
        writable = storage == "buffer" and "readonly" not in everywhere.union(words)
        resource = Resource(
            None if push else self._source(settings),
            tuple(dict.fromkeys([*names, node.name])),
            "read_write" if writable else "read",
            block,
            coherent=bool(anywhere & COHERENCE),
            volatile="volatile" in anywhere,
        )
        space = Space.STORAGE if storage == "buffer" else Space.UNIFORM
        variable = Variable(node.name, struct, space, position, resource=resource)
        variable.readonly, variable.comments = storage == "uniform", node.comments
        variable.precise = "precise" in words
        self._declare_block(node, variable, struct, block)

    def buffer_reference(self, name: str) -> Opaque:
        type = self.context.scopes[0][name] = Opaque(name, f"buffer references ({name})")
        return type

    def uniforms(self, node: syntax.VariableDeclaration) -> None:
        """`uniform sampler2D a;`, and whatever else OpenGL lets be uniform outside a block."""
        allow_only(node.qualifiers, {"uniform"} | MEMORY, "a uniform")
        settings, base = self.settings(node.qualifiers), self.type(node.type)
        if node.type.name == "atomic_uint":
            self.atomic_counters(node, settings)
            return
        for number, declarator in enumerate(node.declarators):
            name, position = declarator.name, declarator.position
            type = self.array_of(base, declarator.dimensions)
            leaf = next(types.leaves(type))
            if not isinstance(leaf, (ImageType, Opaque)) or leaf is types.VOID:
                self.loose_uniform(node, number, type, settings)
                continue
            feature = types.unsupported_feature(type) or bindings.beyond_splitting(type)
            resource = Resource(self._source(settings), (name,), "read")
            if feature:
                self.context.declare(name, UnsupportedSymbol(feature), position)
                continue
            variable = Variable(name, leaf, Space.HANDLE, position, resource=resource)
            variable.readonly = True
            variable.comments = comments_for(node.comments, number, len(node.declarators))
            bound = bindings.split(self.context, variable, type)
            if isinstance(leaf, ImageType) and leaf.kind == "image":
                self._restrict(variable, "", node.qualifiers)
                for each in bound:
                    bindings.choose_format(self.context, each, leaf, settings.format)
                    assert each.resource is not None
                    each.resource.access = _image_access(node.qualifiers)
                    each.resource.coherent = bool(COHERENCE & node.qualifiers.words.keys())
            self.context.declare(name, variable, position)
            self.context.items += bound

    def _declare_block(
        self, node: syntax.InterfaceBlock, variable: Variable, struct: Struct, block: MemoryLayout
    ) -> None:
        context, position = self.context, node.position
        first = next(iter(struct.fields.values()))
        self._restrict(variable, "", node.qualifiers)
        type = self.array_of(struct, node.instance.dimensions if node.instance else [])
        if node.instance is not None:
            variable.name = node.instance.name
            if feature := bindings.beyond_splitting(type):
                type = struct
            symbol = UnsupportedSymbol(feature) if feature else variable
            context.declare(variable.name, symbol, node.instance.position)
        elif len(struct.fields) == 1 and block.members[first.name][0] == 0:
            # A lone member needs no struct around it.
            variable.name, variable.type = first.name, first.type
            variable.precise |= first.precise
            leading = node.comments.leading + tuple(filter(None, first.comments.leading))
            variable.comments = Comments(leading, node.comments.trailing or first.comments.trailing)
            self._restrict(variable, "", node.members[0].qualifiers)
            context.declare(variable.name, variable, position)
        else:
            struct.name += "Block"
            for name in struct.fields:
                context.declare(name, DeclaredMember(variable, name), position)
        if variable.type is struct:
            for member in node.members:
                for declarator in member.declarators:
                    self._restrict(variable, declarator.name, member.qualifiers)
            struct.comments, variable.comments = variable.comments, Comments()
            context.items.append(struct)
        context.items += bindings.split(self.context, variable, type)

    def _declare_overlay(
        self, node: syntax.InterfaceBlock, struct: Struct, block: MemoryLayout
    ) -> None:
        context, instance = self.context, node.instance
        type = self.array_of(struct, instance.dimensions if instance else [])
        self.require_complete(type, node.name, node.position)
        variable = Variable((instance or node).name, type, Space.WORKGROUP, node.position)
        variable.overlay, struct.comments = layout.repeated(block, type), node.comments
        if instance is not None:
            context.declare(instance.name, variable, instance.position)
        else:
            struct.name += "Block"
            for name in struct.fields:
                context.declare(name, DeclaredMember(variable, name), node.position)
        context.items += [struct, variable]

    def _restrict(self, variable: Variable, member: str, qualifiers: syntax.Qualifiers) -> None:
        for word in ("readonly", "writeonly"):
            if word in qualifiers.words:
                self.context.restrictions[variable, member] = word

    def _lay_out(
        self, node: syntax.InterfaceBlock, struct: Struct, block: LayoutSettings, may_be_open: bool
    ) -> MemoryLayout:
        placed: list[tuple[str, int, MemoryLayout]] = []
        end = 0
        for member in node.members:
            allow_only(member.qualifiers, MEMORY.union(_RULES), "a block's member")
            own = self.settings(member.qualifiers)
            for declarator in member.declarators:
                name, position = declarator.name, declarator.position
                type = struct.fields[name].type
                if types.is_open(type) and not (
                    may_be_open and len(placed) == len(struct.fields) - 1
                ):
                    raise error(position, "only a buffer's last member may have an open length")
                found = layout.layout_of(
                    type, block.rule, (own.major or block.major) == "row_major"
                )
                if own.numbers.get("offset", 0) % found.alignment:
                    raise error(position, f"the offset must be a multiple of {found.alignment}")
                alignment = own.numbers.get("align") or block.numbers.get("align", 1)
                offset = round_up(own.numbers.get("offset", end), max(alignment, found.alignment))
                end = offset + found.size
                if end > MAX_BYTES:
                    raise error(position, f"{node.name} takes more than {MAX_BYTES} bytes")
                placed.append((name, offset, found))
        placed.sort(key=lambda member: member[1])
        for (before, start, found), (after, offset, _) in pairwise(placed):
            if start + found.size > offset or types.is_open(found.type):
                raise error(node.position, f"the members {before} and {after} overlap")
        return layout.struct_layout(struct, placed, block.rule)

    def _source(self, settings: LayoutSettings) -> tuple[int, int]:
        """A binding that the source leaves open is negative, until `number_bindings`."""
        if "binding" not in settings.numbers:
            self._unnumbered += 1
        return settings.numbers.get("set", 0), settings.numbers.get("binding", -self._unnumbered)

    def number_bindings(self) -> None:
        """Those that have no number follow the last of their set, in the order of the source."""
        sources = [(each, each.source) for each in bindings.declared(self.context) if each.source]
        last: dict[int, int] = {}
        for _, (group, binding, *_element) in sources:
            last[group] = max(last.get(group, -1), binding)
        for resource, (group, binding, *element) in sources:
            if binding < 0:
                resource.source = (group, last[group] - binding, *element)


def _image_access(qualifiers: syntax.Qualifiers) -> Access:
    if "writeonly" in qualifiers.words:
        return "write"
    return "read" if "readonly" in qualifiers.words else "read_write"
