"""WGSL has fewer subgroup functions, and none on booleans. Helpers make up the rest.

subgroupQuadSwapHorizontal(x)       quadSwapX(x)
subgroupShuffle(flag, lane)         bool(subgroupShuffle(u32(flag), lane))
subgroupInclusiveMax(x)             subgroup_scan_max_float(x, <lanes up to this one>)
"""

from __future__ import annotations

import math
from functools import partial

from wgconv.compiler.ir import build, tree, types, values, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Module
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import BOOL, UINT, Scalar
from wgconv.compiler.passes.flags import all_of
from wgconv.compiler.passes.generated import GeneratedFunctions
from wgconv.compiler.wgsl import helpers

_RENAMED = {
    "Broadcast": "subgroupShuffle",  # WGSL's broadcast takes only a constant lane.
    "QuadSwapHorizontal": "quadSwapX",
    "QuadSwapVertical": "quadSwapY",
    "QuadSwapDiagonal": "quadSwapDiagonal",
}
_SAME = (
    *("All", "Any", "Ballot", "BroadcastFirst", "Shuffle", "ShuffleXor", "ShuffleUp"),
    *("ShuffleDown", "Add", "Mul", "Min", "Max", "And", "Or", "Xor"),
    *("InclusiveAdd", "InclusiveMul", "ExclusiveAdd", "ExclusiveMul"),
)
_OPERATORS = {"Add": "+", "Mul": "*", "And": "&", "Or": "|", "Xor": "^"}
_ARITHMETIC = ("Add", "Mul", "Min", "Max")
_UVEC4 = types.vector(UINT, 4)


def lower_subgroups(module: Module) -> None:
    functions = GeneratedFunctions(module)

    def rule(node: tree.TreeNode) -> tree.TreeNode:
        if isinstance(node, tree.Builtin) and node.name.startswith("subgroup"):
            return node if "Barrier" in node.name else _lower(module, functions, node)
        return node

    walk.rewrite_functions(module, has.BUILTIN, rule)


def _native(name: str, type: types.Type, *arguments: Expression) -> Expression:
    return tree.Native(type, name, list(arguments), has.RUNTIME | has.GUARDED)


def _lower(module: Module, functions: GeneratedFunctions, node: tree.Builtin) -> Expression:
    name, arguments = node.name.removeprefix("subgroup"), node.arguments
    lane = build.name(module.inputs["gl_SubgroupInvocationID"])
    size = build.name(module.inputs["gl_SubgroupSize"])
    if name == "Elect":
        index = build.name(module.inputs["gl_LocalInvocationIndex"])
        return build.binary("==", _native("subgroupBroadcastFirst", UINT, index), index)
    if name in ("All", "Any", "Ballot"):
        return _native(node.name, node.type, *arguments)
    if "Ballot" in name:
        return _ballot(name, arguments, lane, size)
    value, *rest = arguments
    scalar = types.component(value.type)
    value = build.convert(value, UINT) if scalar is BOOL else value
    type = value.type
    if name == "AllEqual":
        same = build.binary("==", value, _native("subgroupBroadcastFirst", type, value))
        same = same if same.type is BOOL else tree.Native(BOOL, "all", [same])
        return _native("subgroupAll", BOOL, same)
    on_pairs = types.is_int64(type) and not module.capabilities.int64
    if (name in _SAME or name in _RENAMED) and not (on_pairs and name.endswith(_ARITHMETIC)):
        # WGSL wants these operands uniform, and rejects a constant that no subgroup is as large as.
        if name in ("ShuffleXor", "ShuffleUp", "ShuffleDown") and rest[0].traits & has.RUNTIME:
            operator = {"ShuffleXor": "^", "ShuffleUp": "-", "ShuffleDown": "+"}[name]
            name, rest = "Shuffle", [build.binary(operator, lane, rest[0])]
        if rest and not rest[0].traits & has.RUNTIME and build.known(rest[0]) not in range(128):
            rest = [build.binary("&", rest[0], 127)]
        result = _native(_RENAMED.get(name, f"subgroup{name}"), type, value, *rest)
    elif name == "QuadBroadcast":
        source = build.binary("|", build.binary("&", lane, -4), rest[0])
        result = _native("subgroupShuffle", type, value, source)
    elif name.endswith("Rotate"):
        cluster = rest[1] if name == "ClusteredRotate" else size
        turned = build.binary("%", build.binary("+", lane, rest[0]), cluster)
        source = build.binary(
            "+", build.binary("-", lane, build.binary("%", lane, cluster)), turned
        )
        result = _native("subgroupShuffle", type, value, source)
    else:
        result = _scan(functions, name, value, scalar, rest, lane, size)
    return build.convert(result, scalar)


def _ballot(name: str, given: list[Expression], lane: Expression, size: Expression) -> Expression:
    if name in ("InverseBallot", "BallotBitExtract"):
        return helpers.call("ballot_bit", BOOL, [*given, lane][:2])
    ends = {"BallotInclusiveBitCount": build.binary("+", lane, 1), "BallotExclusiveBitCount": lane}
    mask = helpers.call("lane_mask", _UVEC4, [build.uint(0), ends.get(name, size)])
    helper = {"LSB": "ballot_first", "MSB": "ballot_last"}.get(name[-3:], "ballot_count")
    return helpers.call(helper, UINT, [build.binary("&", given[0], mask)])


def _scan(
    functions: GeneratedFunctions,
    name: str,
    value: Expression,
    scalar: Scalar,
    rest: list[Expression],
    lane: Expression,
    size: Expression,
) -> Expression:
    """Combine the values of a range of lanes."""
    kind, operation = (name[:9], name[9:]) if len(name) > 3 else ("Whole", name)
    first: Expression = build.uint(0)
    end = {"Exclusive": lane, "Whole": size}.get(kind, build.binary("+", lane, 1))
    if kind == "Clustered":
        first = build.binary("-", lane, build.binary("%", lane, rest[0]))
        end = build.binary("+", first, rest[0])
    identities = {"Mul": 1, "Min": math.inf, "Max": -math.inf, "And": -1}
    identity = build.number(value.type, values.fit(identities.get(operation, 0), scalar))
    arguments = {"value": value, "first": first, "end": end, "size": size}
    title = f"subgroup_scan_{operation.lower()}_{types.word(types.with_scalar(value.type, scalar))}"
    return functions.call(title, value.type, arguments, partial(_scan_body, operation, identity))


def _scan_body(
    operation: str,
    identity: Expression,
    value: Expression,
    first: Expression,
    end: Expression,
    size: Expression,
) -> Expression:
    before: list[tree.Statement] = []
    everyone = _native("subgroupBallot", _UVEC4, tree.Literal(BOOL, True))
    active = build.let("active_lanes", everyone, before)
    total = build.var("total", value.type, identity, before)

    def visit(lane: Expression) -> list[tree.Statement]:
        body: list[tree.Statement] = []
        other = build.let("other", _native("subgroupShuffle", value.type, value, lane), body)
        combined: Expression = tree.Builtin(value.type, operation.lower(), [total, other])
        if operation in _OPERATORS:
            combined = build.binary(_OPERATORS[operation], total, other)
        is_active = helpers.call("ballot_bit", BOOL, [active, lane])
        counts = all_of([build.binary(">=", lane, first), build.binary("<", lane, end), is_active])
        return [*body, build.when(counts, tree.Assign(total, combined))]

    return build.sequence([*before, build.repeat(size, visit)], total)
