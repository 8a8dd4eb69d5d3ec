"""Translates the functions that the entry point reaches, each when it is first called."""

from __future__ import annotations

from wgconv.compiler.frontends.semantics.modules import MAX_CALL_DEPTH
from wgconv.compiler.frontends.spirv.binary import Instruction
from wgconv.compiler.frontends.spirv.control_flow import read_body
from wgconv.compiler.frontends.spirv.dataflow import Dataflow
from wgconv.compiler.frontends.spirv.enumerants import StorageClass
from wgconv.compiler.frontends.spirv.errors import InvalidInstruction, NotTranslated, require
from wgconv.compiler.frontends.spirv.folding import Memory
from wgconv.compiler.frontends.spirv.globals import Globals
from wgconv.compiler.frontends.spirv.instructions import Body, Callee
from wgconv.compiler.frontends.spirv.memory import Pointer
from wgconv.compiler.frontends.spirv.scopes import VariableFinder, declare_variables
from wgconv.compiler.frontends.spirv.sections import Routine
from wgconv.compiler.frontends.spirv.temporaries import Temporaries
from wgconv.compiler.frontends.spirv.tidying import tidy
from wgconv.compiler.ir import build, tree, types
from wgconv.compiler.ir.module import IN_FUNCTION, Function, Space, Variable

MAX_STEPS = 2_000_000
"""Instructions that are read, with those of a function once for each copy of it."""

_PASSED = (StorageClass.FUNCTION, StorageClass.UNIFORM_CONSTANT)
"""For a pointer to any other memory, the function is copied and names the variable itself."""


class Functions:
    def __init__(
        self, declarations: Globals, temporaries: Temporaries, flows: dict[int, Dataflow]
    ) -> None:
        self.declarations, self.sections = declarations, declarations.sections
        self.tables, self._by_value, self._flows = temporaries.tables, temporaries.by_value, flows
        self.translated: dict[tuple[int, tuple[Variable | None, ...]], Callee] = {}
        """Each after those that it calls."""
        self._callers: list[int] = []
        self._steps = 0
        self._source_names = frozenset(self.sections.names.values())

    def spend(self, steps: int) -> None:
        self._steps += steps
        require(self._steps <= MAX_STEPS, f"the shader takes over {MAX_STEPS:,} steps to read")

    def callee(self, id: int, arguments: list[Pointer | None]) -> Callee:
        """`arguments` has those of a call's arguments that are pointers."""
        routine = self.sections.routines.get(id)
        if routine is None:
            raise InvalidInstruction(f"%{id} is not a function")
        require(len(arguments) == len(routine.parameters), "it has too few or too many arguments")
        bound = [self._bound(*pair) for pair in zip(routine.parameters, arguments, strict=True)]
        key = id, tuple(pointer.variable if pointer else None for pointer in bound)
        if key not in self.translated:
            require(id not in self._callers, "the function is recursive")
            require(len(self._callers) < MAX_CALL_DEPTH, f"calls nest over {MAX_CALL_DEPTH} deep")
            context = self.declarations.context
            caller = context.function
            self._callers.append(id)
            try:
                self.translated[key] = self._translate(routine, bound)
            finally:
                context.function = caller
                self._callers.pop()
        return self.translated[key]

    def _bound(self, parameter: Instruction, argument: Pointer | None) -> Pointer | None:
        if not self.declarations.is_pointer(parameter.type):
            return None
        storage, _ = self.declarations.pointee(parameter.type)
        if storage in _PASSED:
            return None
        if storage == StorageClass.PHYSICAL_STORAGE_BUFFER:
            self.declarations.type(parameter.type)
        if argument is None or argument.variable is None or argument.variable.space in IN_FUNCTION:
            raise InvalidInstruction("it needs a pointer to a global variable")
        if argument.steps or argument.texel or not isinstance(argument.base, tree.Name):
            raise NotTranslated("a call that is given a pointer to a part of a global variable")
        return argument

    def _translate(self, routine: Routine, bound: list[Pointer | None]) -> Callee:
        declarations, header = self.declarations, routine.header
        self.spend(sum(len(block.body) + 1 for block in routine.blocks.values()))
        result = declarations.type(header.type)
        if result is not types.VOID:
            declarations.value_type(header.type)
        body = Body(self, declarations, self._flows[header.result])
        parameters: list[Variable | None] = []
        for parameter, pointer in zip(routine.parameters, bound, strict=True):
            if pointer is not None:
                body.pointers[parameter.result] = pointer
            parameters.append(None if pointer else self._parameter(body, parameter))
        name, position = declarations.name(header.result, "function"), body.position(header)
        function = Function(name, result, [x for x in parameters if x], tree.Block([]), position)
        declarations.context.function = function
        statements, names = read_body(body, routine, result), VariableFinder()
        try:
            statements = declare_variables(statements, body.locals, names)
        except InvalidInstruction as problem:
            raise self.sections.error(header, str(problem)) from None
        function.body = tidy(statements, names, self._source_names)
        body.namer.name_variables(function.body, body.unnamed)
        function.has_effects = function in declarations.context.writers
        reads, writes = _outside(body.last_read), _outside(body.last_write)
        return Callee(function, parameters, reads, writes if writes or body.is_anchored else None)

    def _parameter(self, body: Body, parameter: Instruction) -> Variable:
        declarations, id, type_id = self.declarations, parameter.result, parameter.type
        is_pointer = declarations.is_pointer(type_id)
        if is_pointer:
            _, type_id = declarations.pointee(type_id)
        type = declarations.type(type_id)
        is_handle = types.is_handle(type) or types.is_array_of_handles(type)
        if not is_handle:
            declarations.value_type(type_id)
        is_copied = is_handle or not is_pointer or id in self._by_value
        name = declarations.name(id, "") or body.namer.unique("argument")
        variable = Variable(name, type, Space.PARAMETER if is_copied else Space.INOUT)
        variable.readonly = is_handle or not is_pointer
        if is_pointer or is_handle:
            body.pointers[id] = Pointer(variable, build.name(variable))
        else:
            body.values[id] = build.name(variable)
        return variable


def _outside(memories: dict[Memory, int]) -> frozenset[Memory]:
    """Those that outlive a call."""
    return frozenset(x for x in memories if isinstance(x, Space) or x.space not in IN_FUNCTION)
