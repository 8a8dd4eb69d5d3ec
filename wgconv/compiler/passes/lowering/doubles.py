"""Standard WGSL has no double. Those that fold into constants are gone; others are refused."""

from __future__ import annotations

from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir import tree, types, walk
from wgconv.compiler.ir.module import Module
from wgconv.compiler.ir.positions import Position, error
from wgconv.compiler.ir.types import DOUBLE

_CAUSE = (
    "standard WGSL cannot express a double that is not a constant; "
    'it needs target="wgpu" and a device with shader-f64'
)


def refuse_doubles(module: Module) -> None:
    if module.capabilities.float64:
        return
    for variable in module.variables:
        if variable.resource is None and DOUBLE in types.leaves(variable.type):
            raise error(variable.position, _CAUSE)
    has_structs = any(
        DOUBLE in types.leaves(item) for item in module.items if isinstance(item, types.Struct)
    )
    for function in module.functions:
        if any(DOUBLE in types.leaves(each.type) for each in function.parameters):
            raise error(function.position, _CAUSE)
        if has_structs or function.body.traits & has.DOUBLE:
            _check(function.body, function.position)


def _check(body: tree.Block, position: Position) -> None:
    bases: set[tree.TreeNode] = set()  # A block may have doubles that are never read.
    for node in walk.find(body):
        if isinstance(node, tree.Comment):
            position = node.position or position
        elif isinstance(node, tree.Declare) and DOUBLE in types.leaves(node.variable.type):
            raise error(node.variable.position, _CAUSE)
        elif isinstance(node, tree.Expression):
            if node not in bases and DOUBLE in types.leaves(node.type):
                raise error(position, _CAUSE)
            if isinstance(node, (tree.Member, tree.Index)):
                bases.add(node.base)
