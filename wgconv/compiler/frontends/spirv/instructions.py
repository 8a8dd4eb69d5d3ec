"""Reads the instructions inside a block."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from wgconv.compiler.frontends.semantics.context import Unsupported
from wgconv.compiler.frontends.spirv import (
    composites,
    cooperative,
    extended,
    images,
    opcodes,
    operations,
    synchronization,
)
from wgconv.compiler.frontends.spirv.binary import Instruction
from wgconv.compiler.frontends.spirv.dataflow import Dataflow
from wgconv.compiler.frontends.spirv.enumerants import Decoration
from wgconv.compiler.frontends.spirv.errors import InvalidInstruction, NotTranslated, require
from wgconv.compiler.frontends.spirv.folding import Memory
from wgconv.compiler.frontends.spirv.globals import Globals
from wgconv.compiler.frontends.spirv.memory import Accesses, Pointer
from wgconv.compiler.frontends.spirv.typing_rules import as_type, builtin
from wgconv.compiler.ir import build, tree, types
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import IN_FUNCTION, POINTERS, Function, Variable
from wgconv.compiler.ir.tree import Expression


@dataclass(frozen=True, slots=True)
class Callee:
    """A translated function, with what a call of it does."""

    function: Function
    parameters: list[Variable | None]
    """For each of SPIR-V's. None for a pointer to a global, which the function names itself."""
    reads: frozenset[Memory]
    writes: frozenset[Memory] | None
    """As for a `PendingValue`."""


class ModuleContext(Protocol):
    """What a function's body needs of the whole module."""

    tables: dict[int, int]

    def callee(self, id: int, arguments: list[Pointer | None]) -> Callee: ...

    def spend(self, steps: int) -> None: ...


class Body(Accesses):
    def __init__(self, program: ModuleContext, declarations: Globals, flow: Dataflow) -> None:
        super().__init__(declarations, flow)
        self.program = program
        self._refused: dict[int, Unsupported] = {}
        """The results of the instructions that were refused. Their users are refused too."""

    def read_instruction(self, instruction: Instruction) -> None:
        try:
            if self._refused:
                for id in self._refused.keys() & instruction.ids:
                    raise self._refused[id]
            _READERS.get(instruction.op, _refuse)(self, instruction)
        except InvalidInstruction as problem:
            raise self.sections.error(instruction, str(problem)) from None
        except Unsupported as problem:
            self._refused[instruction.result] = problem.with_traceback(None)
            if instruction.op != "Variable":
                self._refuse(instruction, problem)

    def take_or_refuse(self, id: int, user: Instruction) -> Expression | None:
        """An operand of a phi or of a terminator."""
        try:
            if id in self._refused:
                raise self._refused[id]
            return self.take(id, whole=True)
        except Unsupported as problem:
            self._refuse(user, problem.with_traceback(None))
            return None

    def phi_variable(self, phi: Instruction) -> tree.Name | None:
        try:
            return self.variable_of(phi.result, self.declarations.value_type(phi.type))
        except Unsupported as problem:
            self._refused[phi.result] = problem
            return None

    def _refuse(self, instruction: Instruction, problem: Unsupported) -> None:
        self.context.note_effect()
        self.anchor()
        self.emit(tree.UnsupportedStatement(self.position(instruction), problem.cause))

    def give(self, instruction: Instruction, value: Expression) -> None:
        if Decoration.NO_CONTRACTION in self.sections.decorations(instruction.result):
            value = _precise(value)
        self.define(instruction.result, value)


def _precise(value: Expression) -> Expression:
    if isinstance(value, tree.Sequence):
        return tree.Sequence(value.type, value.before, _precise(value.result))
    scalar = types.scalar_of(value.type)
    return build.precise(value) if scalar and scalar.kind == "f" else value


def _refuse(_: Body, instruction: Instruction) -> None:
    op = instruction.op
    require(not op.startswith(("Type", "Constant", "Spec")), "it cannot stand inside a function")
    raise NotTranslated(f"Op{op}")


def _compute(body: Body, instruction: Instruction) -> None:
    op, type = instruction.op, body.declarations.value_type(instruction.type)
    if isinstance(type, types.Cooperative) and op not in ("CompositeExtract", "CopyObject"):
        body.define(instruction.result, cooperative.compute(body, instruction, type))
        return
    take = partial(body.take, lazily=True) if op in operations.LAZY else body.take
    body.give(instruction, operations.compute(op, type, instruction.operands, take))


def _copy(body: Body, instruction: Instruction) -> None:
    id = instruction.operands[0]
    if id in body.pointers or body.declarations.is_pointer(instruction.type):
        body.pointers[instruction.result] = body.pointer(id)
    else:
        _compute(body, instruction)


def _undefined(body: Body, instruction: Instruction) -> None:
    body.define(instruction.result, composites.zero(body.declarations.value_type(instruction.type)))


def _variable(body: Body, instruction: Instruction) -> None:
    if (constant := body.program.tables.get(instruction.result)) is not None:
        body.pointers[instruction.result] = Pointer(None, body.declarations.table(constant))
    else:
        body.variable(instruction)


