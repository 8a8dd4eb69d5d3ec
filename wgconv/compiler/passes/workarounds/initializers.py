"""naga gives a variable's constant first value to the driver as an initializer. Where one
statement then stores a constant into a component of a vector inside the variable, NVIDIA's
driver folds that store into the initializer, so that it takes effect too early.

    mat2 m = mat2(1.0);             var m: mat2x2<f32>;
                                    m = mat2x2<f32>(...);
    if (flip) m[0].x = -1.0;        if flip { m[0].x = -1.0; }
"""

from __future__ import annotations

from wgconv.compiler.ir import build, tree, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Module, Space, Variable
from wgconv.compiler.ir.types import Array, Matrix, Struct, Type, Vector


def assign_first_values(module: Module) -> None:
    startup: list[tree.Statement] = []
    for variable in module.variables:
        if variable.space is Space.PRIVATE and variable.initializer and _is_at_risk(variable):
            startup.append(tree.Assign(build.name(variable), variable.initializer))
            variable.initializer = None
    module.main.body = tree.Block([*startup, *module.main.body.statements])
    for function in module.functions:
        function.body = walk.rewrite_statements(function.body, _rule)


def _rule(node: tree.TreeNode) -> tree.TreeNode:
    if not isinstance(node, tree.Declare) or node.value is None:
        return node
    if node.value.traits & has.RUNTIME or not _is_at_risk(node.variable):
        return node
    assignment = tree.Assign(build.name(node.variable), node.value)
    return build.splice([tree.Declare(node.variable, None), assignment])


def _is_at_risk(variable: Variable) -> bool:
    type = variable.type
    return variable.written and not isinstance(type, Vector) and _holds_vectors(type)


def _holds_vectors(type: Type) -> bool:
    if isinstance(type, Struct):
        return any(_holds_vectors(field.type) for field in type.fields.values())
    if isinstance(type, Array):
        return _holds_vectors(type.element)
    return isinstance(type, (Vector, Matrix))
