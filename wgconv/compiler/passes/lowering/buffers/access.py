"""Loads and stores in a region. What takes more than one step gets a function of its own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from wgconv.compiler.ir import build, tree, types
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.layout import MemoryLayout, layout_of
from wgconv.compiler.ir.module import Function, Module, Space, Variable
from wgconv.compiler.ir.tree import Block, Expression, Native, Statement
from wgconv.compiler.ir.types import (
    BOOL,
    FLOAT,
    HALF,
    UINT,
    VOID,
    Array,
    Scalar,
    Struct,
    Type,
)
from wgconv.compiler.passes.lowering import int64
from wgconv.compiler.passes.lowering.buffers.plan import is_whole_words
from wgconv.compiler.passes.lowering.buffers.region import Address
from wgconv.compiler.passes.lowering.narrow_integers import extract, widened
from wgconv.compiler.wgsl import helpers

EFFECT = has.RUNTIME | has.EFFECT


def call(
    module: Module,
    verb: str,
    address: Address,
    result: Type,
    values: dict[str, Expression],
    body: Callable[..., list[Statement]],
) -> Expression:
    """Call a function that takes the address and the values, making it from `body` if it is new."""
    region, layout, grain = address.region, address.layout, address.grain
    key = (verb, _shape(layout), grain, address.offset % grain)
    if key not in region.functions:
        parameters = [Variable("at", UINT, Space.PARAMETER)]
        parameters += [Variable(name, x.type, Space.PARAMETER) for name, x in values.items()]
        at, *names = (build.name(parameter) for parameter in parameters)
        statements = body(Address(region, layout, address.offset % grain, ((at, grain),)), *names)
        name = f"{verb}_{region.name}_{types.word(layout.type)}"
        region.functions[key] = Function(name, result, parameters, Block(statements))
        module.items.append(region.functions[key])
    steps = build.convert(address.count(grain), UINT)
    return tree.Call(result, region.functions[key], [steps, *values.values()])


def _shape(layout: MemoryLayout) -> object:
    """Equal for layouts that the same function can serve."""
    if layout.members:
        return layout
    return layout.type, layout.stride, layout.alignment, layout.element and _shape(layout.element)


def _is_part_of_word(address: Address) -> bool:
    return address.layout.size < address.region.unit_size


def _spans_words(address: Address) -> bool:
    return address.layout.size > address.region.unit_size


def _as_words(address: Address) -> Address:
    """A 64-bit number, as the two words that hold it."""
    return replace(address, layout=layout_of(int64.WORDS))


def _parts(address: Address) -> list[Address]:
    if address.layout.members:
        return [address.member(name) for name in address.layout.members]
    return [
        address.element(build.uint(i)) for i in range(types.length_of(address.layout.type) or 0)
    ]


def load(module: Module, address: Address) -> Expression:
    type = address.layout.type
    if isinstance(type, Scalar) and _spans_words(address):
        return int64.join(module, load(module, _as_words(address)), type)
    if isinstance(type, Scalar) and address.grain == address.region.cell_size:
        return decode(address, read_unit(address))

    def body(inner: Address) -> list[Statement]:
        out: list[Statement] = []
        if isinstance(type, Scalar):
            result = decode(inner, read_unit(inner))
        elif isinstance(type, Array):
            result = build.var("result", type, None, out)

            def copy(i: Expression) -> list[Statement]:
                return [tree.Assign(build.index(result, i), load(module, inner.element(i)))]

            out.append(build.repeat(type.length or 0, copy))
        else:
            result = tree.Construct(type, [load(module, part) for part in _parts(inner)])
        return [*out, tree.Jump("return", result)]

    return call(module, "load", address, type, {}, body)


def read_unit(address: Address) -> Expression:
    region = address.region
    if region.atomic:
        return Native(region.unit, "atomicLoad", [build.reference(address.unit())])
    return address.unit()


def decode(address: Address, word: Expression) -> Expression:
    """The scalar at an address, from the unit that holds it."""
    scalar = types.component(address.layout.type)
    if scalar is BOOL:
        return build.binary("!=", word, 0)
    if not _is_part_of_word(address):
        return build.bitcast(word, scalar)
    if scalar is HALF:
        halves = Native(types.vector(FLOAT, 2), "unpack2x16float", [word])
        return build.convert(build.index(halves, address.within(4, 2)), HALF)
    word = build.convert(word, widened(scalar))
    return extract(scalar, word, address.shift(), build.uint(scalar.bits))


def assign(module: Module, address: Address, assignment: tree.Assign) -> Statement:
    """Carry out an assignment whose target lies at an address."""
    region, value, operator = address.region, assignment.value, assignment.operator
    if address.layout.type is region.unit and not region.atomic:
        return tree.Assign(address.unit(), value, operator, assignment.increment)
    if operator:
        value = tree.Binary(address.layout.type, operator, load(module, address), value)
    return _store(module, address, value)


def _store(module: Module, address: Address, value: Expression) -> Statement:
    type = address.layout.type
    if isinstance(type, Scalar) and _spans_words(address):
        return _store(module, _as_words(address), int64.split(module, value))
    if isinstance(type, Scalar) and not _is_part_of_word(address):
        unit = address.region.unit
        word = build.convert(value, unit) if type is BOOL else build.bitcast(value, unit)
        return _write_unit(address, word)

    def body(inner: Address, value: Expression) -> list[Statement]:
        if isinstance(type, Scalar):
            return _store_field(inner, value)
        if isinstance(type, Array):
            return [
                build.repeat(
                    type.length or 0,
                    lambda i: [_store(module, inner.element(i), build.index(value, i))],
                )
            ]
        parts = _parts(inner)
        if isinstance(type, Struct):
            given = [build.member(value, name) for name in type.fields]
        elif _is_part_of_word(parts[0]) and is_whole_words(inner.layout):
            return _store_words(parts, value)
        else:
            given = [build.index(value, i) for i in range(len(parts))]
        return [_store(module, part, each) for part, each in zip(parts, given, strict=True)]

    return tree.Evaluate(call(module, "store", address, VOID, {"value": value}, body))


def _write_unit(address: Address, word: Expression) -> Statement:
    if address.region.atomic:
        return tree.Evaluate(
            Native(VOID, "atomicStore", [build.reference(address.unit()), word], EFFECT)
        )
    return tree.Assign(address.unit(), word)


def insert(word: Expression, value: Expression, shift: Expression) -> Expression:
    """A word with the bits of an 8- or 16-bit value put in."""
    count = build.uint(types.component(value.type).bits)
    if value.type is HALF:
        value = helpers.call("half_to_bits", UINT, [value])
    return Native(UINT, "insertBits", [word, build.convert(value, UINT), shift, count])


def _store_field(address: Address, value: Expression) -> list[Statement]:
    """Clear and set only its own bits, since other invocations may be writing the rest."""
    out: list[Statement] = []
    shift = build.keep("shift", address.shift(), out)
    ones = tree.Literal(UINT, 0xFFFFFFFF, hexadecimal=True)
    for function, others in (("atomicAnd", ones), ("atomicOr", build.uint(0))):
        word = insert(others, value, shift)
        out.append(
            tree.Evaluate(Native(UINT, function, [build.reference(address.unit()), word], EFFECT))
        )
    return out


def _store_words(parts: list[Address], value: Expression) -> list[Statement]:
    bits = parts[0].layout.size * 8
    out = []
    for first in range(0, len(parts), 32 // bits):
        fields = build.swizzle(value, range(first, first + 32 // bits))
        if types.component(value.type) is HALF:
            word: Expression = Native(UINT, "pack2x16float", [build.convert(fields, FLOAT)])
        else:
            word = helpers.call(
                f"pack_{32 // bits}", UINT, [build.convert(fields, UINT), build.uint(bits)]
            )
        out.append(_write_unit(parts[first], word))
    return out
