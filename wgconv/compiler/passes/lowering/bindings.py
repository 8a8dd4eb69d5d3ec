"""WGSL has no push constants, and one variable to a binding. What needs a place gets a free one.

    layout(binding = 0) readonly buffer A { float a[]; };       @group(0) @binding(0) ... a
    layout(binding = 0) readonly buffer B { vec4 b[]; };        @group(0) @binding(1) ... b
    layout(push_constant) uniform P { ... } p;                  @group(0) @binding(2) ... p

An alias that is never used is left out, and its names go to the one that stays.
"""

from __future__ import annotations

from wgconv.compiler.ir.module import Module, Resource, Variable


def by_source(module: Module) -> list[list[tuple[Variable, Resource]]]:
    """The bound variables, with those that share a GLSL binding together."""
    groups: dict[object, list[tuple[Variable, Resource]]] = {}
    for variable in module.variables:
        if resource := variable.resource:
            key = (resource.source or variable, _namespace(variable, resource))
            groups.setdefault(key, []).append((variable, resource))
    return list(groups.values())


def _namespace(variable: Variable, resource: Resource) -> object:
    """OpenGL numbers uniform blocks, storage blocks, samplers and images separately."""
    return "image" if resource.format else variable.space


def drop_unused_aliases(module: Module) -> None:
    for group in by_source(module):
        kept = [pair for pair in group if pair[0] in module.used] or group[:1]
        for variable, resource in group:
            if (variable, resource) not in kept:
                kept[0][1].names = tuple(dict.fromkeys(kept[0][1].names + resource.names))
                module.items.remove(variable)


def assign_bindings(module: Module) -> None:
    free: dict[int, int] = {}
    taken: set[tuple[int, int]] = set()
    waiting: list[Resource] = []
    for group in by_source(module):
        resources = [resource for _, resource in group]
        match resources[0].source:
            case (number, binding) if (number, binding) not in taken:
                taken.add((number, binding))
                resources.pop(0).slot = number, binding
                free[number] = max(free.get(number, 0), binding + 1)
        waiting += resources
    for resource in sorted(waiting, key=lambda resource: resource.source is None):
        number = resource.source[0] if resource.source else 0
        resource.slot = number, free.get(number, 0)
        free[number] = resource.slot[1] + 1
