"""Atomic functions. Those that WGSL lacks retry a weak compare-and-exchange until it holds."""

from __future__ import annotations

from wgconv.compiler.ir import build, tree, types
from wgconv.compiler.ir.module import Module
from wgconv.compiler.ir.tree import Block, Expression, Native, Statement
from wgconv.compiler.ir.types import BOOL, FLOAT, HALF, VOID, Field, Struct
from wgconv.compiler.passes.lowering.buffers import access
from wgconv.compiler.passes.lowering.buffers.region import Address


def call(module: Module, name: str, address: Address, arguments: list[Expression]) -> Expression:
    """`arguments` are those after the memory. Scopes and semantics, which follow, are dropped."""
    scalar, unit = types.component(address.layout.type), address.region.unit
    if name == "atomicLoad":
        return access.load(module, address)
    if name == "atomicCompSwap":
        values = {"expected": arguments[0], "value": arguments[1]}
        return access.call(module, "compare_swap", address, scalar, values, _compare_swap)
    ordered = name in ("atomicMin", "atomicMax")
    sums_floats = name == "atomicAdd" and scalar is FLOAT
    if (ordered and scalar is not unit) or sums_floats or scalar is HALF:
        operation = name.removeprefix("atomic").lower()

        def body(inner: Address, value: Expression) -> list[Statement]:
            return _update(inner, operation, value)

        return access.call(
            module, f"atomic_{operation}", address, scalar, {"value": arguments[0]}, body
        )
    operands = [build.reference(address.unit()), build.bitcast(arguments[0], unit)]
    if name == "atomicStore":
        return Native(VOID, name, operands, access.EFFECT)
    return build.bitcast(Native(unit, name, operands, access.EFFECT), scalar)


def _attempt(
    address: Address, expected: Expression, value: Expression, out: list[Statement]
) -> tuple[Expression, Expression]:
    """Try one exchange. Gives what was there, and whether it was replaced."""
    unit = address.region.unit
    fields = {"old_value": Field("old_value", unit), "exchanged": Field("exchanged", BOOL)}
    operands = [build.reference(address.unit()), expected, build.bitcast(value, unit)]
    exchange = Native(Struct("", fields), "atomicCompareExchangeWeak", operands, access.EFFECT)
    attempt = build.let("attempt", exchange, out)
    return build.member(attempt, "old_value"), build.member(attempt, "exchanged")


def _until(done: Expression, body: list[Statement], result: Expression) -> list[Statement]:
    loop = tree.Loop(
        Block([]), None, Block([*body, build.when(done, tree.Jump("break"))]), Block([])
    )
    return [loop, tree.Jump("return", result)]


def _compare_swap(address: Address, expected: Expression, value: Expression) -> list[Statement]:
    out: list[Statement] = []
    body: list[Statement] = []
    wanted = build.bitcast(expected, address.region.unit)
    seen = build.var("seen", wanted.type, None, out)
    found, exchanged = _attempt(address, wanted, value, body)
    body.append(tree.Assign(seen, found))
    done = build.binary("||", exchanged, build.binary("!=", seen, wanted))
    return out + _until(done, body, access.decode(address, seen))


def _update(address: Address, operation: str, value: Expression) -> list[Statement]:
    out: list[Statement] = []
    body: list[Statement] = []
    scalar = types.component(value.type)
    seen = build.var("seen", address.region.unit, access.read_unit(address), out)
    old, new = access.decode(address, seen), value
    if operation == "add":
        new = build.binary("+", old, value)
    elif operation in ("min", "max"):
        new = Native(scalar, operation, [old, value])
    if scalar is HALF:
        new = access.insert(seen, new, address.shift())
    found, exchanged = _attempt(address, seen, new, body)
    body.append(tree.Assign(seen, found))
    return out + _until(exchanged, body, old)
