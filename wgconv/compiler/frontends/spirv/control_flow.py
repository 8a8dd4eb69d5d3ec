"""Reads a function's blocks in the order of its constructs, and rebuilds if, switch and the loops.

A phi becomes an assignment on each branch to its block. An `if` that does nothing else than give
one phi its value becomes a ?:, an && or an ||.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

from wgconv.compiler.frontends.spirv import structure
from wgconv.compiler.frontends.spirv.binary import Instruction
from wgconv.compiler.frontends.spirv.errors import InvalidInstruction, require
from wgconv.compiler.frontends.spirv.folding import PendingValue, Region
from wgconv.compiler.frontends.spirv.instructions import Body
from wgconv.compiler.frontends.spirv.memory import compound
from wgconv.compiler.frontends.spirv.sections import BasicBlock, Routine
from wgconv.compiler.frontends.spirv.structure import RETURN, Exit, Item, JumpTarget
from wgconv.compiler.frontends.spirv.typing_rules import as_type, scalar_in
from wgconv.compiler.ir import build, tree, types, values
from wgconv.compiler.ir.tree import Block, Expression, Literal
from wgconv.compiler.ir.types import BOOL, INT, UINT, Scalar, Type

MAX_CONSTRUCTS = 1023
"""Inside one another, which is SPIR-V's own limit."""
_UNROLLING = {1: True, 2: False}
"""By the low bits of the loop control."""

Later: TypeAlias = Callable[[], list[Item]]
"""A construct. It is put together at the end, when it is known which values need a `let`."""


def read_body(body: Body, routine: Routine, result: Type) -> Block:
    reader = _Reader(body, routine, result)
    reader.follow(next(iter(routine.blocks)))
    return structure.to_statements(structure.without_last_exits(_items(body.region), RETURN))


def _items(region: Region) -> list[Item]:
    items: list[Item] = []
    for item in region.items:
        if isinstance(item, (tree.Statement, Exit)):
            items.append(item)
        elif not isinstance(item, PendingValue):
            assert callable(item)
            items += item()
        elif item.variable is not None:
            items.append(compound(tree.Assign(build.name(item.variable), item.expression)))
        elif _is_statement(item):
            items.append(tree.Evaluate(item.expression))
    return items


def _is_statement(item: object) -> bool:
    if not isinstance(item, PendingValue):
        return True
    return item.variable is not None or (item.writes is not None and not item.folded)


