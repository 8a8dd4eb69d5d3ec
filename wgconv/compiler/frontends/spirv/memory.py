"""Pointers, loads and stores. A pointer becomes a place, such as `data[i].x`, where it is used."""

from __future__ import annotations

from dataclasses import dataclass

from wgconv.compiler.frontends.semantics.context import Unsupported
from wgconv.compiler.frontends.semantics.places import note_write
from wgconv.compiler.frontends.spirv import composites
from wgconv.compiler.frontends.spirv.binary import Instruction
from wgconv.compiler.frontends.spirv.dataflow import Dataflow
from wgconv.compiler.frontends.spirv.enumerants import StorageClass
from wgconv.compiler.frontends.spirv.errors import InvalidInstruction, require
from wgconv.compiler.frontends.spirv.folding import Memory, PendingValue, ValueFolder
from wgconv.compiler.frontends.spirv.globals import Globals
from wgconv.compiler.frontends.spirv.operations import index_into
from wgconv.compiler.frontends.spirv.typing_rules import as_type
from wgconv.compiler.ir import build, tree, types
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Space, Variable
from wgconv.compiler.ir.positions import NOWHERE, Position
from wgconv.compiler.ir.tree import Expression, Literal
from wgconv.compiler.ir.types import INT, Array, Scalar, Struct, Type, Vector

_VOLATILE_ACCESS = 0x1
_COHERENT_ACCESS = 0x8 | 0x10
"""The memory operands MakePointerAvailable and MakePointerVisible."""
_COMPOUND = frozenset(("+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"))
_MAX_STEPS = 64


@dataclass(frozen=True, slots=True)
class Pointer:
    variable: Variable | None
    base: Expression
    """The place, as far as its first index that is not a constant."""
    steps: tuple[PendingValue | Expression, ...] = ()
    """The indices from there on."""
    is_lone_member: bool = False
    """Whether it points at a block, of which the IR has only the one member."""
    sampler: Pointer | None = None
    """What a texture has been joined with."""
    texel: PendingValue | None = None
    """The coordinates in an image, for an atomic instruction."""

    @property
    def is_coherent(self) -> bool:
        return bool(self.variable and self.variable.resource and self.variable.resource.coherent)

    @property
    def writable_memory(self) -> Memory:
        if self.memory is None:
            raise InvalidInstruction("it is given a pointer to something that cannot change")
        return self.memory

    @property
    def memory(self) -> Memory | None:
        """None if what it points at never changes."""
        variable = self.variable
        if variable is None or variable.space in (Space.UNIFORM, Space.INPUT):
            return None
        if variable.space is Space.STORAGE or variable.space is Space.HANDLE:
            return Space.STORAGE
        return Space.WORKGROUP if variable.space is Space.WORKGROUP else variable


