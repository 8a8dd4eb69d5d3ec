"""Names for the values that SPIR-V leaves without one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Set

from wgconv.compiler.frontends.spirv.dataflow import Dataflow
from wgconv.compiler.frontends.spirv.sections import Sections
from wgconv.compiler.ir import tree, types, walk
from wgconv.compiler.ir.module import Space, Variable
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import Type

_RESULTS = {
    "+": "sum",
    "-": "difference",
    "*": "product",
    "/": "quotient",
    "%": "remainder",
    **dict.fromkeys(("&", "|", "^", "<<", ">>"), "bits"),
}
_INPUTS = {
    "gl_GlobalInvocationID": "global",
    "gl_LocalInvocationID": "local",
    "gl_WorkGroupID": "group",
    "gl_NumWorkGroups": "groups",
    "gl_LocalInvocationIndex": "local_index",
    "gl_SubgroupInvocationID": "lane",
}
_COUNTERS = "ijk"


class Namer:
    """Gives each name once in a function, and none that the module has."""

    def __init__(self, sections: Sections) -> None:
        self._sections = sections
        self._counts: Counter[str] = Counter()
        self.loop_depth = 0

    def unique(self, wish: str) -> str:
        while True:
            self._counts[wish] += 1
            count = self._counts[wish]
            name = wish if count == 1 else f"{wish}_{count}"
            if name not in self._sections.outer_names:
                return name

    def give_back(self, name: str) -> None:
        """The latest name of its kind turned out not to be needed."""
        wish, _, count = name.partition("_")
        if self._counts[wish] == int(count if count.isdigit() else 1):
            self._counts[wish] -= 1

    def for_group(self, ids: list[int], type: Type, flow: Dataflow) -> str:
        """For a variable that some phis and their operands share."""
        for id in ids:
            if name := self._sections.names.get(id):
                return name
        if not flow.counters.isdisjoint(ids):
            return self._counter(self.loop_depth)
        if type is types.BOOL:
            return self.unique("flag")
        if not flow.offsets.isdisjoint(ids):
            return self.unique("offset")
        is_sum = any(self._sections.definitions[id].op in ("FAdd", "IAdd") for id in ids)
        return self.unique("total" if is_sum and len(ids) > 1 else "result")

    def _counter(self, depth: int) -> str:
        """Loops that follow one another can share a name."""
        if depth < len(_COUNTERS) and _COUNTERS[depth] not in self._sections.outer_names:
            return _COUNTERS[depth]
        return self.unique("round")

    def name_variables(self, node: tree.TreeNode, unnamed: Set[Variable], depth: int = 0) -> None:
        """Name variables for their place in a loop's head, or else for their first value."""
        if isinstance(node, tree.Declare) and node.variable in unnamed:
            node.variable.name = self.unique(self._for_variable(node))
        elif isinstance(node, tree.Loop):
            for start in node.start.statements:
                if isinstance(start, tree.Declare) and start.variable in unnamed:
                    start.variable.name = self._counter(depth)
            self.name_variables(node.body, unnamed, depth + 1)
        elif unnamed and isinstance(node, (tree.Block, tree.If, tree.Switch)):
            for child in walk.children(node):
                self.name_variables(child, unnamed, depth)

    def _for_variable(self, declaration: tree.Declare) -> str:
        type, value = declaration.variable.type, declaration.value
        if value is not None and value.value is None:
            return self.for_value(value)
        if isinstance(type, types.Array):
            return "values"
        return "flag" if type is types.BOOL else "result"

    def for_value(self, expression: Expression) -> str:
        match expression:
            case _ if expression.type is types.BOOL:
                return "condition"
            case tree.Construct(arguments=[inner]) | tree.Sequence(result=inner):
                return self.for_value(inner)
            case tree.Conditional(then=tree.Member() | tree.Name() as inner):
                return self.for_value(inner)
            case tree.Name(variable=variable):
                return _INPUTS.get(variable.name) or f"{variable.name.removeprefix('gl_')}_value"
            case tree.Swizzle(base=tree.Name(variable=variable), components=components):
                stem = _INPUTS.get(variable.name) if variable.space is Space.INPUT else None
                return f"{stem or variable.name}_{''.join('xyzw'[i] for i in components)}"
            case tree.Member(name=name):
                return name
            case tree.Index(base=tree.Member(name=name)):
                return f"{name}_value"
            case tree.Index() | tree.Swizzle() if root := walk.root(expression):
                return f"{root.name.removesuffix('_data')}_value"
            case tree.Binary(operator=operator):
                return _RESULTS.get(operator, "value")
            case tree.Call(function=function):
                return f"{function.name}_result"
            case tree.Builtin(name=name) if "tomic" in name:
                return "previous"
            case tree.Builtin(name=name) if name.startswith(("tex", "imageLoad")):
                return "size" if name.endswith("Size") else "texel"
        return "value"
