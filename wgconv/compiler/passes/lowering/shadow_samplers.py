"""GLSL joins any texture with any sampler to compare depths. WGSL has other types for that.

So both are declared again on their bindings. A first declaration that is then unused is dropped.

    uniform texture2D map;              var map: texture_depth_2d;
    uniform samplerShadow less;         var less: sampler_comparison;
    ... sampler2DShadow(map, less) ...
"""

from __future__ import annotations

from dataclasses import replace

from wgconv.compiler.ir import build, tree, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Module, Variable
from wgconv.compiler.ir.types import SAMPLER, ImageType


def declare_shadow_samplers(module: Module) -> None:
    twins: dict[Variable, Variable] = {}

    def twin(handle: tree.Expression, joined: ImageType) -> tree.Name:
        variable = walk.root(handle)
        assert variable is not None and variable.resource is not None
        if variable not in twins:
            type = SAMPLER if variable.type is SAMPLER else joined
            twins[variable] = replace(variable, type=type, resource=replace(variable.resource))
            module.items.insert(module.items.index(variable) + 1, twins[variable])
        return build.name(twins[variable])

    def rule(node: tree.TreeNode) -> tree.TreeNode:
        if (
            isinstance(node, tree.Construct)
            and isinstance(node.type, ImageType)
            and node.type.shadow
        ):
            return tree.Construct(node.type, [twin(part, node.type) for part in node.arguments])
        return node

    if any(variable.type is SAMPLER for variable in module.variables):
        for function in walk.callees_first(module.main):
            function.body = walk.rewrite(function.body, has.GLOBAL, rule)
