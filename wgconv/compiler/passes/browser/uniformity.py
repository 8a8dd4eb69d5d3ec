"""Which values WGSL's uniformity analysis may take to differ between a workgroup's invocations.

This errs towards "varying": a variable that is ever given a varying value is varying throughout.
"""

from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir import tree, walk
from wgconv.compiler.ir.module import POINTERS, Function, Module, Space, Variable
from wgconv.compiler.ir.tree import TreeNode

BARRIERS = ("workgroupBarrier", "storageBarrier", "textureBarrier")

_UNIFORM_INPUTS = ("", "workgroup_id", "num_workgroups")
_MUTABLE_SPACES = (Space.PRIVATE, Space.WORKGROUP, *POINTERS)
_VARYING_FUNCTIONS = ("subgroup", "quad", "atomic", "textureLoad")


class Uniformity:
    def __init__(self, module: Module) -> None:
        self.varying: set[Variable] = set()
        """Locals and parameters found to vary so far."""
        self.discoveries = 0
        self.waiting: list[Function] = []
        """The functions that reach a barrier, each after those that it calls."""
        self._waits: dict[TreeNode, bool] = {}
        self._varying_results: set[Function] = set()
        functions = walk.callees_first(module.main)
        for function in functions:
            if self.waits(function.body):
                self.waiting.append(function)
        for function in functions[:-1] if self.waiting else ():
            if function.has_effects or self.varies(function.body):
                self._varying_results.add(function)

    def waits(self, node: TreeNode | None) -> bool:
        """Whether there is a barrier in a node, or in a function that it calls."""
        if node is None or not node.traits & has.EFFECT:
            return False
        if node not in self._waits:
            own = isinstance(node, tree.Call | tree.Native) and (
                node.function in BARRIERS or node.function in self.waiting
            )
            self._waits[node] = own or any(map(self.waits, walk.children(node)))
        return self._waits[node]

    def varies(self, node: TreeNode) -> bool:
        """Whether anything that a node names or calls is varying."""
        for inner in walk.find(node):
            if isinstance(inner, tree.Name):
                variable = inner.variable
                if variable in self.varying or variable.attribute not in _UNIFORM_INPUTS:
                    return True
            elif isinstance(inner, tree.Call) and inner.function in self._varying_results:
                return True
            if _is_shared_state(inner):
                return True
        return False

    def mark(self, variable: Variable) -> None:
        if variable not in self.varying:
            self.varying.add(variable)
            self.discoveries += 1

    def learn(self, statement: TreeNode, divergent: bool) -> None:
        """Mark what a statement writes, if it varies or only some invocations run it."""
        if not divergent and not self.varies(statement):
            return
        for inner in walk.find(statement):
            if isinstance(inner, tree.Declare):
                self.mark(inner.variable)
        for place in walk.written_places(statement):
            if variable := walk.root(place):
                self.mark(variable)


def is_harmless(expression: tree.Expression) -> bool:
    """Whether an invocation that the source leaves idle may evaluate it all the same."""
    if expression.traits & (has.EFFECT | has.CALL):
        return False
    return not any(map(_is_shared_state, walk.find(expression)))


def _is_shared_state(node: TreeNode) -> bool:
    """Whether it looks at memory that can change, or at other invocations."""
    match node:
        case tree.Name(variable=variable) if variable.space is Space.STORAGE:
            return variable.resource is None or variable.resource.access != "read"
        case tree.Name(variable=variable):
            return variable.space in _MUTABLE_SPACES
        case tree.Native(function=function):
            text = function if isinstance(function, str) else function.text
            return any(word in text for word in _VARYING_FUNCTIONS)
    return isinstance(node, tree.Reference)
