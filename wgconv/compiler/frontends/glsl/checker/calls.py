"""Calls of the shader's functions and of built-in ones."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from wgconv.compiler.frontends.glsl.checker import operators
from wgconv.compiler.frontends.glsl.extensions import is_vendor_name
from wgconv.compiler.frontends.semantics import cooperative, images
from wgconv.compiler.frontends.semantics.context import (
    Context,
    Unsupported,
    is_plain_constant,
    require_expressible,
    suggestion,
)
from wgconv.compiler.frontends.semantics.conversions import best_overloads
from wgconv.compiler.frontends.semantics.places import note_copy, note_write
from wgconv.compiler.ir import build, builtins, image_functions, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.builtins import Overload
from wgconv.compiler.ir.module import POINTERS, Function, Space
from wgconv.compiler.ir.positions import Position, error
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import Type

_SHOWN_OVERLOADS = 4
_ON_COUNTERS = frozenset(
    f"atomicCounter{operation}"
    for operation in (
        *("", "Increment", "Decrement", "Add", "Subtract", "Min", "Max"),
        *("And", "Or", "Xor", "Exchange", "CompSwap"),
    )
)


def signature_of(function: Function) -> Overload:
    parameters = function.parameters
    directions = (each.space.value if each.space in POINTERS else "in" for each in parameters)
    return Overload(function.result, tuple(each.type for each in parameters), tuple(directions))


def call(
    context: Context,
    name: str,
    overloads: list[Function],
    arguments: list[Expression],
    variables: tuple[bool, ...],
    position: Position,
) -> Expression:
    name = name if overloads else builtins.SYNONYMS.get(name, name)
    if name == "nonuniformEXT" and len(arguments) == 1:  # A hint, on a value of any type.
        return arguments[0]
    if name.removesuffix("ARB") in _ON_COUNTERS and not overloads and arguments:
        return _on_counter(context, name.removesuffix("ARB"), arguments, position)
    given = tuple(argument.type for argument in arguments)
    own = [signature_of(function) for function in overloads]
    best = best_overloads(own, given)
    if name in builtins.FUNCTIONS:
        # The shader's overloads stand beside the built-in ones, and win a tie.
        found = _builtin_overload(name, given)
        if found and (not best or best_overloads([*own, found], given) == [len(own)]):
            return _builtin(context, name, found, arguments, position)
    if len(best) == 1:
        function = overloads[best[0]]
        for type in (function.result, *own[best[0]].parameters):
            require_expressible(type, position)
        passed = _pass(context, own[best[0]], arguments, position)
        return tree.Call(function.result, function, passed, position, variables)
    if name in cooperative.FUNCTIONS and not best:
        return cooperative.call(context, name, arguments, position)
    if name in image_functions.FUNCTIONS and not best:
        return images.call(context, name, arguments, position)
    raise _failure(context, name, [own[i] for i in best] or own, bool(best), given, position)


def _on_counter(
    context: Context, name: str, arguments: list[Expression], position: Position
) -> Expression:
    """OpenGL's functions on atomic counters, as those on buffers."""
    operation, (counter, *operands) = name.removeprefix("atomicCounter"), arguments
    if operation in ("Increment", "Decrement"):
        operands = [build.uint(1), *operands]
    if operation in ("Decrement", "Subtract") and operands:
        operands[0] = operators.unary("-", operands[0], position)
    if not operation:
        operands = [build.number(types.INT, 0)] * 3 + operands  # A scope, and semantics.
    renamed = {"": "Load", **dict.fromkeys(("Increment", "Decrement", "Subtract"), "Add")}
    same = f"atomic{renamed.get(operation, operation)}"
    old = call(context, same, [], [counter, *operands], (), position)
    return build.binary("-", old, 1) if operation == "Decrement" else old


@functools.lru_cache(maxsize=4096)
def _builtin_overload(name: str, given: tuple[Type, ...]) -> Overload | None:
    # Only a 64-bit argument chooses a 64-bit overload: abs(1u) is a float, not an int64_t.
    wide = any((scalar := types.scalar_of(type)) and scalar.bits == 64 for type in given)
    candidates = builtins.signatures(name, wide)
    best = best_overloads(candidates, given)
    return candidates[best[0]] if best else None


def _builtin(
    context: Context,
    name: str,
    signature: Overload,
    arguments: list[Expression],
    position: Position,
) -> Expression:
    passed = _pass(context, signature, arguments, position)
    if name == "round" and is_plain_constant(passed[0]):
        # GLSL leaves halves open. Devices round them to even, while glslang folds them upwards.
        name, passed = "floor", [build.binary("+", passed[0], build.number(passed[0].type, 0.5))]
    traits = 0
    if signature.result is types.VOID or set(signature.directions) - {"in"}:
        traits = has.RUNTIME | has.GUARDED | has.EFFECT
        if "out" not in signature.directions:
            context.note_effect()
    elif name.startswith("subgroup"):
        traits = has.RUNTIME | has.GUARDED
    return tree.Builtin(signature.result, name, passed, traits, position)


def _pass(
    context: Context, signature: Overload, arguments: list[Expression], position: Position
) -> list[Expression]:
    passed = []
    for argument, type, direction in zip(arguments, *signature[1:], strict=True):
        if direction in ("in", "inout"):
            note_copy(context, argument)  # glslang lets an argument be writeonly.
        if direction == "in":
            same = argument.type == type
            passed.append(argument if same else build.convert(argument, types.component(type)))
            continue
        if direction == "atomic":
            variable = walk.root(argument)
            if variable is None or variable.space not in (Space.STORAGE, Space.WORKGROUP):
                raise error(position, "an atomic function needs a buffer or a shared variable")
        note_write(context, argument, position)
        passed.append(build.reference(argument))
    return passed


def _failure(
    context: Context,
    name: str,
    candidates: Sequence[Overload],
    ambiguous: bool,
    given: Sequence[Type],
    position: Position,
) -> Exception:
    wanted = f"{name}({', '.join(map(str, given))})"
    shown = [f"{name}({', '.join(map(str, each.parameters))})" for each in candidates]
    listed = ", ".join(shown[:_SHOWN_OVERLOADS])
    if ambiguous:
        return error(position, f"{wanted} could mean any of {listed}")
    for type in (each for candidate in candidates for each in candidate.parameters):
        if len(candidates) == 1 and (feature := types.unsupported_feature(type)):
            return Unsupported(position, feature)
    if candidates:
        return error(position, f"there is no {wanted}, only {listed}")
    if name in builtins.FUNCTIONS:
        return error(position, f"there is no built-in function {wanted}")
    for prefix, feature in builtins.UNSUPPORTED_FUNCTIONS.items():
        if name.startswith(prefix):
            return Unsupported(position, f"{feature} ({name})")
    if is_vendor_name(name):
        return Unsupported(position, f"{types.RARE_EXTENSIONS} ({name})")
    known = [*context.visible(), *builtins.FUNCTIONS, *image_functions.FUNCTIONS, *types.BY_NAME]
    return error(position, f"the function {name} is not declared{suggestion(name, known)}")
