"""Folds the values of a function back into expressions.

Each value waits at the place where SPIR-V computes it. Its user takes the expression itself if it
is the only user, or the expression is trivial, and nothing in between could change the outcome.
Otherwise the value becomes a `let` at its own place.

    %1 = Load a                 let a_value = a;
    %2 = Load b                 a = b;
    Store a %2                  b = a_value;
    Store b %1

Time counts the instructions in the order in which they are read, which is an order of execution.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeAlias

from wgconv.compiler.frontends.spirv.dataflow import Dataflow
from wgconv.compiler.frontends.spirv.errors import InvalidInstruction
from wgconv.compiler.frontends.spirv.globals import Globals
from wgconv.compiler.frontends.spirv.naming import Namer
from wgconv.compiler.frontends.spirv.typing_rules import is_trivial
from wgconv.compiler.ir import build, tree
from wgconv.compiler.ir.module import Space, Variable
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import Type

Memory: TypeAlias = Variable | Space
"""What can change: one variable of an invocation's own, or all the memory of a shared space."""

MAX_SIZE = 32
"""The operations in a value that is folded into another. More would be hard to read."""
_NOTHING: frozenset[Memory] = frozenset()
_SHARED = frozenset((Space.STORAGE, Space.WORKGROUP))


@dataclass(slots=True, eq=False)
class Region:
    """The straight-line contents of a branch, a case or a loop, as they are read."""

    loop: object
    """The innermost one around it."""
    items: list[object] = field(default_factory=list)
    """Values, statements of the IR, and the nodes of `structure`."""
    closed: bool = False
    """Whether what follows can be reached without passing through it."""


@dataclass(slots=True, eq=False)
class PendingValue:
    expression: Expression
    region: Region
    time: int
    size: int
    reads: Set[Memory]
    writes: Set[Memory] | None
    """None if it may move. Empty if it writes nothing, but depends on where it runs."""
    uses: int = 1
    wish: str = ""
    variable: Variable | None = None
    """What it is assigned to at its own place, once something needs that."""
    is_named: bool = False
    folded: bool = False


