"""WGSL lets a barrier stand only where it can prove that the whole workgroup arrives.

GLSL asks only that it does arrive, and drivers even let some invocations return first. So where
the proof would fail, every invocation goes on to every barrier, and flags keep those idle that
the source would have sent elsewhere:

if x >= n { return; }           var running = true;
tile[i] = data[x];              if x >= n { running = false; }
barrier();                      if running { tile[i] = data[x]; }
if modes[group] == 2 {          workgroupBarrier();
    tile[i] *= 2;               let taken = running && modes[group] == 2;
    barrier();                  if taken { tile[i] *= 2; }
}                               workgroupBarrier();

A loop with a barrier goes round for as long as a vote finds an invocation that is still in it.
What is idle makes more values vary, which may need more flags, so the rewrite is repeated until
it discovers nothing new.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from wgconv.compiler.ir import build, tree, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Function, Module, Space, Variable
from wgconv.compiler.ir.tree import Block, Expression, Literal, Statement
from wgconv.compiler.ir.types import BOOL, VOID, Type
from wgconv.compiler.passes.browser.exposed_barriers import expose_barriers
from wgconv.compiler.passes.browser.uniformity import Uniformity, is_harmless
from wgconv.compiler.passes.browser.vote import make_vote
from wgconv.compiler.passes.flags import all_of, exits, guarded, needed_from, to_flags
from wgconv.compiler.passes.lowering.function_bodies import complete_functions
from wgconv.compiler.passes.lowering.loops import lower_loops

Guard = tuple[Expression, ...]
"""The flags that are all true for an invocation that is not idle."""


def make_barriers_uniform(module: Module) -> None:
    facts = Uniformity(module)
    if not facts.waiting:
        return
    exposed = {
        function: function.body.map(lambda statement: expose_barriers(statement, facts))
        for function in reversed(facts.waiting)
    }
    votes, vote = make_vote()
    findings = _Findings(facts, vote)
    before = -1
    while before != findings.count():
        before = findings.count()
        maskers = {function: _Masker(function, findings) for function in exposed}
        bodies = {function: maskers[function].run(body) for function, body in exposed.items()}

    for function, masker in maskers.items():
        if masker.changed:
            function.body = bodies[function]
        if function in findings.called_idle:
            function.parameters = [*function.parameters, findings.called_idle[function]]
    if any(masker.votes for masker in maskers.values()):
        module.items += [votes, vote]
        module.used.add(votes)
    lower_loops(module)
    complete_functions(module)


@dataclass
class _Findings:
    """What one round of the rewrite leaves for the next."""

    facts: Uniformity
    vote: Function
    flagged: set[tuple[object, str]] = field(default_factory=set)
    """The loops, switches and functions whose jumps of a keyword must become flags."""
    called_idle: dict[Function, Variable] = field(default_factory=dict)
    """The functions that idle invocations call too, with the parameter that tells them apart."""

    def count(self) -> int:
        return self.facts.discoveries + len(self.flagged) + len(self.called_idle)


@dataclass(frozen=True)
class _Destination:
    """Where the jumps of one keyword go."""

    owner: object
    guard: Guard
    """Under this guard, a jump takes along exactly the invocations that it should."""
    flag: Expression | None


@dataclass(frozen=True)
class _GuardScope:
    guard: Guard
    targets: Mapping[str, _Destination]
    barrier_follows: bool = False
    occupied: Guard = ()
    """A guard that some invocation is known to pass."""

    def under(self, *flags: Expression | None) -> _GuardScope:
        new = [flag for flag in flags if flag and flag not in self.guard]
        return replace(self, guard=(*self.guard, *new))

    def cleared_by(self, statement: Statement) -> list[Expression]:
        return [flag for keyword in exits(statement) if (flag := self.targets[keyword].flag)]


class _Masker:
    def __init__(self, function: Function, findings: _Findings) -> None:
        self.changed = False
        self.votes = False
        self._function = function
        self._findings = findings
        self._facts = findings.facts
        self._result: Expression | None = None
        self._declared_under: dict[Variable, Guard] = {}

    def run(self, body: Block) -> Block:
        function = self._function
        statements: list[Statement] = []
        parameter = self._findings.called_idle.get(function)
        running = self._flag(function, "return", "running", statements)
        if function.result is not VOID and (running or parameter):
            self._result = self._variable("result", function.result, None, statements)
        guard = (build.name(parameter),) if parameter else ()
        statements += self._block(
            body, _GuardScope(guard, {"return": _Destination(function, (), running)})
        )
        if self._result:
            statements.append(tree.Jump("return", self._result))
        return Block(statements)

    def _block(
        self, block: Block, scope: _GuardScope, then: Sequence[Statement] = ()
    ) -> list[Statement]:
        """Rewrite a block, whose variables `then` may use. One `if` guards a run of statements."""
        statements = block.statements
        last_wait = max((i for i, s in enumerate(statements) if self._facts.waits(s)), default=-1)
        last_use = {v: i for i, s in enumerate([*statements, *then]) for v in walk.named(s)}
        output: list[Statement] = []
        run: list[Statement] = []

        def end_run(before: int) -> None:
            self.changed |= bool(scope.guard)
            output.extend(guarded(run, scope.guard, needed_from(before, run, last_use)))
            run.clear()

        for i, statement in enumerate(statements):
            if i > last_wait and not scope.barrier_follows:
                run += statements[i:]  # no barrier is left to reach, so even its jumps may stay
                break
            starts_run = all(isinstance(each, tree.Comment) for each in run)
            if self._facts.waits(statement) or exits(statement):
                end_run(i)
                inner = replace(scope, barrier_follows=scope.barrier_follows or i < last_wait)
                output += self._control(statement, inner)
                if cleared := scope.cleared_by(statement):
                    scope = replace(scope.under(*cleared), occupied=())
            elif self._all_may_run(statement, scope, eagerly=starts_run):
                end_run(i)
                output.append(statement)
                self._facts.learn(statement, divergent=False)
            else:
                run.append(statement)
                self._facts.learn(statement, divergent=bool(scope.guard))
            if isinstance(statement, tree.Declare):
                self._declared_under[statement.variable] = scope.guard
        end_run(len(statements))
        return output

    def _all_may_run(self, statement: Statement, scope: _GuardScope, eagerly: bool) -> bool:
        """Uniform variables stay uniform only if the idle invocations compute them too."""
        if isinstance(statement, tree.Declare):
            value = statement.value
            return value is None or (
                is_harmless(value) and (eagerly or self._is_plain(value, scope))
            )
        if not isinstance(statement, tree.Assign) or not self._is_plain(statement, scope):
            return False
        variable = walk.root(statement.target)
        if variable not in self._declared_under:
            return False
        # Nobody who is idle now will read it again.
        unread = (*self._declared_under[variable], scope.targets["return"].flag)
        return all(flag in unread for flag in scope.guard)

    def _is_plain(self, node: tree.TreeNode, scope: _GuardScope) -> bool:
        """Whether it is uniform, and all may evaluate it. A call might never end for the idle."""
        return not self._facts.varies(node) and not (scope.guard and node.traits & has.CALL)

    def _control(self, node: Statement, scope: _GuardScope) -> list[Statement]:
        """Rewrite a statement that has a barrier in it, or a jump past one."""
        if isinstance(node, Block):
            return [Block(self._block(node, scope))]
        if isinstance(node, tree.If) and all(self._is_plain(c, scope) for c, _ in node.branches):
            return [node.map(lambda x: Block(self._block(x, scope)) if isinstance(x, Block) else x)]
        if not self._facts.waits(node):
            return self._leaving(node, scope)
        match node:
            case tree.If():
                return self._branches(node, scope)
            case tree.Loop():
                return self._loop(node, scope)
            case tree.Switch():
                start: list[Statement] = []
                target = _Destination(
                    node, scope.guard, self._flag(node, "break", "in_switch", start)
                )
                inner = replace(scope, targets={**scope.targets, "break": target})
                body = Block(self._block(node.cases[0][1], inner))
                return [*start, tree.Switch(node.selector, [([None], body)])]
        self._facts.learn(node, divergent=False)
        return [node.map(lambda call: self._call(call, scope))]

    def _leaving(self, node: Statement, scope: _GuardScope) -> list[Statement]:
        """A statement without a barrier, that jumps."""
        targets = {keyword: scope.targets[keyword] for keyword in exits(node)}
        together = all(not t.flag and t.guard == scope.guard for t in targets.values())
        if together and (
            isinstance(node, tree.Jump) or (not scope.guard and self._is_plain(node, scope))
        ):
            return [node]
        self._findings.flagged.update((t.owner, keyword) for keyword, t in targets.items())
        self._facts.learn(node, divergent=True)
        flags = {keyword: target.flag for keyword, target in targets.items() if target.flag}
        return guarded([to_flags(node, flags, self._result)], scope.guard)

    def _branches(self, node: tree.If, scope: _GuardScope) -> list[Statement]:
        """Everyone passes through every branch in turn."""
        (condition, body), *rest = node.branches
        otherwise = Block([tree.If(rest, node.otherwise)]) if rest else node.otherwise
        self.changed = True
        output: list[Statement] = []
        taken = build.let("taken", all_of([*scope.guard, condition]), output)
        follows = scope.barrier_follows or self._facts.waits(otherwise)
        output += self._block(body, replace(scope, guard=(taken,), barrier_follows=follows))
        if otherwise:
            output += self._block(otherwise, scope.under(build.negate(taken)))
        return output

    def _loop(self, node: tree.Loop, scope: _GuardScope) -> list[Statement]:
        scope = replace(scope, barrier_follows=True)
        start = self._block(node.start, scope, [node])
        if not all(self._is_plain(test, scope) for test in (node.condition, node.until) if test):
            self._findings.flagged.add((node, "break"))
        looping = self._flag(node, "break", "looping", start)
        thinning = [*scope.cleared_by(node), *filter(None, [looping])]
        rounds = scope.under(*thinning)
        rounds = replace(rounds, occupied=rounds.guard)

        condition, until = node.condition, node.until
        head: list[Statement] = []
        tail: list[Statement] = []
        if looping and condition:
            head, condition = [tree.Assign(looping, all_of([*rounds.guard, condition]))], None
        if looping and until:
            tail, until = [tree.Assign(looping, all_of([*rounds.guard, build.negate(until)]))], None
        if thinning:
            head.append(build.when(build.negate(self._vote(rounds)), tree.Jump("break")))
        targets = {
            **scope.targets,
            "break": _Destination(node, rounds.guard, looping),
            "continue": _Destination(
                node, rounds.guard, self._flag(node, "continue", "in_round", head)
            ),
        }
        body = Block(head + self._block(node.body, replace(rounds, targets=targets)))
        step = Block(
            self._block(node.step, rounds, [tree.Evaluate(node.until)] if node.until else []) + tail
        )
        loop: Statement
        if start == node.start.statements:
            loop = tree.Loop(node.start, condition, body, step, until)
        else:
            loop = Block([*start, tree.Loop(Block([]), condition, body, step, until)])
        if not thinning and scope.guard != scope.occupied:
            # If all are idle, the source does not enter the loop, which might then never end.
            loop = build.when(self._vote(scope), loop)
        return [loop]

    def _call(self, call: Expression, scope: _GuardScope) -> Expression:
        if not isinstance(call, tree.Call):
            return call
        called_idle = self._findings.called_idle
        for parameter, argument in zip(call.function.parameters, call.arguments, strict=True):
            if self._facts.varies(argument):
                self._facts.mark(parameter)
        if scope.guard and call.function not in called_idle:
            called_idle[call.function] = Variable("awake", BOOL, Space.PARAMETER)
        if call.function not in called_idle:
            return call
        self.changed = True
        arguments = [*call.arguments, all_of(scope.guard)]
        return tree.Call(call.type, call.function, arguments, call.position)

    def _vote(self, scope: _GuardScope) -> Expression:
        self.votes = self.changed = True
        return tree.Call(BOOL, self._findings.vote, [all_of(scope.guard)])

    def _flag(
        self, owner: object, keyword: str, name: str, into: list[Statement]
    ) -> Expression | None:
        """Declare the flag that stands for a kind of jump, if one is needed."""
        if (owner, keyword) not in self._findings.flagged:
            return None
        return self._variable(name, BOOL, Literal(BOOL, True), into)

    def _variable(
        self, name: str, type: Type, value: Expression | None, into: list[Statement]
    ) -> Expression:
        self.changed = True
        return build.var(name, type, value, into)