def _extended(body: Body, instruction: Instruction) -> None:
    set_id, number, *ids = instruction.operands
    name = body.sections.extended_sets.get(set_id)
    require(name is not None, f"%{set_id} is not a set of extended instructions")
    type = body.declarations.value_type(instruction.type)
    if name == extended.GLSL and number in extended.WITH_A_POINTER:
        require(len(ids) == 2, "it takes 2 operands")
        pointer, given = body.pointer(ids[1]), body.take(ids[0])
        place = body.place_of(pointer)
        body.note_write(pointer, place, instruction)
        traits = has.RUNTIME | has.GUARDED | has.EFFECT
        value = builtin(
            extended.WITH_A_POINTER[number], given, build.reference(place), traits=traits
        )
        body.anchor(_by_reference(body, pointer))
    elif row := extended.SETS.get(name or "", {}).get(number):
        count, rule = row
        require(len(ids) == count, f"it takes {count} operands")
        value = rule(type, *[body.take(id) for id in ids])
    else:
        raise NotTranslated(f"the instruction {number} of {name}")
    body.give(instruction, as_type(value, type))


def _by_reference(body: Body, pointer: Pointer) -> list[Memory]:
    """What a function that is given a pointer may change."""
    memory = pointer.writable_memory
    if isinstance(memory, Variable) and memory in body.locals:
        body.locals[memory] += 2  # A `let` has no address.
    body.read(memory)
    return [memory]


def _call(body: Body, instruction: Instruction) -> None:
    id, *ids = instruction.operands
    is_pointer = [each in body.pointers or _is_global_variable(body, each) for each in ids]
    pointers = [
        body.pointer(x) if found else None for x, found in zip(ids, is_pointer, strict=True)
    ]
    callee = body.program.callee(id, pointers)
    arguments: list[Expression] = []
    written: list[Memory] = []
    for id, pointer, parameter in zip(ids, pointers, callee.parameters, strict=True):
        if parameter is None:
            continue
        if pointer is None:
            require(parameter.space not in POINTERS, f"%{id} is not a pointer")
            arguments.append(as_type(body.take(id, lazily=any(pointers)), parameter.type))
            continue
        require(pointer.sampler is None, "a texture and a sampler are joined where they are used")
        place = body.place_of(pointer)
        require(place.type == parameter.type, f"{parameter.type} was expected, not {place.type}")
        if parameter.space in POINTERS:
            require(
                pointer.variable and pointer.variable.space in IN_FUNCTION, "it needs a variable"
            )
            if pointer.memory in written:
                raise NotTranslated("a call that is given two pointers into one variable")
            body.note_write(pointer, place, instruction)
            written += _by_reference(body, pointer)
            place = build.reference(place)
        else:
            require(types.is_handle(next(types.leaves(place.type))), f"%{id} is not a value")
        arguments.append(place)
    for memory in callee.reads:
        body.read(memory)
    if written or callee.writes is not None:
        body.anchor([*written, *(callee.writes or ())])
    function = callee.function
    if function.has_effects:
        body.context.note_effect()
    position, variables = body.position(instruction), (False,) * len(arguments)
    call = tree.Call(function.result, function, arguments, position, variables)
    if function.result is types.VOID:
        body.emit(tree.Evaluate(call))
    else:
        body.define(
            instruction.result, as_type(call, body.declarations.value_type(instruction.type))
        )


def _is_global_variable(body: Body, id: int) -> bool:
    return id in body.sections.globals and body.sections.globals[id].op == "Variable"


_READERS: dict[str, Callable[[Body, Instruction], None]] = {
    **dict.fromkeys(operations.OPS, _compute),
    "CopyObject": _copy,
    "Undef": _undefined,
    "ExtInst": _extended,
    "FunctionCall": _call,
    "AssumeTrueKHR": lambda body, instruction: None,
    # Memory.
    "Variable": _variable,
    "AccessChain": Body.access_chain,
    "InBoundsAccessChain": Body.access_chain,
    "Load": Body.load,
    "Store": Body.store,
    "CopyMemory": Body.copy_memory,
    "CompositeInsert": Body.insert,
    "ArrayLength": Body.array_length,
    # Other invocations.
    "ControlBarrier": synchronization.barrier,
    "MemoryBarrier": synchronization.barrier,
    **dict.fromkeys(synchronization.ATOMICS, synchronization.atomic),
    **dict.fromkeys(synchronization.OLDER_SUBGROUP_OPERATIONS, synchronization.subgroup),
    **{
        name: synchronization.subgroup
        for name in opcodes.BY_NAME
        if name.startswith("GroupNonUniform") and "Partition" not in name
    },
    "CooperativeMatrixLoadKHR": cooperative.load,
    "CooperativeMatrixStoreKHR": cooperative.store,
    "CooperativeMatrixMulAddKHR": cooperative.multiply_add,
    "CooperativeMatrixLengthKHR": cooperative.length,
    # Images.
    "SampledImage": images.join,
    "Image": images.join,
    "ImageTexelPointer": images.texel_pointer,
    "ImageFetch": images.fetch,
    "ImageRead": images.read,
    "ImageWrite": images.write,
    "ImageGather": images.sample,
    "ImageDrefGather": images.sample,
    **{f"ImageSample{x}ExplicitLod": images.sample for x in ("", "Dref", "Proj", "ProjDref")},
    **{f"ImageQuery{x}": images.query for x in ("Size", "SizeLod", "Levels", "Samples")},
}
