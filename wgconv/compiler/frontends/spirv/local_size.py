"""An entry point's execution modes, of which only the local size is translated."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from wgconv.compiler.frontends.semantics import specialization
from wgconv.compiler.frontends.semantics.context import Axis
from wgconv.compiler.frontends.semantics.modules import MAX_INVOCATIONS
from wgconv.compiler.frontends.spirv import enumerants
from wgconv.compiler.frontends.spirv.declarations import Declarations
from wgconv.compiler.frontends.spirv.enumerants import Decoration
from wgconv.compiler.frontends.spirv.errors import require
from wgconv.compiler.frontends.spirv.sections import EntryPoint, Sections
from wgconv.compiler.frontends.spirv.typing_rules import as_type
from wgconv.compiler.ir import build
from wgconv.compiler.ir.types import UINT


class LocalSize(NamedTuple):
    axes: Sequence[int]
    are_ids: bool


def find(sections: Sections, entry: EntryPoint) -> LocalSize:
    """A constant that is the built-in WorkgroupSize overrules the execution mode."""
    size, source = None, entry.instruction
    for instruction in sections.modes:
        function, mode, *operands = instruction.operands
        if function != entry.function or mode in enumerants.HARMLESS_MODES:
            continue
        if mode not in (enumerants.LOCAL_SIZE, enumerants.LOCAL_SIZE_ID):
            name = enumerants.REFUSED_MODES.get(mode, mode)
            raise sections.unsupported(instruction, f"the execution mode {name}")
        size, source = LocalSize(operands, mode == enumerants.LOCAL_SIZE_ID), instruction
    for id, instruction in sections.globals.items():
        built_in = sections.decorations(id).get(Decoration.BUILT_IN)
        if built_in == enumerants.WORKGROUP_SIZE and "Constant" in instruction.op:
            size, source = LocalSize(instruction.operands, are_ids=True), instruction
    if size is None or len(size.axes) != 3:
        raise sections.error(source, "a compute shader needs a local size of three axes")
    return size


def reserve_ids(declarations: Declarations, size: LocalSize) -> None:
    """Note which specialization constants are axes, before any is declared."""
    for number, id in enumerate(size.axes):
        if size.are_ids and (constant_id := _constant_id(declarations, id)) is not None:
            declarations.axes.setdefault(constant_id, number)


def _constant_id(declarations: Declarations, id: int) -> int | None:
    if declarations.declaration(id, "value").op != "SpecConstant":
        return None
    return declarations.sections.decorations(id).get(Decoration.SPEC_ID)


def declare(declarations: Declarations, size: LocalSize) -> None:
    context = declarations.context
    if size.are_ids:
        context.axes = [_axis(declarations, id) for id in size.axes]
    else:
        context.axes = [_fixed(number) for number in size.axes]
    if list(size.axes) == [1, 1, 1] and not size.are_ids and context.options.local_size:
        # So glslang writes a shader that declares no size, as ncnn's do.
        context.axes = [Axis(build.uint(number)) for number in context.options.local_size]
    require(not context.local_size, "the local size depends on itself")
    specialization.local_size(context)


def _axis(declarations: Declarations, id: int) -> Axis:
    constant_id = _constant_id(declarations, id)
    if constant_id is None:
        return _fixed(declarations.literal(id))
    default = as_type(declarations.scalar(declarations.sections.globals[id]), UINT)
    # glslang gives an axis that has only an id the default 1.
    return Axis(None if default.value == 1 else default, constant_id)


def _fixed(number: int) -> Axis:
    require(0 < number <= MAX_INVOCATIONS, f"a local size must be from 1 to {MAX_INVOCATIONS}")
    return Axis(build.uint(number))
