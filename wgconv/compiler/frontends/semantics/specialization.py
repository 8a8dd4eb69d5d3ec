"""Specialization constants and the local size: which are folded, and which stay overrides."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from wgconv.compiler.frontends.semantics.context import Axis, Context, suggestion
from wgconv.compiler.ir import build, tree, types, values
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Function, Module, Space, Variable
from wgconv.compiler.ir.positions import Position
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import UINT, Scalar
from wgconv.compiler.ir.values import Value
from wgconv.compiler.options import Options

_MAX_OVERRIDE_ID = 65535


def in_rounds(options: Options, make_module: Callable[[Context], Module]) -> Module:
    """Make a module, as often as it takes.

    Only what comes after a declaration shows that a constant cannot stay an override, or how long
    an array must be. So a round that learns such a thing is followed by another that knows it.
    """
    pinned: frozenset[str] = frozenset()
    implied: dict[str, int] = {}
    lengths: dict[Position, int] = {}
    while True:
        context, known_lengths = Context(options, pinned, implied, lengths), dict(lengths)
        module = make_module(context)
        still_open = {each.name for each in module.constants if each.space is Space.OVERRIDE}
        late = {each.name for each in module.constants if each not in context.given} & set(implied)
        if lengths == known_lengths and not late and not context.to_pin & still_open:
            return module
        pinned |= context.to_pin


def declare(context: Context, variable: Variable, default: Expression) -> None:
    """Make a variable a specialization constant, with the value that the caller gave, if any."""
    scalar = types.component(variable.type)
    given = _given(context, variable)
    if given is not None:
        context.given.add(variable)
        default = tree.Literal(scalar, _checked(variable.name, given, scalar))
    twins = [other for other in context.constants if other.id == variable.id is not None]
    context.to_pin.update(other.name for other in twins)  # WGSL has one override for an id.
    context.pin(default)
    stays_open = (
        given is None
        and not (context.options.fold_defaults or variable.name in context.pinned or twins)
        and not scalar.is_narrow
        and scalar.bits < 64
        and values.is_finite(default.value)
        and (variable.id or 0) <= _MAX_OVERRIDE_ID
    )
    variable.space = Space.OVERRIDE if stays_open else Space.CONST
    variable.constant = not stays_open
    variable.readonly = True
    variable.initializer = default
    variable.value = default.value
    variable.traits = has.SPECIALIZED | (has.OVERRIDE if stays_open else 0)
    context.constants.append(variable)


def _given(context: Context, variable: Variable) -> object | None:
    found: object | None = context.implied.get(variable.name)
    for key, value in context.options.constants.items():
        if key in (variable.name, variable.id):
            found = value
    return found


def _checked(name: str, given: Any, scalar: Scalar) -> Value:
    if hasattr(given, "item") and getattr(given, "shape", None) == ():  # A NumPy scalar.
        given = given.item()
    if not isinstance(given, (int, float) if scalar.kind == "f" else int):
        raise TypeError(f"the constant {name} must be {scalar}, not {given!r}")
    value = values.fit(given, scalar)
    overflows = math.isinf(value) and value != given if scalar.kind == "f" else value != given
    if overflows:
        raise ValueError(f"the constant {name} must be {scalar}, which cannot hold {given!r}")
    return value


def reject_unknown(context: Context) -> None:
    names = [variable.name for variable in context.constants]
    known = {*names, *(variable.id for variable in context.constants)}
    for key in context.options.constants:
        if key not in known:
            hint = suggestion(str(key), names) or f"; it has {', '.join(names) or 'none'}"
            raise ValueError(f"the shader has no specialization constant {key!r}{hint}")


def local_size(context: Context) -> list[Expression]:
    """The three axes. They are fixed when first asked for."""
    if not context.local_size:
        declared = any(axis.size or axis.id is not None for axis in context.axes)
        wanted = context.options.local_size or (None, None, None)
        for letter, axis, size in zip("xyz", context.axes, wanted, strict=True):
            name = f"local_size_{letter}"
            if axis.id is None and declared:
                result = _fixed_axis(name, axis.size or build.uint(1), size)
            else:
                result = _open_axis(context, name, axis, size)
            if not 0 < (result.value or 0) < 1 << 31:
                context.pin(result)
                result = build.uint(1)  # A default of 0 only says that the host must choose.
            context.local_size.append(build.convert(result, UINT))
    return context.local_size


def _fixed_axis(name: str, size: Expression, wanted: int | None) -> Expression:
    if wanted not in (None, size.value):
        raise ValueError(f"local_size has {wanted} where the shader sets {name} to {size.value}")
    return size


def _open_axis(context: Context, name: str, axis: Axis, wanted: int | None) -> Expression:
    for variable in context.constants:
        if variable.id == axis.id is not None and types.component(variable.type).is_integer:
            if wanted is not None and variable not in context.given:
                context.implied[variable.name] = wanted
            break
    else:
        variable = Variable(name, UINT, id=axis.id)
        if wanted is not None:
            context.implied.setdefault(name, wanted)
        declare(context, variable, build.convert(axis.size or build.uint(1), UINT))
        functions = [i for i, item in enumerate(context.items) if isinstance(item, Function)]
        context.items.insert(functions[-1] if functions else len(context.items), variable)
    if variable in context.given and wanted not in (None, variable.value):
        raise ValueError(f"local_size has {wanted} where {variable.name} is {variable.value}")
    if variable in context.given and (variable.value or 0) <= 0:
        raise ValueError(f"the constant {variable.name} is a local size and must be positive")
    return build.name(variable)


def open_axes(context: Context) -> tuple[bool, bool, bool]:
    """For each axis, whether neither the source nor the caller has given a number."""
    x, y, z = (
        axis.size is None
        and isinstance(size, tree.Name)
        and size.variable not in context.given
        and size.variable.name == f"local_size_{letter}"
        for letter, axis, size in zip("xyz", context.axes, local_size(context), strict=True)
    )
    return x, y, z


def workgroup_size(context: Context) -> Expression:
    """gl_WorkGroupSize. It keeps its name if it is a constant."""
    if context.workgroup_size is None:
        size: Expression = tree.Construct(types.vector(UINT, 3), local_size(context))
        if not size.traits & has.OVERRIDE:
            variable = Variable("gl_WorkGroupSize", size.type, Space.CONST, initializer=size)
            variable.constant = variable.readonly = True
            build.adopt(variable, size)
            context.items.append(variable)
            size = build.name(variable)
        context.workgroup_size = size
    return context.workgroup_size
