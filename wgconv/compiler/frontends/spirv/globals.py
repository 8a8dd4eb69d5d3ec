"""The variables outside functions: bindings, inputs, shared memory and private variables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from wgconv.compiler.frontends.semantics import bindings, variables
from wgconv.compiler.frontends.semantics.context import Context, Unsupported, fits_an_override
from wgconv.compiler.frontends.spirv import enumerants
from wgconv.compiler.frontends.spirv.binary import Instruction
from wgconv.compiler.frontends.spirv.declarations import Declarations, is_unsized
from wgconv.compiler.frontends.spirv.enumerants import Decoration, StorageClass
from wgconv.compiler.frontends.spirv.errors import NotTranslated, require
from wgconv.compiler.frontends.spirv.layouts import block_layout
from wgconv.compiler.frontends.spirv.sections import Sections
from wgconv.compiler.frontends.spirv.typing_rules import as_type
from wgconv.compiler.interface import Source
from wgconv.compiler.ir import build, formats, layout, tree, types
from wgconv.compiler.ir.module import Resource, Space, Variable
from wgconv.compiler.ir.positions import NOWHERE
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import Array, ImageType, Type

BOUND = (
    StorageClass.UNIFORM_CONSTANT,
    StorageClass.UNIFORM,
    StorageClass.STORAGE_BUFFER,
    StorageClass.PUSH_CONSTANT,
)
_COHERENCE = {Decoration.COHERENT, Decoration.VOLATILE}


class Global(NamedTuple):
    variable: Variable | None
    """None for an input that is a constant here."""
    place: Expression
    is_lone_member: bool = False
    """Whether the variable stands for the only member of SPIR-V's block."""


