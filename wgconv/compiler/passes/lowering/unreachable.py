"""What main cannot reach is left out, so that only real use of what WGSL lacks is refused.

    double unused(double x) { ... }
    shared float spare[4096];               fn main() { ... }
    void main() { ... }

Bindings stay, since the host may still bind them, and so do the shader's own constants.
"""

from __future__ import annotations

from wgconv.compiler.ir import build, tree, types, values, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Function, Module, Space, Variable
from wgconv.compiler.ir.positions import Position, combined, error
from wgconv.compiler.ir.types import BOOL, FLOAT, INT, UINT, Struct

_WIDE = has.INT64 | has.DOUBLE


def drop_unreachable(module: Module) -> None:
    _initialize_in_place(module)
    for function in walk.callees_first(module.main):
        if function.body.traits & _WIDE:
            function.body = _without_unused_wide_locals(function.body)
    functions = walk.callees_first(module.main)
    pending: list[tree.TreeNode] = [*(function.body for function in functions), *module.local_size]
    _refuse_unsupported(functions)
    declared = [variable for variable in module.variables if _always_kept(variable)]
    pending += [variable.initializer for variable in declared if variable.initializer]
    while pending:
        for variable in walk.named(pending.pop(), has.GLOBAL) - module.used:
            module.used.add(variable)
            pending += [part for part in (variable.initializer, variable.length) if part]
    kept: set[Variable | Function] = {*functions, *module.used, *declared}
    module.items = [item for item in module.items if isinstance(item, Struct) or item in kept]


def _refuse_unsupported(functions: list[Function]) -> None:
    """Each cause is reported once, at its first use."""
    places: dict[str, Position] = {}
    for function in functions:
        for node in walk.find(function.body, has.UNSUPPORTED):
            if isinstance(node, tree.UnsupportedStatement):
                places.setdefault(node.cause, node.position)
    if places:
        raise combined([error(position, cause) for cause, position in places.items()])


def _without_unused_wide_locals(body: tree.Block) -> tree.Block:
    """A 64-bit variable that is never used must not make the shader need such a type."""
    used = walk.named(body, _WIDE)

    def rule(node: tree.TreeNode) -> tree.TreeNode:
        if not isinstance(node, tree.Declare) or node.variable in used or node.traits & has.EFFECT:
            return node
        scalar = types.scalar_of(node.variable.type)
        return build.splice([]) if scalar and scalar.bits == 64 else node

    return walk.rewrite(body, _WIDE, rule)


def _always_kept(variable: Variable) -> bool:
    if variable.space is Space.CONST:
        plain = variable.type in (BOOL, INT, UINT, FLOAT) and values.is_finite(variable.value)
        return plain and not variable.position.in_prelude
    return variable.space is Space.OVERRIDE or variable.resource is not None


def _initialize_in_place(module: Module) -> None:
    """Main starts by assigning the globals' initial values. Constant ones need no statement."""
    waiting = {
        each for each in module.variables if each.space is Space.PRIVATE and each.initializer
    }
    statements = []
    for statement in module.main.body.statements:
        variable = walk.root(statement.target) if isinstance(statement, tree.Assign) else None
        if variable in waiting and variable is not None and isinstance(statement, tree.Assign):
            waiting.remove(variable)
            value = build.known(statement.value)
            if value is not None and values.is_finite(value):
                variable.initializer = statement.value
                continue
            variable.initializer = None
        statements.append(statement)
    module.main.body = tree.Block(statements)
