"""GLSL orders memory and waits for a workgroup with separate calls; a WGSL barrier does both.

So a memory barrier leaves nothing where it stands, which may be under a condition that only some
invocations meet. Each `barrier()` orders the kinds of memory that the shader asks for anywhere.

    memoryBarrierBuffer();      storageBarrier();
    barrier();                  workgroupBarrier();

Standard WGSL has no barrier for a subgroup, so there the whole workgroup waits. Where only some
subgroups would come, `passes.browser.barriers` brings the others along.
"""

from __future__ import annotations

import warnings

from wgconv.compiler.ir import build, tree, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.builtins import CONSTANTS, MEMORY_BARRIERS
from wgconv.compiler.ir.module import Module, Space
from wgconv.compiler.ir.types import VOID

_DEVICE_FENCES = ("memoryBarrier", "memoryBarrierBuffer", "memoryBarrierImage")
_EFFECT = has.RUNTIME | has.EFFECT


def _builtins_used(module: Module) -> set[str]:
    nodes = [node for f in module.functions for node in walk.find(f.body, has.BUILTIN)]
    return {node.name for node in nodes if isinstance(node, tree.Builtin)}


def _warn_of_lone_fences(module: Module) -> None:
    """Coherent memory is how workgroups talk to each other, and there the order may matter."""
    for function in module.functions:
        for block in walk.find(function.body, has.BUILTIN):
            fence = None
            for statement in [*walk.code(block), None] if isinstance(block, tree.Block) else []:
                call = statement.expression if isinstance(statement, tree.Evaluate) else None
                name = call.name if isinstance(call, tree.Builtin) else ""
                if isinstance(call, tree.Builtin) and name in _DEVICE_FENCES:
                    fence = call
                elif fence is not None and name not in MEMORY_BARRIERS:
                    if name != "barrier":
                        place = fence.position.outermost
                        cause = f"WGSL has no {fence.name}() without a barrier() after it"
                        effect = "other workgroups may see writes out of order"
                        warnings.warn(
                            f"{place}: {cause}, so {effect}", RuntimeWarning, stacklevel=1
                        )
                    fence = None


def lower_barriers(module: Module) -> None:
    used = _builtins_used(module)
    if not any("arrier" in name or name == "assumeEXT" for name in used):
        return
    general = used & {"memoryBarrier", "groupMemoryBarrier", "controlBarrier"}
    if not module.capabilities.subgroup_barrier:
        general |= used & {"subgroupBarrier"}
    if any(variable.resource and variable.resource.image for variable in module.used):
        general |= used & {"memoryBarrierImage"}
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

    if any(coherent for _, coherent in shared):
        _warn_of_lone_fences(module)

    def rule(node: tree.TreeNode) -> tree.TreeNode:
        if not (isinstance(node, tree.Evaluate) and isinstance(node.expression, tree.Builtin)):
            return node
        name = node.expression.name
        if name == "controlBarrier":
            scope = node.expression.arguments[0].value
            name = "subgroupBarrier" if scope == CONSTANTS["gl_ScopeSubgroup"] else "barrier"
        if name == "subgroupBarrier" and not module.capabilities.subgroup_barrier:
            name, module.widens_barriers = "barrier", True
        if name == "barrier":
            return build.splice(tree.Evaluate(tree.Native(VOID, x, [], _EFFECT)) for x in waits)
        if name == "subgroupBarrier":
            return tree.Evaluate(tree.Native(VOID, name, [], _EFFECT))
        return build.splice([]) if name in (*MEMORY_BARRIERS, "assumeEXT") else node

    walk.rewrite_functions(module, has.BUILTIN, rule)
