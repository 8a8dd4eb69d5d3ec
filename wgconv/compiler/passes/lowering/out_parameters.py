"""GLSL copies `out` and `inout` arguments, where WGSL passes pointers that must not alias.

A local variable is passed by pointer as it is. Anything else goes through a temporary.

    swap(a, data[i]);       var b = data[i];
                            swap(&a, &b);
                            data[i] = b;
"""

from __future__ import annotations

from wgconv.compiler.ir import build, builtins, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import IN_FUNCTION, Module, Space
from wgconv.compiler.ir.tree import Expression, Statement
from wgconv.compiler.ir.types import Type
from wgconv.compiler.passes.lowering.evaluation_order import is_read_late

_IN_PLACE = ("atomic", "coopMat")
"""How the built-in functions start that work on memory itself."""


def lower_out_parameters(module: Module) -> None:
    walk.rewrite_functions(module, has.REFERENCE, _rule)


def _rule(node: tree.TreeNode) -> tree.TreeNode:
    if not isinstance(node, (tree.Call, tree.Builtin)):
        return node
    places = [each.place for each in node.arguments if isinstance(each, tree.Reference)]
    if not places or (isinstance(node, tree.Builtin) and node.name.startswith(_IN_PLACE)):
        return node
    parameters = _parameters(node)
    roots = [walk.root(place) for place in places]
    changes_arguments = any(each.traits & has.EFFECT for each in node.arguments)

    def is_direct(place: Expression, type: Type) -> bool:
        if not isinstance(place, tree.Name) or place.variable.space not in IN_FUNCTION:
            return False
        return place.type == type and roots.count(place.variable) == 1

    before: list[Statement] = []
    copies: list[Statement] = []
    after: list[Statement] = []
    arguments = []
    for number, (name, type, copied_in) in enumerate(parameters):
        argument = node.arguments[number]
        if not isinstance(argument, tree.Reference):
            if changes_arguments and is_read_late(node, number):
                argument = build.pin(argument, before)
            elif changes_arguments:
                argument = build.keep(name, argument, before)
        elif not is_direct(argument.place, type):
            place = build.pin(argument.place, before)
            copy = build.var(name, type, place if copied_in else None, copies)
            result = (
                copy if type == place.type else build.convert(copy, types.component(place.type))
            )
            after.append(tree.Assign(place, result))
            argument = build.reference(copy)
        arguments.append(argument)
    before += copies
    replacements = iter(arguments)
    call = node.map(lambda _: next(replacements))
    if not after:
        return build.sequence(before, call)
    if call.type is types.VOID:
        return build.sequence([*before, tree.Evaluate(call), *after], build.NOTHING)
    result = build.let("result", call, before)
    return build.sequence(before + after, result)


def _parameters(node: tree.Call | tree.Builtin) -> list[tuple[str, Type, bool]]:
    """The name and the type of each, and whether an argument is copied in."""
    if isinstance(node, tree.Call):
        return [(p.name, p.type, p.space is Space.INOUT) for p in node.function.parameters]
    first = node.arguments[0].type
    signature = next(each for each in builtins.signatures(node.name) if each.parameters[0] is first)
    return [("part", type, False) for type in signature.parameters]
