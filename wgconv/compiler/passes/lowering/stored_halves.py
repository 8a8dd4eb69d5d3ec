"""Vulkan lets a device store halves without computing in them, while WGSL has one feature for both.

So halves that are only loaded, stored and converted lie in words, and travel as floats.

    buffer A { float16_t a[]; };        var<storage, read> a: array<u32>;
    ... float(a[i]) ...                 ... unpack2x16float(a[i / 2u])[i % 2u] ...
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from wgconv.compiler.ir import build, builtins, tree, types, values, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Helper, Module, Space, Variable
from wgconv.compiler.ir.tree import Expression, Native
from wgconv.compiler.ir.types import FLOAT, HALF, UINT, Array, Cooperative, Struct, Type
from wgconv.compiler.passes.generated import GeneratedFunctions

_PAIR = types.vector(FLOAT, 2)


def find_stored_halves(module: Module) -> None:
    """Decide, before buffers are laid out. On a device that has f16, using it is faster."""
    options, capabilities = module.options, module.capabilities
    asked_for = options.precision == "fp16" or (
        options.precision == "fp16-storage" and not capabilities.float16_is_rare
    )
    if capabilities.float16 and (options.fold_defaults or asked_for):
        return
    holders = [item for item in module.variables if HALF in types.leaves(item.type)]
    nodes = [x for f in module.functions for x in walk.find(f.body, has.HALF | has.COOPERATIVE)]
    needs_f16 = any(each.space in (Space.WORKGROUP, Space.OVERRIDE) for each in holders)
    module.widens_halves = bool(holders or nodes) and not (needs_f16 or any(map(_computes, nodes)))


def _computes(node: tree.TreeNode) -> bool:
    if isinstance(node, tree.Assign):
        return bool(node.operator and node.target.type.traits & has.HALF)
    if isinstance(node, Expression) and isinstance(node.type, Cooperative):
        return node.type.scalar is HALF
    if isinstance(node, tree.Builtin) and node.name in (*builtins.REINTERPRETATIONS, "arrayLength"):
        return False
    if isinstance(node, Native) and node.function == "select":
        return False
    if not isinstance(node, (tree.Unary, tree.Binary, tree.Builtin, Native)):
        return False
    operands = [child for child in walk.children(node) if isinstance(child, Expression)]
    return any(each.type.traits & has.HALF for each in (node, *operands))


def widen_stored_halves(module: Module) -> None:
    if not module.widens_halves:
        return
    widener = _Widener(module)
    for item in list(module.items):
        if isinstance(item, Struct):
            item.fields = {name: replace(x, type=_wide(x.type)) for name, x in item.fields.items()}
        elif isinstance(item, Variable):
            item.type = _wide(item.type)
            item.initializer = item.initializer and widener.visit(item.initializer)
        else:
            for parameter in item.parameters:
                parameter.type = _wide(parameter.type)
            item.result, item.body = _wide(item.result), widener.visit(item.body)


def _wide(type: Type) -> Type:
    if isinstance(type, Array):
        return Array(_wide(type.element), type.length)
    return types.with_scalar(type, FLOAT) if type.traits & has.HALF else type


def _pack(value: Expression) -> Expression:
    if value.type is FLOAT:
        value = tree.Construct(_PAIR, [value, build.number(FLOAT, 0)])
    return Native(UINT, "pack2x16float", [value])


def _unpack(word: Expression) -> Expression:
    return Native(_PAIR, "unpack2x16float", [word])


class _Widener:
    def __init__(self, module: Module) -> None:
        self._functions = GeneratedFunctions(module)

    def visit(self, node: tree.TreeNode) -> Any:
        match node:
            case tree.Declare(variable=variable):
                variable.type = _wide(variable.type)
            case Native(function=Helper(name="half_to_bits"), arguments=[value]):
                return _pack(self.visit(value))
            case Native(function=Helper(name="half_from_bits"), arguments=[bits]):
                return build.swizzle(_unpack(self.visit(bits)), [0])
            case tree.Construct(type, [value]) if type.traits & has.HALF and not _is_half(value):
                return self._rounded(
                    build.splat(build.convert(self.visit(value), FLOAT), types.size_of(type))
                )
        node = node.map(self.visit)
        if isinstance(node, Expression) and _wide(node.type) != node.type:
            return replace(node, type=_wide(node.type))
        return node

    def _rounded(self, value: Expression) -> Expression:
        """WGSL's quantizeToF16 would flush the smallest halves to zero."""
        if build.known(value) is not None:
            return tree.Literal(value.type, values.convert(value.value, HALF))

        def body(whole: Expression) -> Expression:
            if whole.type is FLOAT:
                return build.swizzle(_unpack(_pack(whole)), [0])
            count = types.length_of(whole.type) or 0
            parts = [self._rounded(build.index(whole, i)) for i in range(count)]
            return tree.Construct(whole.type, parts)

        name = f"round_to_half_{types.word(value.type)}"
        return self._functions.call(name, value.type, {"value": value}, body)


def _is_half(value: Expression) -> bool:
    """Whether it is a half already, by its type or by having just been unpacked."""
    while isinstance(value, (tree.Index, tree.Swizzle)) and not value.type.traits & has.HALF:
        value = value.base
    unpacked = isinstance(value, Native) and value.function == "unpack2x16float"
    return unpacked or bool(value.type.traits & has.HALF)
