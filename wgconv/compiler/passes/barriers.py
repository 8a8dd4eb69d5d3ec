"""GLSL orders memory and waits for a workgroup with separate calls; a WGSL barrier does both.

So a memory barrier leaves nothing where it stands, which may be under a condition that only some
invocations meet. Each `barrier()` orders the kinds of memory that the shader asks for anywhere.

    memoryBarrierBuffer();      storageBarrier();
    barrier();                  workgroupBarrier();
"""

from __future__ import annotations

from wgconv.compiler import build, tree, walk
from wgconv.compiler import traits as has
from wgconv.compiler.glsl.builtins import CONSTANTS, MEMORY_BARRIERS
from wgconv.compiler.glsl.types import BOOL, VOID
from wgconv.compiler.module import Module, Space

_EFFECT = has.RUNTIME | has.EFFECT


def builtins_used(module: Module) -> set[str]:
    nodes = [node for f in module.functions for node in walk.find(f.body, has.BUILTIN)]
    return {node.name for node in nodes if isinstance(node, tree.Builtin)}


def lower_barriers(module: Module) -> None:
    used = builtins_used(module)
    if not any("arrier" in name or name == "assumeEXT" for name in used):
        return
    general = used & {"memoryBarrier", "groupMemoryBarrier", "controlBarrier"}
    shared = [
        (variable.space, variable.resource.coherent)
        for variable in module.used
        if variable.resource and variable.resource.access == "read_write"
    ]
    waits = [
        wait
        for wait, space, request in (
            ("storageBarrier", Space.STORAGE, "memoryBarrierBuffer"),
            ("textureBarrier", Space.HANDLE, "memoryBarrierImage"),
        )
        if (space, True) in shared or ((space, False) in shared and (general or request in used))
    ] + ["workgroupBarrier"]

    def rule(node: tree.Node) -> tree.Node:
        if not (isinstance(node, tree.Evaluate) and isinstance(node.expression, tree.Builtin)):
            return node
        name = node.expression.name
        if name == "controlBarrier":
            scope = node.expression.arguments[0].value
            name = "subgroupBarrier" if scope == CONSTANTS["gl_ScopeSubgroup"] else "barrier"
        if name == "barrier":
            return build.splice(tree.Evaluate(tree.Native(VOID, x, [], _EFFECT)) for x in waits)
        if name == "subgroupBarrier" and module.options.target == "browser":
            # Standard WGSL has none, but any subgroup operation brings the invocations together.
            together = tree.Native(BOOL, "subgroupAll", [tree.Literal(BOOL, True)], _EFFECT)
            return tree.Evaluate(together)
        if name == "subgroupBarrier":
            return tree.Evaluate(tree.Native(VOID, name, [], _EFFECT))
        return build.splice([]) if name in (*MEMORY_BARRIERS, "assumeEXT") else node

    walk.rewrite_functions(module, has.BUILTIN, rule)