class ValueFolder:
    def __init__(self, declarations: Globals, flow: Dataflow) -> None:
        self.declarations, self.flow = declarations, flow
        self.namer = Namer(declarations.sections)
        self.region = Region(None)
        self.values: dict[int, PendingValue | tree.Name] = {}
        """By id. A name is that of the variable that a phi or its operand lives in."""
        self.locals: Counter[Variable] = Counter()
        """With how often each is written."""
        self.last_read: dict[Memory, int] = {}
        self.last_write: dict[Memory, int] = {}
        self.is_anchored = False
        """Whether anything in the function has an effect, or depends on where it runs."""
        self._time = self._last_statement = 0
        self._local_names: set[str] = set()
        self._shared_variables: dict[int, tree.Name] = {}
        # What the expression that is being put together has gathered.
        self._reads: set[Memory] = set()
        self._writes: Set[Memory] | None = None
        self._size = 0

    @contextmanager
    def inside(self, loop: object = None) -> Iterator[Region]:
        outer = self.region
        self.region = Region(loop or outer.loop)
        yield self.region
        self.region = outer

    def take(self, id: int, lazily: bool = False, whole: bool = False) -> Expression:
        """An operand. `lazily` if it might be skipped, `whole` if it is all of a statement."""
        value = self.values.get(id)
        if value is None:
            return self.declarations.constant(id)
        if isinstance(value, PendingValue):
            return self.use(value, lazily, whole)
        self.read(value.variable)
        return value

    def use(self, value: PendingValue, lazily: bool = False, whole: bool = False) -> Expression:
        if value.region.closed:
            raise InvalidInstruction("it uses a value that is not computed on every path to it")
        if value.variable is None:
            if self._can_move(value, lazily) and (whole or value.size <= MAX_SIZE):
                value.folded = True
                self.gather(value)
                return value.expression
            wish = value.wish or self.namer.for_value(value.expression)
            value.variable = self.local(self.namer.unique(wish), value.expression.type)
            self.locals[value.variable] = 1
        return build.name(value.variable)

    def _can_move(self, value: PendingValue, lazily: bool) -> bool:
        time = value.time
        if value.is_named:
            return False
        if value.writes is not None:
            if lazily or value.uses != 1 or value.folded or value.region is not self.region:
                return False
            was_read = any(self.last_read.get(each, 0) > time for each in value.writes)
            return self._last_statement <= time and not was_read
        if any(self.last_write.get(each, 0) > time for each in value.reads):
            return False
        in_same_loop = value.region.loop is self.region.loop
        if in_same_loop and value.uses == 1:
            return True
        may_repeat = value.reads.isdisjoint(_SHARED) and (in_same_loop or not value.reads)
        return may_repeat and is_trivial(value.expression)

    def gather(self, value: PendingValue) -> None:
        """Make a value a part of the expression that is being put together."""
        self._reads |= value.reads
        self._size += value.size
        if value.writes is not None:
            self._writes = value.writes | (self._writes or _NOTHING)

    def read(self, memory: Memory) -> None:
        self._reads.add(memory)
        self.last_read[memory] = self._time + 1

    def anchor(self, writes: Iterable[Memory] = ()) -> None:
        """Say that the expression that is being put together has an effect, or must stay."""
        self._writes = frozenset(writes) | (self._writes or _NOTHING)
        self.is_anchored = True

    def capture(self, expression: Expression) -> PendingValue:
        """Finish the expression that is being put together, without giving it a place."""
        self._time += 1
        reads, writes, size = self._reads, self._writes, self._size + 1
        self._reads, self._writes, self._size = set(), None, 0
        if writes is not None:
            self._last_statement = self._time
            for memory in writes:
                self.last_write[memory] = self._time
        return PendingValue(expression, self.region, self._time, size, reads, writes)

    def place(self, expression: Expression, wish: str = "") -> PendingValue:
        """Let an expression wait here."""
        value = self.capture(expression)
        value.wish = wish
        self.region.items.append(value)
        return value

    def define(self, id: int, expression: Expression) -> None:
        if id in self.flow.groups:
            self.assign(self.variable_of(id, expression.type), expression)
        else:
            self.let_wait(id, expression)

    def let_wait(self, id: int, expression: Expression) -> None:
        name = self.declarations.sections.names.get(id)
        is_index = id in self.flow.indices and isinstance(expression, tree.Binary)
        value = self.place(expression, name or ("index" if is_index else ""))
        self.values[id] = value
        value.uses = self.flow.uses[id]
        # The source had a variable for it, unless it is on its way into one of that name.
        value.is_named = bool(name) and (value.uses > 1 or name not in self._local_names)

    def variable_of(self, id: int, type: Type) -> tree.Name:
        """The variable that a value lives in, with the others of its group."""
        group = self.flow.groups[id]
        if group[0] not in self._shared_variables:
            name = self.namer.for_group(group, type, self.flow)
            self._shared_variables[group[0]] = build.name(self.local(name, type))
        self.values[id] = self._shared_variables[group[0]]
        return self._shared_variables[group[0]]

    def local(self, name: str, type: Type) -> Variable:
        variable = Variable(name, type, written=True)
        self.locals[variable] = 0
        self._local_names.add(name)
        return variable

    def assign(self, target: tree.Name, expression: Expression) -> None:
        if isinstance(expression, tree.Name) and expression.variable is target.variable:
            self.capture(expression)
            return
        self.place(expression).variable = target.variable
        self.wrote(target.variable)

    def emit(self, item: object, written: Memory | None = None) -> None:
        """Add a statement, which ends the expression that was being put together."""
        self.capture(build.NOTHING)
        self.region.items.append(item)
        self._last_statement = self._time
        if written is not None:
            self.wrote(written)

    def wrote(self, memory: Memory) -> None:
        self._last_statement = self.last_write[memory] = self._time
        if isinstance(memory, Variable) and memory in self.locals:
            self.locals[memory] += 1
