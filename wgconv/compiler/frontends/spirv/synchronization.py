"""Barriers, atomic instructions and subgroup operations."""

from __future__ import annotations

from collections.abc import Callable

from wgconv.compiler.frontends.semantics.context import Unsupported
from wgconv.compiler.frontends.spirv import enumerants, images
from wgconv.compiler.frontends.spirv.binary import Instruction
from wgconv.compiler.frontends.spirv.errors import InvalidInstruction, NotTranslated, require
from wgconv.compiler.frontends.spirv.memory import Accesses
from wgconv.compiler.frontends.spirv.typing_rules import (
    as_int32,
    as_kind,
    as_type,
    builtin,
    overloads,
)
from wgconv.compiler.ir import build, tree
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Space
from wgconv.compiler.ir.positions import NOWHERE
from wgconv.compiler.ir.tree import Block, Expression, Statement
from wgconv.compiler.ir.types import UINT, VOID, Scalar

_EFFECT = has.RUNTIME | has.GUARDED | has.EFFECT
_SHARED = (Space.STORAGE, Space.WORKGROUP)
_FENCES = {0x40: "memoryBarrierBuffer", 0x800: "memoryBarrierImage"}
"""By the bit of the memory semantics."""
_NEAR_FENCES = {
    enumerants.WORKGROUP_SCOPE: "groupMemoryBarrier",
    enumerants.SUBGROUP_SCOPE: "subgroupMemoryBarrier",
}

ATOMICS = {
    "AtomicLoad": "Load",
    "AtomicStore": "Store",
    "AtomicExchange": "Exchange",
    "AtomicCompareExchange": "CompSwap",
    **{f"Atomic{name}": "Add" for name in ("IAdd", "ISub", "IIncrement", "IDecrement", "FAddEXT")},
    **{f"Atomic{name}": "Min" for name in ("SMin", "UMin", "FMinEXT")},
    **{f"Atomic{name}": "Max" for name in ("SMax", "UMax", "FMaxEXT")},
    **{f"Atomic{name}": name for name in ("And", "Or", "Xor")},
}
"""How the name of the IR's function ends."""
_KINDS = {"S": "i", "U": "u"}

_REDUCTIONS = {
    **{f"{kind}{name}": name for kind in "IF" for name in ("Add", "Mul")},
    **{f"{kind}{name}": name for kind in "SUF" for name in ("Min", "Max")},
    **{f"{kind}{name}": name for kind in ("Bitwise", "Logical") for name in ("And", "Or", "Xor")},
}
_GROUP_OPERATIONS = ("", "Inclusive", "Exclusive", "Clustered")
_DIRECTIONS = ("Horizontal", "Vertical", "Diagonal")
OLDER_SUBGROUP_OPERATIONS = {
    "SubgroupBallotKHR": "Ballot",
    "SubgroupFirstInvocationKHR": "BroadcastFirst",
    "SubgroupReadInvocationKHR": "Shuffle",
    "SubgroupAllKHR": "All",
    "SubgroupAnyKHR": "Any",
    "SubgroupAllEqualKHR": "AllEqual",
}


def barrier(body: Accesses, instruction: Instruction) -> None:
    """OpControlBarrier and OpMemoryBarrier."""
    *execution, scope, semantics = map(body.declarations.literal, instruction.operands)
    names = [name for bit, name in _FENCES.items() if semantics & bit]
    if names and scope in _NEAR_FENCES:
        names = [_NEAR_FENCES[scope]]
    if execution == [enumerants.SUBGROUP_SCOPE]:
        names.append("subgroupBarrier")
    elif execution:
        require(execution == [enumerants.WORKGROUP_SCOPE], "it waits for a workgroup or a subgroup")
        names.append("barrier")
    body.context.note_effect()
    for name in names or ["memoryBarrierShared"]:
        body.anchor(_SHARED)
        body.emit(tree.Evaluate(tree.Builtin(VOID, name, [], _EFFECT, body.position(instruction))))


