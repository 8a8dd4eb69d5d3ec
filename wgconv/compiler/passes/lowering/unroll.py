"""WGSL has no [[unroll]], and wgpu guards every loop in a way that stops drivers from unrolling.

A loop can be unrolled if its counters are known in every round. Text that people read is unrolled
only where that keeps a local array in registers.

    [[unroll]] for (int i = 0; i < 2; i++)      sum[0] += a[at];
        sum[i] += a[at + i];                    sum[1] += a[at + 1];
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable

from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.build import known
from wgconv.compiler.ir.module import IN_FUNCTION, Module, Space, Variable
from wgconv.compiler.ir.tree import Block, Expression, Literal, Statement
from wgconv.compiler.ir.types import Scalar
from wgconv.compiler.passes.lowering.constants import Folder, breakable, short_circuit, unbraced

MAX_ROUNDS = 1024
MAX_CONTINUES = 12
MAX_NODES = 400_000
"""Once a shader's unrolled loops have this many expressions, the others stay loops."""
MAX_NODES_WITHOUT_LOCALS = 30_000
"""The most for one long loop that indexes no local array, and so has less to gain."""
MAX_UNASKED_ROUNDS = 32
MAX_UNASKED_NODES = 12_000
"""The most for one loop with no attribute, which only the runtime's variant unrolls."""

_LOCAL = (Space.LOCAL, Space.PRIVATE, Space.CONST)
_REGISTERS = (*IN_FUNCTION, Space.PRIVATE)
_NEAR = (*_LOCAL, Space.WORKGROUP)


def unroll_loops(module: Module) -> None:
    if not (module.options.unroll or module.options.fold_defaults):
        return
    # Without an engine's clamps in the way, a driver unrolls unmarked loops better by itself.
    for_speed = module.options.fold_defaults
    unroller = _Unroller(for_speed, unasked=for_speed and not module.must_check_bounds)
    for function in walk.callees_first(module.main):
        function.body = unroller.search(function.body)


class _Unroller(Folder):
    """Folds a copy of a loop's body for each round, with new variables and known counters."""

    def __init__(self, for_speed: bool, unasked: bool) -> None:
        super().__init__()
        self.for_speed = for_speed
        """Whether every marked loop is unrolled, however it reads."""
        self.unasked = unasked
        """Whether small loops with no attribute are too."""
        self.replacements: dict[Variable, Expression] = {}
        self.nodes = 0
        self.repeating = False

    def search(self, node: tree.TreeNode) -> Block:
        def visit(inner: tree.TreeNode) -> tree.TreeNode:
            if not inner.traits & (has.LOOP if self.unasked else has.UNROLL):
                return inner
            if isinstance(inner, tree.Loop) and (unrolled := self._unrolled(inner)):
                return unrolled
            return inner.map(visit)

        result = visit(node)
        assert isinstance(result, Block)
        return result

    def visit(self, node: tree.TreeNode) -> tree.TreeNode:
        if isinstance(node, tree.Comment) and self.repeating:
            return build.splice([])
        result: tree.TreeNode = super().visit(node)
        return result

    def expression(self, node: Expression) -> Expression:
        self.nodes += 1
        if isinstance(node, tree.Name):
            return self.replacements.get(node.variable, node)
        if isinstance(node, Literal):
            return node
        node = node.map(self.expression) if type(node) in _PLAIN else super().expression(node)
        if isinstance(node, tree.Binary) and node.operator in ("&&", "||") and node.value is None:
            return short_circuit(node)
        if known(node) is not None:
            return Literal(node.type, node.value)
        return _simplified(node) if isinstance(node, tree.Binary) else node

    def declare(self, node: tree.Declare) -> Statement:
        value = node.value and self.expression(node.value)
        variable = dataclasses.replace(node.variable)
        if value is not None and not variable.written:
            if known(value) is not None and isinstance(value.type, Scalar):
                self.replacements[node.variable] = value
                return build.splice([])
            build.adopt(variable, value)
        self.replacements[node.variable] = build.name(variable)
        return tree.Declare(variable, value)

    def loop(self, node: tree.Loop) -> Statement:
        return self._unrolled(node) or super().loop(node)

    def _unrolled(self, loop: tree.Loop) -> Statement | None:
        asked = bool(loop.unroll)
        if not asked and not (self.unasked and loop.unroll is None and _indexes(loop, _NEAR)):
            return None
        if not self.for_speed and not self._frees_local_array(loop):
            return None
        rounds = self._rounds(loop, MAX_ROUNDS if asked else MAX_UNASKED_ROUNDS)
        if rounds is None:
            return None
        jumps = [x.keyword for x in walk.find(loop.body, has.JUMP) if isinstance(x, tree.Jump)]
        nests_deeply = jumps.count("continue") > MAX_CONTINUES
        body = None if nests_deeply else _without_continue(loop.body.statements)
        if body is None:
            return None
        allowance = MAX_UNASKED_NODES
        if asked:
            gains = len(rounds) <= MAX_UNASKED_ROUNDS or _indexes(loop, _LOCAL)
            allowance = MAX_NODES if gains else MAX_NODES_WITHOUT_LOCALS
        limit = min(MAX_NODES, self.nodes + allowance)
        statements: list[Statement] = []
        repeating, start = self.repeating, self.nodes
        for counters in rounds:
            expected = (self.nodes - start) * len(rounds) // max(1, len(statements))
            if start + expected > limit:
                self.repeating = repeating
                self._forget(x.variable for x in walk.find(loop) if isinstance(x, tree.Declare))
                return None
            self.replacements.update(counters)
            copy = self.visit(body)
            assert isinstance(copy, Block)
            statements.append(unbraced(copy))
            self.repeating = True
            if walk.jumps_away(copy):
                break
        self.repeating = repeating
        self._forget(rounds[0] if rounds else {})
        return breakable(Block(statements))

    def _frees_local_array(self, loop: tree.Loop) -> bool:
        """Whether unrolling it, and the marked loops in it, makes an index into one constant."""
        following = _counters(loop)  # Those whose values follow from this loop's round.
        fixed = set(following)

        def is_fixed(node: Expression) -> bool:
            names = (self.replacements.get(x) or build.name(x) for x in walk.named(node) - fixed)
            return not node.traits & has.CALL and all(known(x) is not None for x in names)

        for node in walk.find(loop.body):
            if isinstance(node, tree.Loop) and node.unroll:
                fixed |= _counters(node)
                if any(walk.named(x) & following for x in (node.start, node.condition) if x):
                    following |= _counters(node)
            elif isinstance(node, tree.Declare) and node.value and not node.variable.written:
                if is_fixed(node.value):
                    fixed.add(node.variable)
                    following |= {node.variable} if walk.named(node.value) & following else set()
            elif isinstance(node, tree.Index) and (array := walk.root(node)):
                is_local = array.space in _REGISTERS and array.value is None
                if is_local and walk.named(node.index) & following and is_fixed(node.index):
                    return True
        return False

    def _forget(self, variables: Iterable[Variable]) -> None:
        for variable in variables:
            self.replacements.pop(variable, None)

    def _rounds(self, loop: tree.Loop, most: int) -> list[dict[Variable, Expression]] | None:
        """The counters' values in each round, if they are all known."""
        counters: dict[Variable, Expression] = {}
        for statement in loop.start.statements:
            if not isinstance(statement, tree.Declare) or statement.value is None:
                return None
            counters[statement.variable] = self._with(counters, statement.value)
        written = {walk.root(place) for place in walk.written_places(loop.body)}
        if loop.condition is None or not written.isdisjoint(counters):
            return None
        rounds: list[dict[Variable, Expression]] = []
        while len(rounds) <= most and all(known(value) is not None for value in counters.values()):
            more = known(self._with(counters, loop.condition))
            if not more:
                return None if more is None else rounds
            rounds.append(dict(counters))
            for step in loop.step.statements:
                if not (isinstance(step, tree.Assign) and isinstance(step.target, tree.Name)):
                    return None
                if step.target.variable not in counters:
                    return None
                value = build.operation(step) if step.operator else step.value
                counters[step.target.variable] = self._with(counters, value)
        return None

    def _with(self, counters: dict[Variable, Expression], node: Expression) -> Expression:
        self.replacements.update(counters)
        result = self.expression(node)
        self._forget(counters)
        return result


