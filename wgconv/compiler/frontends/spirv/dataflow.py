"""How often each value of a function is used, and which values can share a variable.

A phi becomes a variable that each branch to its block assigns. An operand that is never needed at
the same time as the phi is computed into that variable in the first place, so no copy is left.

    sum = Phi 0.0 next          var sum = 0.0;
    next = FAdd sum x           ... sum += x;
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, product

from wgconv.compiler.frontends.spirv.binary import Instruction
from wgconv.compiler.frontends.spirv.sections import BasicBlock, Routine, Sections

TRUE, FALSE = -1, -2
"""Ids for the two booleans, which a module need not have."""

_MAX_STEPS = 1_000_000
"""Of the search for shared variables in one function. After that many, copies stay."""
_STEPS = (
    "IAdd",
    "ISub",
    "IMul",
    "SDiv",
    "UDiv",
    "ShiftLeftLogical",
    "ShiftRightLogical",
    "ShiftRightArithmetic",
)
_TESTS = frozenset(
    f"{sign}{order}Than{equal}"
    for sign in "SU"
    for order in ("Less", "Greater")
    for equal in ("", "Equal")
)
_END = 1 << 30
"""The place of a use at the very end of a block."""


@dataclass(slots=True)
class Dataflow:
    uses: Counter[int] = field(default_factory=Counter)
    incoming: dict[int, dict[int, int]] = field(default_factory=dict)
    """For each phi, its operand by the label of the predecessor."""
    groups: dict[int, list[int]] = field(default_factory=dict)
    """For each value that lives in a variable, all the values of that variable."""
    counters: set[int] = field(default_factory=set)
    """The phis that count the rounds of a loop."""
    choices: set[int] = field(default_factory=set)
    """The phis that may turn out to be the value of a ?:, an && or an ||."""
    indices: set[int] = field(default_factory=set)
    offsets: set[int] = field(default_factory=set)
    """The indices, and the terms of those that are sums."""


def analyze(sections: Sections, routine: Routine) -> Dataflow:
    flow = Dataflow()
    used: list[int] = []
    tests: dict[int, int] = {}  # Where each value is first compared.
    for block in routine.blocks.values():
        for phi in block.phis:
            flow.incoming[phi.result] = _incoming(sections, routine, block, phi)
            flow.groups[phi.result] = [phi.result]
            used += flow.incoming[phi.result].values()
        for instruction in (*block.body, block.terminator):
            ids = instruction.ids
            if instruction.op in ("VectorShuffle", "CompositeConstruct") and len(set(ids)) == 1:
                ids = ids[:1]
            elif instruction.op == "AccessChain":
                flow.indices.update(ids[1:])
            elif instruction.op == "CompositeInsert":
                flow.groups[instruction.result] = [instruction.result]
            elif instruction.op in _TESTS:
                for id in ids:
                    tests.setdefault(id, instruction.offset)
            used += ids
    for block in routine.blocks.values():
        if block.is_loop_header:
            flow.counters.update(_counter(sections, block, tests))
    for id in flow.indices:
        index = sections.definitions.get(id)
        flow.offsets.update([id, *index.operands] if index and index.op == "IAdd" else [id])
    flow.uses.update(used)
    if flow.groups:
        flow.choices.update(_choices(sections, routine))
        _Coalescer(sections, routine, flow).run()
    return flow


def _incoming(
    sections: Sections, routine: Routine, block: BasicBlock, phi: Instruction
) -> dict[int, int]:
    """An operand that its own branch has just tested becomes true or false."""
    incoming = dict(zip(phi.operands[1::2], phi.operands[::2], strict=True))
    if incoming.keys() != set(routine.predecessors[block.label]) or not incoming:
        raise sections.error(phi, "it must have a value for each block that branches to it")
    for label, id in incoming.items():
        before = routine.blocks[label]
        if before.terminator.op != "BranchConditional" or len(before.successors) == 1:
            continue
        condition = before.terminator.operands[0]
        holds = before.successors[0] == block.label
        test = sections.definitions.get(condition)
        if test is not None and test.op == "LogicalNot" and condition != id:
            condition, holds = test.operands[0], not holds
        if condition == id:
            incoming[label] = TRUE if holds else FALSE
    return incoming


def _counter(sections: Sections, header: BasicBlock, tests: dict[int, int]) -> list[int]:
    """Of the phis that each round steps, the one that is compared first."""
    found = [
        (tests.get(phi.result) or tests[step.result], phi.result)
        for phi in header.phis
        for id in phi.operands[::2]
        if (step := sections.definitions.get(id)) and step.op in _STEPS
        if step.operands[0] == phi.result and (phi.result in tests or step.result in tests)
    ]
    return [min(found)[1]] if found else []


def _choices(sections: Sections, routine: Routine) -> Iterator[int]:
    blocks = list(routine.blocks.values())
    numbers = {block.label: number for number, block in enumerate(blocks)}
    statements = list(accumulate(map(_needs_statements, blocks), initial=0))
    for number, header in enumerate(blocks):
        if header.merge and header.terminator.op == "BranchConditional":
            end = numbers[header.merge.operands[0]]
            phis = blocks[end].phis
            is_plain = statements[end] == statements[number + 1] and not header.is_loop_header
            has_two_sides = is_plain and len(phis) == 1 and len(phis[0].operands) == 4
            if has_two_sides and not _updates_a_variable(sections, phis[0], header.merge):
                yield phis[0].result


def _updates_a_variable(sections: Sections, phi: Instruction, start: Instruction) -> bool:
    """Whether one side leaves an earlier phi as it is, as in `if (inside) sum += x`."""
    type = sections.definitions.get(phi.type)
    sides = (sections.definitions.get(id) for id in phi.operands[::2])
    keeps = any(side and side.op == "Phi" and side.offset < start.offset for side in sides)
    return keeps and type is not None and type.op != "TypeBool"


def _needs_statements(block: BasicBlock) -> bool:
    if block.is_loop_header or len(block.phis) > 1:
        return True
    return any(not each.result or each.op == "CompositeInsert" for each in block.body)


@dataclass(slots=True)
class _Range:
    """Where a value is live. Places in a block count its instructions; phis are at -1."""

    label: int
    place: int
    last_uses: dict[int, int] = field(default_factory=dict)
    """By label."""
    entered: set[int] = field(default_factory=set)
    """The blocks at whose start it is live."""

    def covers(self, other: _Range) -> bool:
        """Whether this value is still needed when the other is computed."""
        if other.label == self.label and other.place <= self.place:
            return other.place == self.place
        exists = other.label == self.label or other.label in self.entered
        return exists and self.last_uses.get(other.label, -1) > other.place


class _Coalescer:
    def __init__(self, sections: Sections, routine: Routine, flow: Dataflow) -> None:
        self.sections, self.routine, self.flow = sections, routine, flow
        self.steps = 0

    def run(self) -> None:
        pairs = list(self._pairs())
        ranges = self._ranges({id for pair in pairs for id in pair}) if pairs else {}
        groups = self.flow.groups
        for first, second in pairs:
            if first not in ranges or second not in ranges:
                continue
            ours, theirs = groups[first], groups.get(second, [second])
            self.steps += len(ours) * len(theirs)
            if ours is theirs or self.steps > _MAX_STEPS:
                continue
            both = ((ranges[a], ranges[b]) for a, b in product(ours, theirs))
            if not any(a.covers(b) or b.covers(a) for a, b in both):
                ours += theirs
                groups.update(dict.fromkeys(theirs, ours))

    def _pairs(self) -> Iterator[tuple[int, int]]:
        """The values that it would save a copy to share a variable, those in loops first."""
        flow, definitions = self.flow, self.sections.definitions
        apart = flow.choices | set(self._phis_of_cases())
        wishes = []
        for id in flow.groups.keys() - apart:
            instruction = definitions[id]
            sources = flow.incoming[id].values() if id in flow.incoming else instruction.ids[1:]
            for source in sources:
                other = definitions.get(source)
                if other is None or other.type != instruction.type or other.op == "Undef":
                    continue
                if source in apart or source in self.sections.globals:
                    continue
                from_before = other.offset < instruction.offset
                if from_before and id in flow.counters and other.op != "Phi":
                    continue  # That copy is the start of a `for`.
                wishes.append((from_before, instruction.offset, id, source))
        for _, _, id, source in sorted(wishes):
            yield id, source

    def _phis_of_cases(self) -> Iterator[int]:
        """They are assigned before their switch, whichever case it takes."""
        blocks = self.routine.blocks
        for block in blocks.values():
            if block.terminator.op == "Switch" and block.merge:
                for label in set(block.successors) - {block.merge.operands[0]}:
                    yield from (phi.result for phi in blocks[label].phis)

    def _ranges(self, wanted: set[int]) -> dict[int, _Range]:
        ranges: dict[int, _Range] = {}
        uses: dict[int, dict[int, int]] = defaultdict(dict)
        for block in self.routine.blocks.values():
            for phi in block.phis:
                ranges[phi.result] = _Range(block.label, -1)
                for label, id in self.flow.incoming[phi.result].items():
                    uses[id][label] = _END
            for place, instruction in enumerate((*block.body, block.terminator)):
                if instruction.result in wanted:
                    ranges[instruction.result] = _Range(block.label, place)
                if not wanted.isdisjoint(instruction.operands):
                    for id in instruction.ids:
                        uses[id][block.label] = max(place, uses[id].get(block.label, 0))
        for id in wanted & ranges.keys():
            self._spread(ranges[id], uses[id])
        return ranges

    def _spread(self, live: _Range, uses: dict[int, int]) -> None:
        """Walk up from each use to the definition."""
        live.last_uses = uses
        pending = list(uses)
        while pending and self.steps <= _MAX_STEPS:
            label = pending.pop()
            self.steps += 1
            if label != live.label and label not in live.entered:
                live.entered.add(label)
                predecessors = self.routine.predecessors[label]
                uses.update(dict.fromkeys(predecessors, _END))
                pending += predecessors