class Globals(Declarations):
    def __init__(self, sections: Sections, context: Context) -> None:
        super().__init__(sections, context)
        self._variables: dict[int, Global] = {}
        self._tables: dict[int, Expression] = {}

    def variable(self, id: int) -> Global:
        if id not in self._variables:
            self._variables[id] = self.reading(self.declaration(id, "pointer"), self._variable)
        return self._variables[id]

    def table(self, id: int) -> Expression:
        """A composite constant under a name, so that it is written once however it is indexed."""
        if id not in self._tables:
            value = self.constant(id)
            is_named = isinstance(value, tree.Name)
            instruction = self.sections.globals[id]
            self._tables[id] = value if is_named else self.as_global("table", value, instruction)
        return self._tables[id]

    def _variable(self, instruction: Instruction) -> Global:
        if instruction.op == "UntypedVariableKHR":
            raise NotTranslated("untyped pointers")
        require(instruction.op == "Variable", "a value is used as a pointer")
        storage, pointee = self.pointee(instruction.type)
        require(storage == instruction.operands[0], "its type has another storage class")
        match storage:
            case StorageClass.INPUT:
                return self._input(instruction, self.value_type(pointee))
            case StorageClass.UNIFORM_CONSTANT:
                return self._handle(instruction, pointee)
            case StorageClass.UNIFORM | StorageClass.STORAGE_BUFFER | StorageClass.PUSH_CONSTANT:
                return self._block(instruction, storage, pointee)
            case StorageClass.WORKGROUP:
                variable = self._shared(instruction, pointee)
            case StorageClass.PRIVATE:
                variable = self._new(instruction, "global", self.value_type(pointee), Space.PRIVATE)
                for id in instruction.operands[1:2]:
                    value = as_type(self.constant(id), variable.type)
                    variables.initialize(self.context, variable, value)
            case _:
                name = enumerants.REFUSED_STORAGE_CLASSES.get(storage, storage)
                raise NotTranslated(f"variables of the storage class {name}")
        self.context.items.append(variable)
        return Global(variable, build.name(variable))

    def _new(self, instruction: Instruction, otherwise: str, type: Type, space: Space) -> Variable:
        name = self.name(instruction.result, otherwise)
        return Variable(name, type, space, self.sections.position(instruction))

    def _input(self, instruction: Instruction, type: Type) -> Global:
        number = self.sections.decorations(instruction.result).get(Decoration.BUILT_IN)
        require(number is not None, "a compute shader has only built-in inputs")
        if number == enumerants.DEVICE_INDEX:
            return Global(None, as_type(build.uint(0), type))
        if number not in enumerants.INPUTS:
            raise NotTranslated(f"the built-in variable {number}")
        variable = self.context.inputs[enumerants.INPUTS[number]]
        return Global(variable, as_type(build.name(variable), type))

    def _shared(self, instruction: Instruction, pointee: int) -> Variable:
        """Only here may an array's length stay an override."""
        declaration, length = self.declaration(pointee, "type"), None
        inner = self._innermost(pointee)
        if Decoration.BLOCK in self.sections.decorations(inner.result):
            return self._overlay(instruction, pointee, inner)
        if declaration.op == "TypeArray":
            length = self.array_length(declaration.operands[1])
            count: int = length.value or 0
            if count < 1 or not fits_an_override(length):
                self.context.pin(length)
            type: Type = Array(self.type(declaration.operands[0]), max(1, count))
            length = None if count < 1 or isinstance(length, tree.Literal) else length
        else:
            type = self.type(pointee)
        self.require_value(type, instruction, variables.MAX_BYTES)
        variable = self._new(instruction, "shared_memory", type, Space.WORKGROUP)
        variable.length = length
        self._clear(instruction, variable)
        return variable

    def _overlay(self, instruction: Instruction, pointee: int, block: Instruction) -> Variable:
        require(block.op == "TypeStruct", "a block must be a struct")
        struct = self.new_struct(block)
        type = self._array_of(struct, pointee)
        self.require_value(type, instruction, variables.MAX_BYTES)
        variable = self._new(instruction, struct.name, type, Space.WORKGROUP)
        variable.overlay = layout.repeated(block_layout(self.sections, block.result, struct), type)
        self.context.items.append(struct)
        self._clear(instruction, variable)
        return variable

    def _clear(self, instruction: Instruction, shared: Variable) -> None:
        for id in instruction.operands[1:2]:
            require(self.declaration(id, "value").op == "ConstantNull", "it can only start as zero")
            variables.clear(self.context, shared, tree.Construct(shared.type, []))

    def _innermost(self, id: int) -> Instruction:
        """The declaration of a type, or of what it is an array of."""
        declaration = self.declaration(id, "type")
        for _ in range(variables.MAX_TYPE_DEPTH):
            if declaration.op in ("TypeArray", "TypeRuntimeArray"):
                declaration = self.declaration(declaration.operands[0], "type")
        return declaration

    def _array_of(self, element: Type, id: int) -> Type:
        """The type with that id, with another type in the place of its innermost."""
        declaration = self.sections.globals[id]
        if declaration.op == "TypeRuntimeArray":
            return Array(self._array_of(element, declaration.operands[0]), None)
        if declaration.op != "TypeArray":
            return element
        length = self.array_length(declaration.operands[1])
        self.context.pin(length)
        return Array(self._array_of(element, declaration.operands[0]), max(1, length.value or 0))

    def _source(self, decorations: Mapping[int, int]) -> Source:
        require(Decoration.BINDING in decorations, "it needs a binding")
        source = decorations.get(Decoration.DESCRIPTOR_SET, 0), decorations[Decoration.BINDING]
        for name, number in zip(("set", "binding"), source, strict=True):
            most = bindings.MAX_SLOT[name]
            require(number <= most, f"its {name} must be at most {most}")
        return source

    def _block(self, instruction: Instruction, storage: int, pointee: int) -> Global:
        block, own = self._innermost(pointee), self.sections.decorations(instruction.result)
        require(block.op == "TypeStruct", "a buffer must be a struct")
        struct = self.new_struct(block)
        type = self._array_of(struct, pointee)
        if feature := bindings.beyond_splitting(type):
            raise Unsupported(NOWHERE, feature)
        placed = block_layout(self.sections, block.result, struct)
        is_buffer = storage == StorageClass.STORAGE_BUFFER or (
            storage == StorageClass.UNIFORM
            and Decoration.BUFFER_BLOCK in self.sections.decorations(block.result)
        )
        require(is_buffer or not is_unsized(struct), "only a buffer may have an open length")
        members = [self.sections.decorations((block.result, i)) for i in range(len(struct.fields))]
        writable = is_buffer and not all(Decoration.NON_WRITABLE in {*own, *x} for x in members)
        source = None if storage == StorageClass.PUSH_CONSTANT else self._source(own)
        if source is None:
            has_push = any(each.source is None for each in bindings.declared(self.context))
            require(not has_push, "an entry point may have one block of push constants")

        default = "push" if source is None else _name_of_slot(source)
        variable = self._new(instruction, "", struct, Space.STORAGE if is_buffer else Space.UNIFORM)
        first = next(iter(struct.fields.values()))
        has_named_members = bool(self.sections.names.get((block.result, 0)))
        own_names = [variable.name] if variable.name else list(struct.fields) * has_named_members
        # HLSL's buffers are blocks around one array that has no name in the source.
        is_wrapper = types.is_open(first.type) and not has_named_members
        is_lone = (not variable.name or is_wrapper) and type is struct and len(struct.fields) == 1
        is_lone &= placed.members[first.name][0] == 0
        names = [*(own_names or [default]), self.name(block.result, "")]
        variable.resource = Resource(
            source,
            tuple(dict.fromkeys(filter(None, names))),
            "read_write" if writable else "read",
            placed,
            coherent=any(_COHERENCE & each.keys() for each in (own, *members)),
            volatile=any(Decoration.VOLATILE in each for each in (own, *members)),
        )
        variable.readonly = not writable
        if is_lone:
            variable.name, variable.type = names[0], first.type
        else:
            variable.name = variable.name or self.name(block.result, default)
            if struct.name == variable.name:
                struct.name += "Block"
            self.context.items.append(struct)
        self.context.items += bindings.split(self.context, variable, type)
        return Global(variable, build.name(variable), is_lone)

    def _handle(self, instruction: Instruction, pointee: int) -> Global:
        type, own = self.type(pointee), self.sections.decorations(instruction.result)
        leaf = next(types.leaves(type))
        if not types.is_handle(leaf) or self._innermost(pointee).op == "TypeStruct":
            raise NotTranslated("uniforms outside blocks, which Vulkan does not have")
        if feature := bindings.beyond_splitting(type):
            raise Unsupported(NOWHERE, feature)
        source = self._source(own)
        variable = self._new(instruction, _name_of_slot(source), leaf, Space.HANDLE)
        variable.resource = Resource(source, (variable.name,), "read")
        variable.readonly = True
        bound = bindings.split(self.context, variable, type)
        if isinstance(leaf, ImageType) and leaf.kind == "image":
            number = self._innermost(pointee).operands[6]
            if number >= len(enumerants.IMAGE_FORMATS):
                raise Unsupported(NOWHERE, f"the image format {number}")
            format = formats.WGSL_NAMES.get(enumerants.IMAGE_FORMATS[number], "")
            if Decoration.NON_WRITABLE in own:
                self.context.restrictions[variable, ""] = "readonly"
            for each in bound:
                assert each.resource is not None
                bindings.choose_format(self.context, each, leaf, format)
                each.resource.coherent = bool(_COHERENCE & own.keys())
                if Decoration.NON_READABLE in own:
                    each.resource.access = "write"
                elif Decoration.NON_WRITABLE not in own:
                    each.resource.access = "read_write"
        self.context.items += bound
        return Global(variable, build.name(variable))


def _name_of_slot(source: Source) -> str:
    number, binding, *_ = source
    return f"set{number}_binding{binding}" if number else f"binding{binding}"
