"""Rewrites a function's finished tree into what a person would have written.

var i = 0;                              for (var i = 0; i < n; i++) {
while i < n {                               total += data[i];
    let sum = total + data[i];              counts[2 * i] += 1;
    let index = 2 * i;                  }
    counts[index] += 1;
    i++;
    total = sum;
}
"""

from __future__ import annotations

from collections.abc import Set

from wgconv.compiler.frontends.spirv.memory import compound
from wgconv.compiler.frontends.spirv.scopes import VariableFinder
from wgconv.compiler.ir import build, tree, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Space, Variable
from wgconv.compiler.ir.tree import Block, Statement, TreeNode


def tidy(body: Block, names: VariableFinder, source_names: Set[str]) -> Block:
    """Variables with one of the `source_names` stay, since they say something to the reader."""
    return _Tidier(names, source_names).block(body)


class _Tidier:
    def __init__(self, names: VariableFinder, source_names: Set[str]) -> None:
        self.names, self.source_names = names, source_names

    def _visit(self, node: TreeNode) -> TreeNode:
        if isinstance(node, Block):
            return self.block(node)
        if isinstance(node, tree.Loop):  # Its step stays, since `until` sees the step's variables.
            return node.map(lambda part: self.block(part) if part is node.body else part)
        return node.map(self._visit) if isinstance(node, (tree.If, tree.Switch)) else node

    def block(self, block: Block) -> Block:
        block = block.map(self._visit)
        if len(block.statements) < 2:
            return block
        if targets := self._copies(block.statements):
            block = _coalesce(block, targets)
        last_uses = self._last_uses(block.statements)
        out: list[Statement] = []
        for number, statement in enumerate(block.statements):
            if isinstance(statement, tree.Loop):
                statement = self._with_step(statement)
                ending = {x for x in self.names(statement) if last_uses[x] == number}
                statement = self._with_start(statement, out, ending)
            elif isinstance(statement, tree.Assign) and statement.operator and out:
                index = out[-1]
                if isinstance(index, tree.Declare) and last_uses[index.variable] == number:
                    statement = self._with_index(statement, index, out)
            out.append(statement)
        return block if out == block.statements else Block(out)

    def _last_uses(self, statements: list[Statement]) -> dict[Variable, int]:
        return {x: number for number, each in enumerate(statements) for x in self.names(each)}

    def _copies(self, statements: list[Statement]) -> dict[Variable, Variable]:
        """The variables that end in a copy to one that lay idle all their life, with that one."""
        targets: dict[Variable, Variable] = {}
        if not any(map(_copied, statements)):
            return targets
        last_uses = self._last_uses(statements)
        declared: dict[Variable, int] = {}
        seen: dict[Variable, int] = {}
        for number, statement in enumerate(statements):
            if isinstance(statement, tree.Declare):
                declared[statement.variable] = number
            elif copy := _copied(statement):
                target, source = copy
                is_made_up = source.name == target.name or source.name not in self.source_names
                is_idle = source in declared and seen.get(target, -1) <= declared[source]
                if is_made_up and is_idle and last_uses[source] == number:
                    targets[source] = target
            elif walk.has_jump(statement, "break") or walk.has_jump(statement, "continue"):
                declared.clear()  # The copy may be skipped, and then its target must not change.
            seen.update(dict.fromkeys(self.names(statement), number))
        return targets

    def _with_step(self, loop: tree.Loop) -> tree.Loop:
        """With the last statement of its body in the head, if that changes what the head tests."""
        if loop.condition is None or loop.until or loop.step.statements:
            return loop
        match loop.body.statements:
            case [*rest, tree.Assign(target=tree.Name(variable=counter)) as step]:
                own = {each.variable for each in rest if isinstance(each, tree.Declare)}
                fits = counter in self.names(loop.condition) and own.isdisjoint(self.names(step))
                if fits and not walk.has_jump(loop.body, "continue"):
                    parts = Block(rest), Block([step])
                    return tree.Loop(loop.start, loop.condition, *parts, None, loop.unroll)
        return loop

    def _with_start(
        self, loop: tree.Loop, before: list[Statement], ending: Set[Variable]
    ) -> tree.Loop:
        """Take a counter's first value out of `before`. `ending` is not used after the loop."""
        if loop.condition is None or loop.until:
            return loop
        stepped = {walk.root(x.target) for x in loop.step.statements if isinstance(x, tree.Assign)}
        for back, start in enumerate(reversed(before)):
            if stepped.isdisjoint(self.names(start)):
                continue
            match start:
                case tree.Declare(variable, tree.Expression() as value) if variable in stepped:
                    fits = variable in ending and (not back or value.value is not None)
                case tree.Assign(target=target):
                    fits = not back and walk.root(target) in stepped
                case _:
                    fits = False
            if fits:
                head = Block([before.pop(-1 - back)])
                return tree.Loop(head, loop.condition, loop.body, loop.step, None, loop.unroll)
            break
        return loop

    def _with_index(
        self, update: tree.Assign, index: tree.Declare, before: list[Statement]
    ) -> tree.Assign:
        """glslang uses the index of `a[i + 1] += x` twice, which gave it a `let`."""
        variable, value, target = index.variable, index.value, update.target
        if value is None or variable.written or not variable.name.startswith("index"):
            return update
        if not isinstance(target, tree.Index) or not isinstance(target.index, tree.Name):
            return update
        elsewhere = variable in self.names(target.base) or variable in self.names(update.value)
        if target.index.variable is not variable or elsewhere:
            return update
        if (value.traits | target.traits | update.value.traits) & has.EFFECT:
            return update
        before.pop()
        place = tree.Index(target.type, target.base, value)
        return tree.Assign(place, update.value, update.operator, update.increment)


def _copied(statement: TreeNode) -> tuple[Variable, Variable] | None:
    """The target and the source of a plain copy to a local variable."""
    match statement:
        case tree.Assign(tree.Name(variable=target), tree.Name(variable=source), ""):
            return (target, source) if target.space is Space.LOCAL else None
    return None


def _coalesce(block: Block, targets: dict[Variable, Variable]) -> Block:
    """Let each variable's target stand for it, and drop the copies that this leaves."""

    def final(variable: Variable) -> tree.Name:
        while variable in targets:
            variable = targets[variable]
        return build.name(variable)

    def rule(node: TreeNode) -> TreeNode:
        if isinstance(node, tree.Name) and node.variable in targets:
            return final(node.variable)
        if isinstance(node, tree.Declare) and node.variable in targets:
            node = tree.Assign(final(node.variable), node.value or final(node.variable))
        if (copy := _copied(node)) and copy[0] is copy[1]:
            return build.splice([])
        return compound(node) if isinstance(node, tree.Assign) and not node.operator else node

    return walk.rewrite(block, has.NODE, rule)
