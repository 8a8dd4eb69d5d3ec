"""Control flow whose jumps name their targets, and its way into the IR's break and continue.

SPIR-V can leave an `if` early, and a loop from inside a switch. An early exit becomes an `else`
where that copies no code, and otherwise a `break` from a switch that has one case. A jump that
crosses a switch or a loop sets a flag.

    if a {                      if a {
        if b { exit the if; }       if !b { f(); }
        f();                    }
    }
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from wgconv.compiler.ir import build, tree
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.tree import Block, Expression, Literal, Statement
from wgconv.compiler.ir.types import BOOL, INT

_MAX_NESTED_ELSE = 8
"""How many early exits in a row may each nest what follows them."""


@dataclass(slots=True, eq=False)
class JumpTarget:
    """Where a jump goes: to the end of some construct."""

    label: int
    is_reached: bool = False


RETURN = JumpTarget(0)


@dataclass(slots=True, eq=False)
class Exit:
    target: JumpTarget
    value: Expression | None = None
    """What a return gives."""


@dataclass(slots=True, eq=False)
class Selection:
    condition: Expression
    then: list[Item]
    otherwise: list[Item]
    exits: set[JumpTarget] = field(init=False)
    """The targets outside it that it jumps to."""

    def __post_init__(self) -> None:
        self.exits = exits_of(self.then) | exits_of(self.otherwise)


@dataclass(slots=True, eq=False)
class SwitchConstruct:
    selector: Expression
    cases: list[tuple[list[Expression | None], list[Item]]]
    end: JumpTarget
    exits: set[JumpTarget] = field(init=False)

    def __post_init__(self) -> None:
        self.exits = exits_of(item for _, body in self.cases for item in body) - {self.end}


@dataclass(slots=True, eq=False)
class LoopConstruct:
    condition: Expression | None
    body: list[Item]
    step: list[Item]
    until: Expression | None
    end: JumpTarget
    next_round: JumpTarget
    unroll: bool | None
    exits: set[JumpTarget] = field(init=False)

    def __post_init__(self) -> None:
        self.exits = exits_of(self.body) - {self.end, self.next_round}


Item: TypeAlias = Statement | Exit | Selection | SwitchConstruct | LoopConstruct


def exits_of(items: Iterable[Item]) -> set[JumpTarget]:
    found = set()
    for item in items:
        if isinstance(item, Exit):
            found.add(item.target)
        elif not isinstance(item, Statement):
            found |= item.exits
    return found


def _goes_on(items: list[Item]) -> bool:
    """Whether a path may reach the end."""
    last = items[-1] if items else None
    if isinstance(last, Selection):
        return _goes_on(last.then) or _goes_on(last.otherwise)
    return not isinstance(last, Exit)


def _is_jump(items: list[Item], target: JumpTarget) -> bool:
    return len(items) == 1 and isinstance(items[0], Exit) and items[0].target is target


def branch(condition: Expression, then: list[Item], otherwise: list[Item]) -> list[Item]:
    """An `if` as a person would write it: no empty `then`, and no `else` after a jump."""
    if not then and not otherwise:
        return [tree.Evaluate(condition)] if condition.traits & has.EFFECT else []
    only_jumps = len(otherwise) == 1 and not _goes_on(otherwise)
    if not then or (only_jumps and _goes_on(then)):
        condition, then, otherwise = build.negate(condition), otherwise, then
    if not _goes_on(then):
        return [Selection(condition, then, []), *otherwise]
    return [Selection(condition, then, otherwise)]


def without_last_exits(items: list[Item], target: JumpTarget) -> list[Item]:
    """Drop the jumps to a target that would be reached anyway, since it follows the items."""
    last = items[-1] if items else None
    if isinstance(last, Exit) and last.target is target and last.value is None:
        return without_last_exits(items[:-1], target)
    if isinstance(last, Selection) and target in last.exits:
        arms = (without_last_exits(arm, target) for arm in (last.then, last.otherwise))
        return items[:-1] + branch(last.condition, *arms)
    return items


def ending_at(items: list[Item], target: JumpTarget) -> list[Item]:
    """Items that a target follows, with no jump to it left."""
    items = without_last_exits(items, target)
    if target not in exits_of(items):
        return items
    nested = _nested(items, target, _MAX_NESTED_ELSE)
    return (
        [SwitchConstruct(Literal(INT, 0), [([None], items)], target)] if nested is None else nested
    )


def _nested(items: list[Item], target: JumpTarget, levels: int) -> list[Item] | None:
    """With what follows each jump moved into the branch that does not take it, if there is one."""
    for number, item in enumerate(items):
        if target not in exits_of([item]):
            continue
        before, after = items[:number], items[number + 1 :]
        if isinstance(item, Exit):
            return before
        if not isinstance(item, Selection) or not levels:
            return None
        if after and _goes_on(item.then) and _goes_on(item.otherwise):
            return None
        then, otherwise = (
            _nested(arm + after if _goes_on(arm) else arm, target, levels - bool(after))
            for arm in (item.then, item.otherwise)
        )
        if then is None or otherwise is None:
            return None
        return before + branch(item.condition, then, otherwise)
    return items


def loop(
    body: list[Item], step: list[Item], end: JumpTarget, next_round: JumpTarget, unroll: bool | None
) -> list[Item]:
    """`step` is SPIR-V's continue construct, whose end leads back to the start."""
    if next_round not in exits_of(body):
        return ending_at(body, end)
    body = without_last_exits(body, next_round)
    condition = until = None
    match body:
        case [Selection(then=then, otherwise=[]) as test, *rest] if _is_jump(then, end):
            condition, body = build.negate(test.condition), rest
    if next_round not in exits_of(body):
        body, step = body + step, []
    match step:
        case [*rest, Selection(then=then, otherwise=[]) as test] if _is_jump(then, end):
            if not exits_of(rest):
                until, step = test.condition, rest
    if exits_of(step):  # WGSL's `continuing` cannot be left.
        body, step = ending_at(body, next_round) + step, []
        next_round = JumpTarget(next_round.label)
    return [LoopConstruct(condition, body, step, until, end, next_round, unroll)]


