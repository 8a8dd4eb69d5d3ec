"""GLSL's gl_ inputs are global, while WGSL gives them to the entry point as parameters.

They are passed on to the functions that need them. A private variable would do, but would hide
from a browser's compiler which of them are the same for a whole workgroup.

    uint row() { return gl_WorkGroupID.y; }     fn row(gl_WorkGroupID: vec3<u32>) -> u32 { ... }
    void main() { f(row()); }                   fn main(@builtin(workgroup_id) gl_WorkGroupID: ...
"""

from __future__ import annotations

from wgconv.compiler.ir import build, layout, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Function, Module, Resource, Space, Variable
from wgconv.compiler.ir.tree import Expression, Statement
from wgconv.compiler.ir.types import UINT, Field, Struct
from wgconv.compiler.wgsl import helpers

_BUILTINS = {
    "gl_GlobalInvocationID": "global_invocation_id",
    "gl_LocalInvocationID": "local_invocation_id",
    "gl_LocalInvocationIndex": "local_invocation_index",
    "gl_WorkGroupID": "workgroup_id",
    "gl_NumWorkGroups": "num_workgroups",
    "gl_SubgroupSize": "subgroup_size",
    "gl_SubgroupInvocationID": "subgroup_invocation_id",
    "gl_SubgroupID": "subgroup_id",
    "gl_NumSubgroups": "num_subgroups",
}
_UVEC3 = types.vector(UINT, 3)


def pass_inputs(module: Module) -> None:
    needs: dict[Function, list[Variable]] = {}

    def extend(node: tree.TreeNode) -> tree.TreeNode:
        if isinstance(node, tree.Call) and needs[node.function]:
            more = [build.name(variable) for variable in needs[node.function]]
            return tree.Call(node.type, node.function, [*node.arguments, *more], node.position)
        return node

    for function in walk.callees_first(module.main):
        function.body = walk.rewrite(function.body, has.CALL, extend)
        named = walk.named(function.body, has.GLOBAL)
        needs[function] = [variable for variable in module.inputs.values() if variable in named]
        if function is not module.main:
            function.parameters = [*function.parameters, *needs[function]]
    is_flat = all(build.known(size) == 1 for size in module.local_size[1:])
    has_ids = any(
        x.name.startswith("gl_Subgroup") and x.name != "gl_SubgroupSize" for x in needs[module.main]
    )
    # Dawn wants whole subgroups along x where there are matrices.
    must_be_flat = any(function.body.traits & has.COOPERATIVE for function in needs)
    must_be_flat |= has_ids and not module.capabilities.subgroup_ids_in_3d
    module.flattened = must_be_flat and not is_flat
    entry = _Entry(module)
    for variable in needs[module.main]:
        entry.input(variable.name)
    if module.opaque_zero is not None:
        zero = build.binary(">>", build.swizzle(entry.input("gl_NumWorkGroups"), [2]), 31)
        entry.statements.append(tree.Assign(build.name(module.opaque_zero), zero))
    module.used.update(needs[module.main])
    module.main.body = tree.Block([*entry.statements, *module.main.body.statements])


class _Entry:
    """Gives main each input, from WGSL where it has the same one and otherwise by computing it."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.statements: list[Statement] = []
        self._given: set[str] = set()

    def input(self, name: str) -> Expression:
        variable = self.module.inputs[name]
        if name not in self._given:
            self._given.add(name)
            value = self._computed(name)
            if value is None:
                variable.attribute = _BUILTINS[name]
                self.module.main.parameters.append(variable)
            else:
                self.statements.append(tree.Declare(variable, value))
        return build.name(variable)

    def _computed(self, name: str) -> Expression | None:
        module = self.module
        if module.flattened and name == "gl_LocalInvocationID":
            index, (x, y, _) = self.input("gl_LocalInvocationIndex"), module.local_size
            row = build.binary("/", index, x)
            parts = [
                build.binary("%", index, x),
                build.binary("%", row, y),
                build.binary("/", row, y),
            ]
            return tree.Construct(_UVEC3, parts)
        if module.flattened and name == "gl_GlobalInvocationID":
            group = self.input("gl_WorkGroupID")
            first = build.binary("*", group, tree.Construct(_UVEC3, module.local_size))
            return build.binary("+", first, self.input("gl_LocalInvocationID"))
        if module.options.partitioned:
            if name == "gl_NumWorkGroups":
                return self._grid("count")
            if name == "gl_WorkGroupID":
                return build.binary("+", self._own(name), self._grid("first"))
            if name == "gl_GlobalInvocationID":
                sizes = tree.Construct(_UVEC3, module.local_size)
                skipped = build.binary("*", self._grid("first"), sizes)
                return build.binary("+", self._own(name), skipped)
        if name.endswith("Mask"):
            lane, size = self.input("gl_SubgroupInvocationID"), self.input("gl_SubgroupSize")
            zero, following = build.uint(0), build.binary("+", lane, 1)
            ends = {"Eq": (lane, following), "Ge": (lane, size), "Gt": (following, size)}
            ends |= {"Le": (zero, following), "Lt": (zero, lane)}
            return helpers.call("lane_mask", module.inputs[name].type, list(ends[name[-6:-4]]))
        return None

    def _own(self, name: str) -> Expression:
        """The value that an input has within one part of the grid."""
        variable = Variable(_BUILTINS[name], _UVEC3, Space.PARAMETER, attribute=_BUILTINS[name])
        self.module.main.parameters.append(variable)
        return build.name(variable)

    def _grid(self, member: str) -> Expression:
        module = self.module
        if module.grid is None:
            struct = Struct("Grid", {name: Field(name, _UVEC3) for name in ("first", "count")})
            resource = Resource(None, (), "read", layout.layout_of(struct))
            module.grid = Variable("grid", struct, Space.UNIFORM, resource=resource)
            module.items += [struct, module.grid]
            module.used.add(module.grid)
        return build.member(build.name(module.grid), member)