class Accesses(ValueFolder):
    def __init__(self, declarations: Globals, flow: Dataflow) -> None:
        super().__init__(declarations, flow)
        self.sections, self.context = declarations.sections, declarations.context
        self.pointers: dict[int, Pointer] = {}
        """By id. An image or a sampler is here too, as the pointer that it was loaded from."""
        self.unnamed: set[Variable] = set()
        """The variables that are named at the end, when it is known what they are for."""

    def position(self, instruction: Instruction) -> Position:
        return self.sections.position(instruction)

    def pointer(self, id: int) -> Pointer:
        if id not in self.pointers:
            if id in self.values:
                raise InvalidInstruction(f"%{id} is not a pointer")
            variable, place, is_lone_member = self.declarations.variable(id)
            self.pointers[id] = Pointer(variable, place, (), is_lone_member)
        return self.pointers[id]

    def place_of(self, pointer: Pointer) -> Expression:
        require(pointer.texel is None, "only an atomic instruction can use a pointer to a texel")
        place = pointer.base
        for step in pointer.steps:
            place = _step(
                place, self.use(step, lazily=True) if isinstance(step, PendingValue) else step
            )
        return place

    def variable(self, instruction: Instruction) -> None:
        storage, pointee = self.declarations.pointee(instruction.type)
        require(storage == StorageClass.FUNCTION, "a function's variables must be its own")
        name = self.sections.names.get(instruction.result, "").removeprefix("param_var_")
        variable = self.local(name or "temporary", self.declarations.value_type(pointee))
        if not name:
            self.unnamed.add(variable)
        place = build.name(variable)
        self.pointers[instruction.result] = Pointer(variable, place)
        for id in instruction.operands[1:2]:
            self.assign(place, as_type(self.declarations.constant(id), variable.type))

    def access_chain(self, instruction: Instruction) -> None:
        id, *indices = instruction.operands
        pointer = self.pointer(id)
        base, steps = pointer.base, list(pointer.steps)
        if pointer.is_lone_member and indices:
            require(self.declarations.literal(indices.pop(0)) == 0, "the block has one member")
        elif not indices:
            self.pointers[instruction.result] = pointer
            return
        for id in indices:
            index = self.take(id, lazily=True)
            if id in self.values:
                waiting = self.place(index, "index")
                # A load and a store may each spell an index out, as in `a[i + 1] += x`.
                waiting.uses = max(1, self.flow.uses[instruction.result] - 1)
                steps.append(waiting)
            elif steps:
                steps.append(index)
            else:
                base = _step(base, index)
        require(len(steps) <= _MAX_STEPS, "it has more indices than any type has levels")
        self.pointers[instruction.result] = Pointer(pointer.variable, base, tuple(steps))

    def load(self, instruction: Instruction) -> None:
        id, *access = instruction.operands
        pointer, type = self.pointer(id), self.declarations.type(instruction.type)
        if types.is_handle(type) or types.is_array_of_handles(type):
            self.pointers[instruction.result] = pointer
            return
        self.note_access(pointer, access)
        type = self.declarations.value_type(instruction.type)
        self.define(instruction.result, self._loaded(pointer, type))

    def _loaded(self, pointer: Pointer, type: Type) -> Expression:
        place = self.place_of(pointer)
        if (memory := pointer.memory) is not None:
            self.read(memory)
        if pointer.is_coherent:
            self.anchor()
        if members := self._members_of_block(pointer, place):
            return composites.construct(type, members)
        return as_type(place, type)

    def _members_of_block(self, pointer: Pointer, place: Expression) -> list[Expression]:
        """The IR has no value of a block's type, since lowering changes its members."""
        variable = pointer.variable
        if pointer.is_lone_member:
            return [place]
        block = variable and (variable.resource.block if variable.resource else variable.overlay)
        while block and isinstance(block.type, Array):
            block = block.element
        if block and place.type is block.type and isinstance(place.type, Struct):
            return [build.member(place, name) for name in place.type.fields]
        return []

    def store(self, instruction: Instruction) -> None:
        target, id, *access = instruction.operands
        pointer = self.pointer(target)
        self.note_access(pointer, access)
        if id in self.pointers:
            raise Unsupported(NOWHERE, "variables that hold pointers, images or samplers")
        self._store(pointer, self.take(id, whole=True), instruction)

    def copy_memory(self, instruction: Instruction) -> None:
        target, source, *access = instruction.operands
        for id in (target, source):
            self.note_access(self.pointer(id), access)
        _, pointee = self.declarations.pointee(self.sections.definitions[source].type)
        value = self._loaded(self.pointer(source), self.declarations.value_type(pointee))
        self._store(self.pointer(target), value, instruction)

    def _store(self, pointer: Pointer, value: Expression, instruction: Instruction) -> None:
        place = self.place_of(pointer)
        self.note_write(pointer, place, instruction)
        if members := self._members_of_block(pointer, place):
            composites.part_types(value.type, len(members))
            copies: list[tree.Statement] = []
            value = build.let("block", value, copies)
            for number, member in enumerate(members):
                copies.append(_assignment(member, composites.part(value, number)))
            self.emit(tree.Block(copies), pointer.memory)
        else:
            self.emit(_assignment(place, value), pointer.memory)

    def note_write(self, pointer: Pointer, place: Expression, instruction: Instruction) -> None:
        if pointer.variable not in self.locals:
            note_write(self.context, place, self.position(instruction))

    def note_access(self, pointer: Pointer, access: list[int]) -> None:
        """Under Vulkan's memory model, it is each access that says whether memory is coherent."""
        if access and access[0] & (_VOLATILE_ACCESS | _COHERENT_ACCESS):
            mark_coherent(pointer, volatile=bool(access[0] & _VOLATILE_ACCESS))

    def insert(self, instruction: Instruction) -> None:
        """OpCompositeInsert changes a copy, which is the composite itself if that is done with."""
        part, whole, *numbers = instruction.operands
        type = self.declarations.value_type(instruction.type)
        source = self.sections.definitions.get(whole)
        first = None if source and source.op == "Undef" else as_type(self.take(whole), type)
        target = self.variable_of(instruction.result, type)
        if first is not None:
            self.assign(target, first)
        place = composites.extract(target, numbers)
        self.emit(_assignment(place, self.take(part, whole=True)), target.variable)
        self.locals[target.variable] += 1

    def array_length(self, instruction: Instruction) -> None:
        id, number = instruction.operands
        pointer = self.pointer(id)
        array = self.place_of(pointer)
        if not pointer.is_lone_member:
            array = composites.part(array, number)
        require(types.is_open(array.type), "it takes an array of open length")
        length = tree.Builtin(INT, "arrayLength", [array], has.RUNTIME)
        type = self.declarations.value_type(instruction.type)
        self.define(instruction.result, as_type(length, type))


def mark_coherent(pointer: Pointer, volatile: bool = False) -> None:
    for variable in (pointer.variable, *pointer.variable.elements) if pointer.variable else ():
        if variable.resource is not None and variable.space is not Space.UNIFORM:
            variable.resource.coherent = True
            variable.resource.volatile |= volatile


def _step(place: Expression, index: Expression) -> Expression:
    """Any index but a member's may be out of range, as long as the access never runs."""
    if isinstance(index, Literal) and type(index.constant) is int:
        number, whole = index.constant, place.type
        if isinstance(whole, Struct) or (isinstance(whole, Vector) and 0 <= number < whole.size):
            return composites.part(place, number)
        if 0 <= number < 1 << 31:
            index = Literal(INT, number)
    return index_into(place, index)


def _assignment(place: Expression, value: Expression) -> tree.Assign:
    """`a = a + b` as `a += b`, and `a += 1` as `a++`."""
    return compound(tree.Assign(place, as_type(value, place.type)))


def compound(assignment: tree.Assign) -> tree.Assign:
    place, value = assignment.target, assignment.value
    if not isinstance(value, tree.Binary) or value.operator not in _COMPOUND:
        return assignment
    if not composites.are_same(place, value.left):
        return assignment
    by_one = isinstance(value.right, Literal) and value.right.constant == 1
    is_counter = isinstance(place.type, Scalar) and place.type.is_integer
    increment = by_one and is_counter and value.operator in "+-"
    return tree.Assign(place, value.right, value.operator, increment)