@dataclass(frozen=True, slots=True)
class _Around:
    """What jumps mean at some place."""

    breaks_to: JumpTarget | None = None
    continues_to: JumpTarget | None = None
    flags: dict[JumpTarget, Expression] = field(default_factory=dict)
    """For the other targets, what tells the code after the break to go on there."""


def to_statements(items: list[Item]) -> Block:
    return _block(items, _Around())


def _block(items: list[Item], around: _Around) -> Block:
    out: list[Statement] = []
    for item in items:
        if isinstance(item, Statement):
            out.append(item)
        elif isinstance(item, Exit):
            out += _jump(item, around)
        elif isinstance(item, Selection):
            out.append(_if(item, around))
        else:
            _breakable(item, around, out)
    return Block(out)


def _jump(exit: Exit, around: _Around) -> list[Statement]:
    if exit.target is RETURN:
        return [tree.Jump("return", exit.value)]
    if exit.target is around.continues_to:
        return [tree.Jump("continue")]
    if exit.target is around.breaks_to:
        return [tree.Jump("break")]
    return [tree.Assign(around.flags[exit.target], Literal(BOOL, True)), tree.Jump("break")]


def _if(item: Selection, around: _Around) -> Statement:
    branches = [(item.condition, _block(item.then, around))]
    while len(item.otherwise) == 1 and isinstance(item.otherwise[0], Selection):
        item = item.otherwise[0]
        branches.append((item.condition, _block(item.then, around)))
    return tree.If(branches, _block(item.otherwise, around) if item.otherwise else None)


def _breakable(
    item: SwitchConstruct | LoopConstruct, around: _Around, out: list[Statement]
) -> None:
    continues_to = item.next_round if isinstance(item, LoopConstruct) else around.continues_to
    crossing = sorted(item.exits - {RETURN, continues_to}, key=lambda target: target.label)
    flags = {each: build.var("leaves", BOOL, Literal(BOOL, False), out) for each in crossing}
    inside = _Around(item.end, continues_to, flags)
    if isinstance(item, SwitchConstruct):
        cases = [(labels, _block(body, inside)) for labels, body in item.cases]
        out.append(tree.Switch(item.selector, cases))
    else:
        body, step = _block(item.body, inside), _block(item.step, inside)
        out.append(tree.Loop(Block([]), item.condition, body, step, item.until, item.unroll))
    for target, flag in flags.items():
        out.append(build.when(flag, *_jump(Exit(target), around)))
