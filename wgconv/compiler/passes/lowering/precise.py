"""WGSL lets a driver fuse and reorder arithmetic, which `precise` forbids.

Every result on the way to a precise variable goes through a function that changes nothing, but
that no driver can see through: it flips the bits of a zero that is known only at run time.

    float product = a * b;              let product = precise_float(a * b);
    precise float sum = product + c;    let sum = precise_float(product + c);
"""

from __future__ import annotations

from collections import defaultdict
from typing import Any, TypeAlias

from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import POINTERS, Module, Space, Variable
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import DOUBLE, FLOAT, HALF, UINT, UINT64, Matrix, Struct
from wgconv.compiler.passes.generated import GeneratedFunctions

Place: TypeAlias = tuple[Variable, str]
"""A variable, with the member if it is a buffer of several."""
_PARTS = (tree.Name, tree.Index, tree.Member, tree.Swizzle)


def keep_precise(module: Module) -> None:
    if not _uses_precise(module):
        return
    guards = _Guards(module)
    for function in module.functions:
        function.body = guards.visit(function.body)


def _uses_precise(module: Module) -> bool:
    structs = [item for item in module.items if isinstance(item, Struct)]
    return any(map(_has_precise_member, structs)) or any(
        function.precise or function.body.traits & has.PRECISE for function in module.functions
    )


def _place(node: Expression) -> Place | None:
    member = ""
    while isinstance(node, (tree.Index, tree.Member, tree.Swizzle)):
        member = node.name if isinstance(node, tree.Member) else member
        node = node.base
    if not isinstance(node, tree.Name):
        return None
    is_block = node.variable.resource is not None and isinstance(node.type, Struct)
    return node.variable, member if is_block else ""


def _has_precise_member(type: types.Type) -> bool:
    if isinstance(type, types.Array):
        return _has_precise_member(type.element)
    fields = type.fields.values() if isinstance(type, Struct) else ()
    return any(field.precise or _has_precise_member(field.type) for field in fields)


def _precise_statements(module: Module) -> set[tree.TreeNode]:
    """The statements whose values reach something precise, by any chain of assignments."""
    writers: defaultdict[Place | None, list[tree.Statement]] = defaultdict(list)
    pending: list[tree.Statement] = []
    for function in module.functions:
        for node in walk.find(function.body):
            if isinstance(node, tree.Declare):
                writers[node.variable, ""].append(node)
            elif isinstance(node, tree.Assign):
                writers[_place(node.target)].append(node)
            elif isinstance(node, tree.Jump) and function.precise:
                pending.append(node)
    for place in list(writers):
        if place and (place[0].precise or _has_precise_member(place[0].type)):
            pending += writers.pop(place)
    found: set[tree.TreeNode] = set()
    while pending:
        statement = pending.pop()
        found.add(statement)
        for node in walk.find(statement):
            if isinstance(node, _PARTS):
                pending += writers.pop(_place(node), [])
    return found


class _Guards:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._functions = GeneratedFunctions(module)
        self._statements = _precise_statements(module)
        self._foreign = {
            walk.root(node.place)
            for function in module.functions
            for node in walk.find(function.body, has.REFERENCE)
            if isinstance(node, tree.Reference)
        }
        """The variables that other functions write, which may end in a product."""

    def visit(self, node: tree.TreeNode) -> Any:
        if node not in self._statements:
            node = node.map(self.visit)
            return self._marked(node) if isinstance(node, tree.Builtin) else node
        assert isinstance(node, (tree.Declare, tree.Assign, tree.Jump))
        if node.value is not None and node.value.traits & has.EFFECT and _is_float(node.value):
            before: list[tree.Statement] = []  # A call with effects must stay a whole statement.
            result = self._guarded(build.let("result", node.value.map(self._value), before))
            return build.splice([*before, node.map(lambda x: result if x is node.value else x)])
        if not isinstance(node, tree.Assign):
            return node.map(self._value)
        if node.operator and _is_float(node.target):
            return tree.Assign(node.target, self._value(build.operation(node)))
        return tree.Assign(node.target, self._value(node.value), node.operator, node.increment)

    def _marked(self, node: tree.Builtin) -> Expression:
        """`build.precise` names one operation, so its operands may come from any other."""
        if node.name != "precise":
            return node
        operation = node.arguments[0].map(self._operand)
        return self._guarded(operation)

    def _operand(self, node: Expression) -> Expression:
        is_guarded = isinstance(node, tree.Call) and self._functions.has(node.function)
        return node if is_guarded or isinstance(node, tree.Reference) else self._guarded(node)

    def _value(self, node: Expression) -> Expression:
        """An expression with each of its results guarded, and what enters from other functions."""
        if isinstance(node, tree.Reference):
            return node
        if isinstance(node, _PARTS) and (variable := walk.root(node)):
            enters = variable.space in (Space.PARAMETER, *POINTERS) or variable in self._foreign
            return self._guarded(node) if enters else node
        if isinstance(node, tree.Builtin) and node.name == "precise":
            return self._value(node.arguments[0])
        node = node.map(self._value)
        computes = isinstance(node, (tree.Binary, tree.Builtin, tree.Call))
        narrows = isinstance(node, tree.Construct) and any(
            _is_float(part) and types.component(part.type) is not types.scalar_of(node.type)
            for part in node.arguments
        )
        return self._guarded(node) if computes or narrows else node

    def _guarded(self, value: Expression) -> Expression:
        if not _is_float(value) or build.known(value) is not None:
            return value
        name = f"precise_{types.word(value.type)}"
        return self._functions.call(name, value.type, {"value": value}, self._unchanged)

    def _unchanged(self, value: Expression) -> Expression:
        type, scalar = value.type, types.component(value.type)
        if isinstance(type, Matrix):
            columns = [self._guarded(build.index(value, i)) for i in range(type.columns)]
            return tree.Construct(type, columns)
        if scalar is HALF:
            return build.convert(self._guarded(build.convert(value, FLOAT)), HALF)
        module = self._module
        if module.opaque_zero is None:
            module.opaque_zero = Variable("opaque_zero", UINT, Space.PRIVATE, written=True)
            module.items.append(module.opaque_zero)
            module.used.add(module.opaque_zero)
        word = UINT64 if scalar is DOUBLE else UINT
        zero = build.convert(build.name(module.opaque_zero), word)
        return build.bitcast(build.binary("^", build.bitcast(value, word), zero), scalar)


def _is_float(node: Expression) -> bool:
    scalar = types.scalar_of(node.type)
    return scalar is not None and scalar.kind == "f"