def atomic(body: Accesses, instruction: Instruction) -> None:
    """WGSL's atomic functions are all relaxed, so scopes and semantics are dropped."""
    op, pointer = instruction.op, body.pointer(instruction.operands[0])
    # OpAtomicCompareExchange has two semantics, and its new value before the expected one.
    ids = instruction.operands[:3:-1] if op == "AtomicCompareExchange" else instruction.operands[3:]
    if pointer.texel is None:
        place = body.place_of(pointer)
        require(pointer.memory in _SHARED, "it needs a buffer or a shared variable")
        body.note_write(pointer, place, instruction)
        scalar = place.type
    else:
        place, at = images.texel(body, pointer)
        scalar = images.image_in(place).scalar
    if not isinstance(scalar, Scalar) or pointer.is_lone_member:
        raise InvalidInstruction(f"it takes a scalar, not {scalar}")
    given = [as_type(body.take(id, lazily=True), scalar) for id in ids]
    if op in ("AtomicIIncrement", "AtomicIDecrement"):
        given = [build.number(scalar, 1 if op == "AtomicIIncrement" else -1)]
    elif op == "AtomicISub":
        given = [tree.Unary(scalar, "-", given[0])]

    def call(name: str, *arguments: Expression) -> Expression:
        if pointer.texel is not None:
            return images.call(body, f"imageAtomic{name}", [place, at, *arguments], instruction)
        if not any(key[0] is scalar for key in overloads(f"atomic{name}")):
            raise Unsupported(NOWHERE, f"Op{op} on {scalar}")
        type = VOID if name == "Store" else scalar
        return tree.Builtin(type, f"atomic{name}", [build.reference(place), *arguments], _EFFECT)

    kind = _KINDS.get(op[6]) if op.endswith(("Min", "Max")) else None
    if kind in (None, scalar.kind):
        result = call(ATOMICS[op], *given)
    else:
        result = _with_other_sign(call, ATOMICS[op].lower(), given[0], kind)
    body.anchor(_SHARED)
    if op == "AtomicStore":
        body.emit(tree.Evaluate(result))
    else:
        body.define(
            instruction.result, as_type(result, body.declarations.value_type(instruction.type))
        )


def _with_other_sign(
    call: Callable[..., Expression], name: str, value: Expression, kind: str
) -> Expression:
    """A signed minimum or maximum in unsigned memory, or the reverse, by compare and swap."""
    before: list[Statement] = []
    attempt: list[Statement] = []
    operand = build.let("operand", as_kind(value, kind), before)
    seen = build.var("seen", value.type, call("Load"), before)
    expected = build.let("expected", seen, attempt)
    wanted = as_type(builtin(name, as_kind(expected, kind), operand), value.type)
    attempt.append(tree.Assign(seen, call("CompSwap", expected, wanted)))
    attempt.append(build.when(build.binary("==", seen, expected), tree.Jump("break")))
    return build.sequence([*before, tree.Loop(Block([]), None, Block(attempt), Block([]))], seen)


def subgroup(body: Accesses, instruction: Instruction) -> None:
    op, ids = instruction.op, list(instruction.operands)
    name = OLDER_SUBGROUP_OPERATIONS.get(op) or op.removeprefix("GroupNonUniform")
    if op not in OLDER_SUBGROUP_OPERATIONS:
        scope = body.declarations.literal(ids.pop(0))
        require(scope == enumerants.SUBGROUP_SCOPE, "its scope must be a subgroup")
    kind = _KINDS.get(name[0]) if name.endswith(("Min", "Max")) else None
    if name in _REDUCTIONS or name == "BallotBitCount":
        operation = ids.pop(0)
        if operation >= len(_GROUP_OPERATIONS) - (name == "BallotBitCount"):
            raise NotTranslated(f"Op{op} with the group operation {operation}")
        prefix = _GROUP_OPERATIONS[operation]
        name = prefix + _REDUCTIONS[name] if name in _REDUCTIONS else f"Ballot{prefix}BitCount"
    elif name == "QuadSwap":
        direction = body.declarations.literal(ids.pop())
        require(direction in range(len(_DIRECTIONS)), "its direction must be 0, 1 or 2")
        name += _DIRECTIONS[direction]
    elif name == "RotateKHR":
        name = "ClusteredRotate" if len(ids) > 2 else "Rotate"
    arguments = [body.take(id) for id in ids]
    if kind is not None:
        arguments[0] = as_kind(arguments[0], kind)
    arguments[1:] = [as_int32(lane, UINT) for lane in arguments[1:]]
    result = builtin(f"subgroup{name}", *arguments, traits=has.RUNTIME | has.GUARDED)
    body.anchor()
    body.define(instruction.result, as_type(result, body.declarations.value_type(instruction.type)))