_PLAIN = frozenset((tree.Binary, tree.Index, tree.Swizzle, tree.Member, tree.Construct))


def _simplified(node: tree.Binary) -> Expression:
    """Drop the `+ 0` and `* 1` that a counter leaves in integer arithmetic."""
    if node.type is not types.INT and node.type is not types.UINT:
        return node
    left, right, operator = known(node.left), known(node.right), node.operator
    if right == (1 if operator in ("*", "/") else 0) and operator not in ("%", "&"):
        return node.left
    if (operator, left) in (("+", 0), ("*", 1)):
        return node.right
    if operator == "*" and 0 in (left, right) and not node.traits & has.EFFECT:
        return Literal(node.type, 0)
    return node


def _counters(loop: tree.Loop) -> set[Variable]:
    return {each.variable for each in loop.start.statements if isinstance(each, tree.Declare)}


def _indexes(loop: tree.Loop, spaces: tuple[Space, ...]) -> bool:
    """Whether a counter indexes an array in one of the spaces.

    A loop keeps a local array out of registers, and a shared one from being read in wide loads.
    """
    counters = _counters(loop)
    for node in walk.find(loop.body, has.GUARDED):
        if isinstance(node, tree.Index):
            variable = walk.root(node)
            if variable and variable.space in spaces and walk.named(node.index) & counters:
                return True
    return False


def _without_continue(statements: list[Statement]) -> Block | None:
    """The same round, with what follows each `continue` moved into the other branch."""
    for number, statement in enumerate(statements):
        if not walk.has_jump(statement, "continue"):
            continue
        before, after = statements[:number], statements[number + 1 :]
        if isinstance(statement, tree.Jump):
            return Block(before)
        if isinstance(statement, Block):
            return _without_continue([*before, *statement.statements, *after])
        if not isinstance(statement, tree.If):
            return None
        bodies = [*(body for _, body in statement.branches), statement.otherwise or Block([])]
        going_on = [body for body in bodies if not walk.jumps_away(body)]
        if len(going_on) > 1 and walk.code(Block(after)):
            return None
        moved = [_without_continue(b.statements + (after if b in going_on else [])) for b in bodies]
        *thens, otherwise = [body for body in moved if body is not None] or [Block([])]
        if None in moved:
            return None
        conditions = [condition for condition, _ in statement.branches]
        if len(thens) == 1 and not thens[0].statements:
            return Block([*before, tree.If([(build.negate(conditions[0]), otherwise)])])
        branches = list(zip(conditions, thens, strict=True))
        return Block([*before, tree.If(branches, otherwise if otherwise.statements else None)])
    return Block(statements)
