"""WGSL cannot reach a matrix's elements, so they are copied into an array, and back.

    sum = coopMatMulAdd(a, b, sum);             sum = subgroupMatrixMultiplyAccumulate(a, b, sum);
    for (int i = 0; i < sum.length(); i++)      var sum_elements = elements_of(sum);
        if (sum[i] < 0.0) sum[i] = 0.0;         for (...) { if sum_elements[i] < 0.0 { ... } }
    coopMatStore(sum, ...);                     sum = make(sum_elements);
                                                subgroupMatrixStore(..., sum, ...);

Copying takes the whole subgroup, while an element may be used by only some invocations. So the
copies stand next to the uses of the whole matrix, where GLSL too needs everyone.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import POINTERS, Space, Variable
from wgconv.compiler.ir.tree import Block, Expression, Statement, TreeNode
from wgconv.compiler.ir.types import Array, Cooperative, Type
from wgconv.compiler.passes.lowering.cooperative.scratch import Scratch

Path: TypeAlias = tuple[str | int | None, ...]
"""The way from a variable to its matrices: members, indices, and None for every index."""


def spill_elements(body: Block, scratch: Scratch) -> Block:
    for variable in dict.fromkeys(walk.root(access) for access in _accesses(body)):
        if variable is not None:
            body = _Spiller(variable, scratch).block(body, outermost=True)
    # What is left are the elements of results, and those that decide on a use of the whole.
    return walk.rewrite(body, has.COOPERATIVE, lambda node: _read_in_place(node, scratch))


def _is_access(node: TreeNode) -> bool:
    return isinstance(node, tree.Index) and isinstance(node.base.type, Cooperative)


def _accesses(node: TreeNode) -> list[Any]:
    return list(filter(_is_access, walk.find(node, has.COOPERATIVE)))


def _read_in_place(node: Any, scratch: Scratch) -> Any:
    return build.index(scratch.elements_of(node.base), node.index) if _is_access(node) else node


def _steps(place: Expression) -> list[str | Expression]:
    if isinstance(place, tree.Index):
        return [*_steps(place.base), place.index]
    return [*_steps(place.base), place.name] if isinstance(place, tree.Member) else []


class _Spiller:
    def __init__(self, variable: Variable, scratch: Scratch) -> None:
        self._variable = variable
        self._scratch = scratch

    def block(self, block: Block, outermost: bool = False) -> Block:
        output: list[Statement] = []
        run: list[Statement] = []
        ends_here = outermost and self._variable.space is Space.PARAMETER
        for statement in block.statements:
            if not self._uses_whole(statement):
                run.append(statement)
                continue
            output += self._spilled(run)
            run = []
            if any(isinstance(child, Statement) for child in walk.children(statement)):
                output.append(self._inside(statement))
            else:
                output += self._spilled([statement])
            ends_here |= (
                isinstance(statement, tree.Declare) and statement.variable is self._variable
            )
        return Block(output + self._spilled(run, is_last_use=ends_here), block.spliced)

    def _inside(self, statement: Statement) -> Statement:
        if isinstance(statement, Block):
            return self.block(statement)
        return statement.map(lambda part: self.block(part) if isinstance(part, Block) else part)

    def _own_accesses(self, node: TreeNode) -> list[tree.Index]:
        return [access for access in _accesses(node) if walk.root(access) is self._variable]

    def _uses_whole(self, statement: Statement) -> bool:
        variable = self._variable
        nodes = walk.find(statement)
        uses = sum(
            isinstance(x, (tree.Name, tree.Declare)) and x.variable is variable for x in nodes
        )
        return uses > len(self._own_accesses(statement))

    def _spilled(self, run: list[Statement], is_last_use: bool = False) -> list[Statement]:
        """Statements that use copies of the elements, with the copying before and after."""
        body = Block(run)
        accesses = self._own_accesses(body)
        if not accesses:
            return run
        indices = [x for each in accesses for x in _steps(each.base) if not isinstance(x, str)]
        all_known = all(build.known(index) is not None for index in indices)

        def path_of(access: tree.Index) -> Path:
            return tuple(
                step if isinstance(step, str) else step.value if all_known else None
                for step in _steps(access.base)
            )

        before: list[Statement] = []
        after: list[Statement] = []
        copies: dict[Path, Expression] = {}
        targets = set(walk.written_places(body))
        written = {path_of(access) for access in accesses if access in targets}
        whole = build.name(self._variable)
        for path in dict.fromkeys(map(path_of, accesses)):
            name = f"{self._variable.name}_elements"
            copy = copies[path] = build.var(name, self._copy_type(whole, path), None, before)
            before.append(_for_each(whole, copy, path, self._spill))
            if path in written and not is_last_use:
                after.append(_for_each(whole, copy, path, self._refill))

        def rule(node: Any) -> Any:
            if not _is_access(node) or walk.root(node) is not self._variable:
                return node
            place = copies[path_of(node)]
            for step in [] if all_known else _steps(node.base):
                place = place if isinstance(step, str) else build.index(place, step)
            return build.index(place, node.index)

        body = walk.rewrite(body, has.COOPERATIVE, rule)
        exits = {"break", "continue"}
        if self._variable.space in POINTERS:
            exits.add("return")
        body = _before_jumps(body, exits, after)
        return [*before, *body.statements, *([] if walk.jumps_away(body) else after)]

    def _copy_type(self, place: Expression, path: Path) -> Type:
        if not path:
            assert isinstance(place.type, Cooperative)
            return self._scratch.elements_type(place.type)
        step = path[0]
        inner = build.member(place, step) if isinstance(step, str) else build.index(place, 0)
        type = self._copy_type(inner, path[1:])
        return Array(type, types.length_of(place.type)) if step is None else type

    def _spill(self, matrix: Expression, elements: Expression) -> Statement:
        return tree.Assign(elements, self._scratch.elements_of(matrix))

    def _refill(self, matrix: Expression, elements: Expression) -> Statement:
        assert isinstance(matrix.type, Cooperative)
        return tree.Assign(matrix, self._scratch.matrix_of(matrix.type, elements))


def _for_each(
    place: Expression,
    copy: Expression,
    path: Path,
    action: Callable[[Expression, Expression], Statement],
) -> Statement:
    """Do something with each matrix that a path leads to, and with its part of the copy."""
    if not path:
        return action(place, copy)
    step, rest = path[0], path[1:]
    if step is None:
        return build.repeat(
            types.length_of(place.type) or 0,
            lambda i: [_for_each(build.index(place, i), build.index(copy, i), rest, action)],
        )
    inner = build.member(place, step) if isinstance(step, str) else build.index(place, step)
    return _for_each(inner, copy, rest, action)


def _before_jumps(node: Any, keywords: set[str], statements: list[Statement]) -> Any:
    """Put statements in front of each jump that leaves a node."""
    if not statements or not node.traits & has.JUMP:
        return node
    if isinstance(node, tree.Jump):
        return build.splice([*statements, node]) if node.keyword in keywords else node
    if isinstance(node, tree.Loop):
        keywords = keywords - {"break", "continue"}
    elif isinstance(node, tree.Switch):
        keywords = keywords - {"break"}
    return node.map(lambda child: _before_jumps(child, keywords, statements))