class _Reader:
    def __init__(self, body: Body, routine: Routine, result: Type) -> None:
        self.body, self.blocks, self.result = body, routine.blocks, result
        self.sections = body.sections
        self.targets: dict[int, JumpTarget] = {}
        """The labels that leave a construct which is being read."""
        self.going_on: set[JumpTarget] = set()
        """Those of the targets that lead to a loop's next round."""
        self.visited: set[int] = set()
        self.depth = 0

    def follow(self, label: int | None) -> None:
        """Read blocks into the present region until a branch leaves it."""
        while label is not None:
            block = self.blocks[label]
            if label in self.visited or self.depth > MAX_CONSTRUCTS:
                cause = f"the control flow is not structured, or over {MAX_CONSTRUCTS} levels deep"
                raise self.sections.error(self.sections.definitions[label], cause)
            self.visited.add(label)
            self.depth += 1
            try:
                label = self._loop(block) if block.is_loop_header else self._block(block)
            except InvalidInstruction as problem:
                raise self.sections.error(block.terminator, str(problem)) from None
            self.depth -= 1

    def _block(self, block: BasicBlock) -> int | None:
        """Gives the label that follows in the same region, if any."""
        body, last = self.body, block.terminator
        for instruction in block.body:
            body.read_instruction(instruction)
        match last.op:
            case "Branch" | "BranchConditional" if len(block.successors) == 1:
                return self._edge(block, block.successors[0])
            case "BranchConditional":
                condition = body.capture(self._operand(last, BOOL))
                if block.merge is None or block.is_loop_header:
                    return self._early_exit(block, condition.expression)
                return self._selection(block, condition, block.merge.operands[0])
            case "Switch":
                require(block.merge and not block.is_loop_header, "it needs an OpSelectionMerge")
                return self._switch(block)
            case "Return":
                require(self.result is types.VOID, "the function must give a value")
                body.emit(Exit(RETURN))
            case "ReturnValue":
                require(self.result is not types.VOID, "the function gives no value")
                body.emit(Exit(RETURN, self._operand(last, self.result)))
            case "Kill" | "TerminateInvocation":
                raise InvalidInstruction("it is only for fragment shaders")
        return None

    def _operand(self, terminator: Instruction, type: Type | None) -> Expression:
        value = self.body.take_or_refuse(terminator.operands[0], terminator)
        if value is None:
            return tree.Construct(type or INT, [])
        return as_type(value, type or value.type)

    def _edge(self, block: BasicBlock, label: int) -> int | None:
        self._assign_phis(block, label)
        return self._arrive(label)

    def _arrive(self, label: int) -> int | None:
        target = self.targets.get(label)
        if target is None:
            return label
        target.is_reached = target is not RETURN
        self.body.emit(Exit(target))
        return None

    @contextmanager
    def _leaving_at(self, label: int, target: JumpTarget | None = None) -> Iterator[JumpTarget]:
        """A label that already leaves an outer construct goes on doing so."""
        target = target or JumpTarget(label)
        is_new = self.targets.setdefault(label, target) is target
        yield target
        if is_new:
            del self.targets[label]

    def _arm(self, block: BasicBlock, label: int) -> Region:
        with self.body.inside() as region:
            self.follow(self._edge(block, label))
        return region

    def _assign_phis(self, block: BasicBlock, label: int) -> None:
        """All at once: each reads the values from before any is assigned."""
        body = self.body
        copies: list[tuple[tree.Name, PendingValue]] = []
        for phi in sorted(self.blocks[label].phis, key=lambda x: x.result in body.flow.counters):
            id = body.flow.incoming[phi.result][block.label]
            target = body.phi_variable(phi)
            source = self.sections.definitions.get(id)
            if target is None or (source is not None and source.op == "Undef"):
                continue
            if (value := body.take_or_refuse(id, phi)) is not None:
                copies.append((target, body.place(as_type(value, target.type), "next")))
        for target, copy in copies:
            body.assign(target, body.use(copy, whole=True))

    def _early_exit(self, block: BasicBlock, condition: Expression) -> int | None:
        """A branch with no merge, of which one side leaves a construct."""
        first, second = block.successors
        if first not in self.targets and second not in self.targets:
            arms = [self._arm(block, label) for label in block.successors]
            self.body.emit(lambda: structure.branch(condition, *map(_items, arms)))
            return None
        if first not in self.targets or self.targets[first] in self.going_on:
            condition, first, second = build.negate(condition), second, first
        arm = self._arm(block, first)
        self.body.emit(lambda: structure.branch(condition, _items(arm), []))
        return self._edge(block, second)

    def _selection(self, block: BasicBlock, condition: PendingValue, merge: int) -> int | None:
        with self._leaving_at(merge) as end:
            then, otherwise = (self._arm(block, label) for label in block.successors)
        if not self._choose(condition, then, otherwise, end):
            self.body.emit(partial(_if, condition.expression, then, otherwise, end))
        if all(_ends_at(arm, end) for arm in (then, otherwise)):
            then.closed = otherwise.closed = True
        return merge if end.is_reached else None

    def _choose(
        self, condition: PendingValue, then: Region, otherwise: Region, end: JumpTarget
    ) -> bool:
        """Make an expression of an `if` whose sides each only assign the one phi that follows."""
        body, phis = self.body, self.blocks[end.label].phis
        if len(phis) != 1 or phis[0].result not in body.flow.choices:
            return False
        target, sides = body.values.get(phis[0].result), []
        for arm in (then, otherwise):
            match [item for item in arm.items if _is_statement(item)]:
                case [PendingValue() as side, Exit()] if isinstance(target, tree.Name):
                    if side.variable is target.variable and _ends_at(arm, end):
                        sides.append(side)
        if len(sides) < 2 or not isinstance(target, tree.Name):
            return False
        body.namer.give_back(target.variable.name)
        for part in (condition, *sides):
            body.gather(part)
        body.let_wait(phis[0].result, _choice(*(x.expression for x in (condition, *sides))))
        return True

    def _switch(self, block: BasicBlock) -> int | None:
        assert block.merge is not None
        body, last, merge = self.body, block.terminator, block.merge.operands[0]
        selected = body.capture(self._operand(last, None))
        selector = selected.expression
        labels = self._labels(last, selector)
        if len(labels) == 1 and _only_returns(self.blocks[merge]) and self.result is types.VOID:
            # spirv-opt puts such a switch around a function, so that it has only one return.
            body.region.items.append(selected)
            with self._leaving_at(merge, RETURN):
                self.follow(self._edge(block, next(iter(labels))))
            return None
        with self._leaving_at(merge) as end:
            inner = [label for label in labels if label not in self.targets]
            for label in inner:
                self._assign_phis(block, label)
            cases = []
            for label, following in self._in_order(labels, inner):
                with body.inside() as region, self._leaving_at(following) as next_case:
                    self.follow(label if label in inner else self._edge(block, label))
                cases.append((labels[label], region, next_case))
        body.emit(partial(_switch, selector, cases, end))
        return merge if end.is_reached else None

    def _labels(
        self, switch: Instruction, selector: Expression
    ) -> dict[int, list[Expression | None]]:
        """The case labels of each block."""
        require(isinstance(selector.type, Scalar), "its selector must be a scalar")
        scalar = scalar_in(selector.type, "iu")
        if scalar.bits > 32:
            raise self.sections.unsupported(switch, f"a switch on {scalar}")
        cases = [(values.fit(x, scalar), label) for x, label in self.sections.cases(switch)]
        require(len(dict(cases)) == len(cases), "two cases have one value")
        labels: dict[int, list[Expression | None]] = {}
        for number, label in cases:
            labels.setdefault(label, []).append(Literal(scalar, number))
        labels.setdefault(switch.operands[1], []).append(None)
        return labels

    def _in_order(self, labels: Iterable[int], inner: list[int]) -> Iterator[tuple[int, int]]:
        """Each case with the one that it falls into, or 0, and directly before that one."""
        starts = set(inner)
        falls = {label: self._falls_into(label, starts) for label in inner if len(inner) > 1}
        entered = set(falls.values())
        for label in (label for label in labels if label not in entered):
            while label:
                following = falls.get(label, 0)
                yield label, following
                starts.discard(label)
                label = following
        require(not starts, "its cases fall into one another in a circle")

    def _falls_into(self, start: int, cases: set[int]) -> int:
        pending, seen = [start], {start}
        while pending:
            self.body.program.spend(1)
            for label in self.blocks[pending.pop()].successors:
                if label in cases and label != start:
                    return label
                if label not in seen and label not in self.targets:
                    seen.add(label)
                    pending.append(label)
        return 0

    def _loop(self, header: BasicBlock) -> int | None:
        assert header.merge is not None
        body = self.body
        merge, continuing, control = header.merge.operands[:3]
        require(merge not in (header.label, continuing), "a loop cannot end where it goes on")
        body.namer.loop_depth += 1
        with self._leaving_at(merge) as end, self._leaving_at(continuing) as next_round:
            self.going_on.add(next_round)
            with body.inside(loop=header) as rounds:
                self.follow(self._block(header))
        step, back = Region(header), JumpTarget(header.label)
        if next_round.is_reached and continuing != header.label:
            self.going_on.add(back)
            with (
                self._leaving_at(merge, end),
                self._leaving_at(header.label, back),
                body.inside(loop=header) as step,
            ):
                self.follow(continuing)
        body.namer.loop_depth -= 1

        def put_together() -> list[Item]:
            steps = structure.ending_at(_items(step), back)
            return structure.loop(
                _items(rounds), steps, end, next_round, _UNROLLING.get(control & 3)
            )

        body.emit(put_together)
        return merge if end.is_reached else None


