"""What may be written and what may be read."""

from __future__ import annotations

from wgconv.compiler.frontends.semantics.context import Context
from wgconv.compiler.ir import tree, types
from wgconv.compiler.ir.module import Space, Variable
from wgconv.compiler.ir.positions import Position, error
from wgconv.compiler.ir.tree import Expression


def note_write(
    context: Context, place: Expression, position: Position, through_handle: bool = False
) -> None:
    variable, member = _root(place)
    if variable is None:
        raise error(position, "only a variable, or a part of one, can be written")
    name = member if member and variable.resource else variable.name
    if variable.readonly and not through_handle:
        kinds = {Space.UNIFORM: "uniform", Space.HANDLE: "uniform", Space.INPUT: "an input"}
        kind = kinds.get(variable.space, "const")
        raise error(position, f"{name} is {kind} and cannot be written")
    if _restriction(context, variable, member) == "readonly":
        raise error(position, f"{name} is readonly and cannot be written")
    if isinstance(place, tree.Swizzle) and len(set(place.components)) < len(place.components):
        raise error(position, "a swizzle that repeats a component cannot be written")
    note_copy(context, place)
    if not through_handle:
        variable.written = True
    if through_handle or variable.space not in (Space.LOCAL, Space.PARAMETER):
        context.note_effect()


def note_read(
    context: Context, value: Expression, position: Position, through_handle: bool = False
) -> None:
    variable, member = _root(value)
    if variable is None:
        return
    note_copy(context, value)
    reads_memory = through_handle or not types.is_handle(variable.type)
    if reads_memory and _restriction(context, variable, member) == "writeonly":
        raise error(position, f"{member or variable.name} is writeonly and cannot be read")


def note_copy(context: Context, value: Expression) -> None:
    """WGSL cannot copy an array whose length is an override."""
    if isinstance(value, tree.Name) and value.variable.length is not None:
        context.pin(value.variable.length)


def _restriction(context: Context, variable: Variable, member: str) -> str | None:
    return context.restrictions.get((variable, member)) or context.restrictions.get((variable, ""))


def _root(place: Expression) -> tuple[Variable | None, str]:
    """The variable that a place lies in, and its outermost member."""
    member = ""
    while isinstance(place, (tree.Index, tree.Member, tree.Swizzle)):
        if isinstance(place, tree.Member):
            member = place.name
        place = place.base
    return place.variable if isinstance(place, tree.Name) else None, member
