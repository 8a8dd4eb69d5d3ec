"""The limits on a variable's type, and how globals get their first values."""

from __future__ import annotations

from wgconv.compiler.frontends.semantics.context import Context, fits_an_override
from wgconv.compiler.frontends.semantics.places import note_write
from wgconv.compiler.ir import build, layout, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Space, Variable
from wgconv.compiler.ir.positions import Position, error
from wgconv.compiler.ir.types import Array, Struct, Type

MAX_BYTES = 1 << 30
MAX_PRIVATE_BYTES = 1 << 20
MAX_TYPE_DEPTH = 32
MAX_MEMBERS = 16383


def require_within_limits(
    context: Context, type: Type, name: str, position: Position, most_bytes: int
) -> None:
    if isinstance(type, (Array, Struct)):
        depth, members = _complexity(context, type)
        if depth > MAX_TYPE_DEPTH:
            raise error(position, f"the type of {name} nests more than {MAX_TYPE_DEPTH} deep")
        if members > MAX_MEMBERS:
            raise error(position, f"{name} has more than {MAX_MEMBERS} members in all")
        if layout.layout_of(type).size > most_bytes:
            raise error(position, f"{name} takes more than {most_bytes} bytes")


def _complexity(context: Context, type: Type) -> tuple[int, int]:
    """How deep a type nests, and how many members it has with those of its members."""
    if isinstance(type, Array):
        depth, members = _complexity(context, type.element)
        return depth + 1, members
    if not isinstance(type, Struct):
        return 0, 0
    known = context.complexities
    if type not in known:
        parts = [_complexity(context, field.type) for field in type.fields.values()]
        known[type] = 1 + max(depth for depth, _ in parts), sum(1 + n for _, n in parts)
    return known[type]


def initialize(context: Context, variable: Variable, value: tree.Expression | None) -> None:
    """Make a global a constant, an override or a private variable, as its value allows."""
    variable.space = Space.PRIVATE
    if value is None:
        return
    is_open = bool(value.traits & has.OVERRIDE)
    if variable.readonly and value.value is not None:
        build.adopt(variable, value)
        variable.initializer = value
        if not is_open or fits_an_override(value):
            variable.space = Space.OVERRIDE if is_open else Space.CONST
            variable.constant = not is_open
            return
    elif variable.readonly and value.traits & has.RUNTIME and not _is_constant_matrix(value):
        raise error(variable.position, f"the value of {variable.name} must be constant")
    variable.initializer = value
    context.startup.append(tree.Assign(build.name(variable), value))


def _is_constant_matrix(value: tree.Expression) -> bool:
    """A cooperative matrix that is filled with a constant. WGSL makes one only at run time."""
    is_matrix = isinstance(value, tree.Construct) and isinstance(value.type, types.Cooperative)
    return is_matrix and not any(part.traits & has.RUNTIME for part in walk.children(value))


def clear(context: Context, shared: Variable, zero: tree.Expression) -> None:
    """`shared T x = {};` WGSL promises zeros, but wgpu-native does not write them."""
    target = build.name(shared)
    note_write(context, target, shared.position)
    first = build.binary("==", build.name(context.inputs["gl_LocalInvocationIndex"]), 0)
    barrier = tree.Builtin(types.VOID, "barrier", [], has.RUNTIME | has.EFFECT)
    context.startup += [build.when(first, tree.Assign(target, zero)), tree.Evaluate(barrier)]