def _ends_at(region: Region, end: JumpTarget) -> bool:
    last = region.items[-1] if region.items else None
    return isinstance(last, Exit) and last.target is end


def _only_returns(block: BasicBlock) -> bool:
    return block.terminator.op == "Return" and not block.body and not block.phis


def _if(condition: Expression, then: Region, otherwise: Region, end: JumpTarget) -> list[Item]:
    arms = (structure.without_last_exits(_items(arm), end) for arm in (then, otherwise))
    return structure.ending_at(structure.branch(condition, *arms), end)


def _switch(
    selector: Expression,
    cases: list[tuple[list[Expression | None], Region, JumpTarget]],
    end: JumpTarget,
) -> list[Item]:
    bodies = [(x, structure.ending_at(_items(region), following)) for x, region, following in cases]
    if len(bodies) == 1:
        return structure.branch(selector, [], []) + structure.ending_at(bodies[0][1], end)
    if types.component(selector.type).is_narrow:
        scalar = INT if types.component(selector.type).kind == "i" else UINT
        selector = build.convert(selector, scalar)
        bodies = [([x and build.convert(x, scalar) for x in labels], b) for labels, b in bodies]
    return [structure.SwitchConstruct(selector, bodies, end)]


def _choice(condition: Expression, then: Expression, otherwise: Expression) -> Expression:
    if then.type is BOOL and isinstance(otherwise, Literal):
        if otherwise.constant:
            return tree.Binary(BOOL, "||", build.negate(condition), then)
        return tree.Binary(BOOL, "&&", condition, then)
    if then.type is BOOL and isinstance(then, Literal):
        return _choice(build.negate(condition), otherwise, then)
    return tree.Conditional(then.type, condition, then, otherwise)
