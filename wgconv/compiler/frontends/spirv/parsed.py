"""The SPIR-V front end, as the later stages see it."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from wgconv.compiler.frontends.semantics import modules, specialization
from wgconv.compiler.frontends.semantics.context import Context, Unsupported, suggestion
from wgconv.compiler.frontends.spirv import dataflow, enumerants, local_size
from wgconv.compiler.frontends.spirv.enumerants import Decoration
from wgconv.compiler.frontends.spirv.errors import InvalidInstruction, require
from wgconv.compiler.frontends.spirv.functions import Functions
from wgconv.compiler.frontends.spirv.globals import BOUND, Globals
from wgconv.compiler.frontends.spirv.sections import EntryPoint, Sections
from wgconv.compiler.frontends.spirv.temporaries import remove_temporaries
from wgconv.compiler.ir import tree, types
from wgconv.compiler.ir.module import Module
from wgconv.compiler.ir.positions import error, printable
from wgconv.compiler.options import Options
from wgconv.compiler.recursion import deep_recursion

MAX_INTERFACE = 4096


class ParsedSpirv:
    """A module and one of its entry points, as a `ParsedShader`."""

    dialect = "spirv"
    includes: tuple[Path, ...] = ()

    @deep_recursion()
    def __init__(self, data: bytes, name: str, entry_point: str | None = None) -> None:
        self.name = name
        self._sections = sections = Sections(data, name)
        self._entry = _choose_entry_point(sections, entry_point)
        self._temporaries = remove_temporaries(sections)
        self._flows = {id: dataflow.analyze(sections, x) for id, x in sections.routines.items()}
        self._local_size = local_size.find(sections, self._entry)
        self._constants, self._bindings = _interface(sections, self._entry)

    def to_module(self, options: Options) -> Module:
        return specialization.in_rounds(options, self._module)

    def _module(self, context: Context) -> Module:
        entry = self._entry
        declarations = Globals(self._sections, context)
        functions = Functions(declarations, self._temporaries, self._flows)
        try:
            self._declare(declarations)
            main = functions.callee(entry.function, []).function
            require(main.result is types.VOID, "its function cannot give a value")
        except InvalidInstruction as problem:
            raise self._sections.error(entry.instruction, str(problem)) from None
        except Unsupported as problem:
            raise error(self._sections.position(entry.instruction), problem.cause) from None
        main.name = "main"
        main.body = tree.Block([*context.startup, *main.body.statements])
        context.items += [callee.function for callee in functions.translated.values()]
        return modules.assemble(context, main)

    def _declare(self, declarations: Globals) -> None:
        """The interface, in the order in which a person would write it, whether used or not."""
        local_size.reserve_ids(declarations, self._local_size)
        for id in self._constants:
            is_named = self._sections.names.get(id)
            if (
                is_named
                or self._sections.decorations(id)[Decoration.SPEC_ID] not in declarations.axes
            ):
                with suppress(Unsupported):
                    declarations.constant(id)
        local_size.declare(declarations, self._local_size)
        for id in self._bindings:
            with suppress(Unsupported):  # Only its use is refused.
                declarations.variable(id)


def _choose_entry_point(sections: Sections, wanted: str | None) -> EntryPoint:
    entries = sections.entry_points
    if not entries:
        raise error(sections.end, "the module has no entry point")
    computing = [entry for entry in entries if entry.model == enumerants.COMPUTE_MODEL]
    names = [printable(entry.name) for entry in computing or entries]
    found = [entry for entry in computing + entries if wanted in (None, entry.name)]
    if not found:
        hint = suggestion(wanted or "", names) or f"; it has {', '.join(names)}"
        raise ValueError(f"the module has no entry point {wanted!r}{hint}")
    position = sections.position(found[0].instruction)
    if found[0].model != enumerants.COMPUTE_MODEL:
        kind = enumerants.OTHER_MODELS.get(found[0].model, "a shader of another stage")
        raise error(position, f"this is {kind}; wgconv translates Vulkan's compute shaders")
    if wanted is None and len(computing) > 1:
        raise error(position, f"choose one of the entry points {', '.join(names)}")
    return found[0]


def _interface(sections: Sections, entry: EntryPoint) -> tuple[list[int], list[int]]:
    """The ids of the specialization constants, and of the variables that the host binds."""
    constants, bound = [], []
    for id, instruction in sections.globals.items():
        if instruction.op == "Variable" and instruction.operands[0] in BOUND:
            bound.append(id)
        elif instruction.op.startswith("Spec") and Decoration.SPEC_ID in sections.decorations(id):
            constants.append(id)
    if max(len(constants), len(bound)) > MAX_INTERFACE:
        cause = f"the module has over {MAX_INTERFACE} specialization constants or bindings"
        raise error(sections.position(entry.instruction), cause)
    if len(sections.entry_points) > 1:
        used = _used_ids(sections, entry.function)
        bound = [id for id in bound if id in used]

    def slot(id: int) -> tuple[bool, int, int]:
        numbers = sections.decorations(id)
        binding = numbers.get(Decoration.BINDING)
        return binding is None, numbers.get(Decoration.DESCRIPTOR_SET, 0), binding or 0

    constants.sort(key=lambda id: sections.decorations(id)[Decoration.SPEC_ID])
    return constants, sorted(bound, key=slot)


def _used_ids(sections: Sections, function: int) -> set[int]:
    """By a function and by those that it calls."""
    used, pending = {function}, [function]
    while pending:
        routine = sections.routines.get(pending.pop())
        for block in routine.blocks.values() if routine else ():
            new = {id for instruction in block.body for id in instruction.ids} - used
            used |= new
            pending += new & sections.routines.keys()
    return used
