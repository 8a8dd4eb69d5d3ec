"""A WGSL expression cannot hold statements, so they move in front of the one that it is in.

An operand that comes before them is saved first, if they could change it. Calls with effects move
out too, unless they are the whole expression, and so does the inside of a very deep expression.

    x = n + next(n);        let earlier = n;
                            let next_result = next(&n);
                            x = earlier + next_result;
"""

from __future__ import annotations

from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import IN_FUNCTION, Module
from wgconv.compiler.ir.tree import Block, Expression, Statement

_MOVES = has.SEQUENCE | has.EFFECT | has.DEEP
_MAX_NESTED_ELSE = 8


def hoist_statements(module: Module) -> None:
    for function in module.functions:
        function.body = _block(function.body)


def _block(block: Block) -> Block:
    out: list[Statement] = []
    for statement in block.statements:
        _statement(statement, out)
    return Block(out, block.spliced)


def _statement(node: Statement, out: list[Statement]) -> None:
    match node:
        case _ if not node.traits & _MOVES:
            out.append(node)
        case tree.Assign():
            _assign(node, out)
        case Block():
            out.append(_block(node))
        case tree.If():
            _branches(node, out)
        case tree.Loop():
            _loop(node, out)
        case tree.Switch():
            selector = _value(node.selector, out)
            out.append(tree.Switch(selector, [(x, _block(body)) for x, body in node.cases]))
        case tree.Evaluate():
            result = _whole(node.expression, out)
            if result.traits & has.EFFECT:
                out.append(tree.Evaluate(result))
        case _:
            out.append(node.map(lambda value: _whole(value, out)))


def _assign(node: tree.Assign, out: list[Statement]) -> None:
    if not (node.target.traits | node.value.traits) & _MOVES:
        out.append(node)
        return
    target = _place(node.target, out, [node.value])
    # A compound assignment reads its target after its right side has run.
    value = _value(node.value, out) if node.operator else _whole(node.value, out)
    out.append(tree.Assign(target, value, node.operator, node.increment))


def _branches(node: tree.If, out: list[Statement]) -> None:
    """A later condition that needs statements starts a new `if` inside the `else`."""
    runs: list[tuple[list[Statement], list[tuple[Expression, Block]]]] = []
    for condition, body in node.branches:
        before: list[Statement] = []
        condition = _value(condition, before)
        if before or not runs:
            runs.append((before, []))
        runs[-1][1].append((condition, _block(body)))
    otherwise = node.otherwise and _block(node.otherwise)
    if len(runs) <= _MAX_NESTED_ELSE:
        for before, branches in reversed(runs):
            otherwise = Block([*before, tree.If(branches, otherwise)])
        out += otherwise.statements if otherwise else []
        return
    undecided = build.var("undecided", types.BOOL, tree.Literal(types.BOOL, True), out)
    decide = tree.Assign(undecided, tree.Literal(types.BOOL, False))
    for before, branches in runs:
        marked = [(condition, Block([decide, *body.statements])) for condition, body in branches]
        out.append(build.when(undecided, *before, tree.If(marked)))
    if otherwise is not None:
        out.append(tree.If([(undecided, otherwise)]))


def _loop(node: tree.Loop, out: list[Statement]) -> None:
    start = _block(node.start)
    first: list[Statement] = []
    condition = node.condition and _value(node.condition, first)
    if first and condition is not None:
        first.append(build.when(build.negate(condition), tree.Jump("break")))
        condition = None
    body = Block([*first, *_block(node.body).statements])
    step = _block(node.step).statements
    until = node.until and _value(node.until, step)
    out.append(tree.Loop(start, condition, body, Block(step), until, node.unroll))


def _value(node: Expression, out: list[Statement]) -> Expression:
    """An expression with no effects, whose effects have been added to `out`."""
    if not node.traits & _MOVES:
        return node
    node = _whole(node, out)
    if node.traits & has.EFFECT:
        called = node.function.name if isinstance(node, tree.Call) else "builtin"
        is_atomic = isinstance(node, tree.Builtin) and node.name.startswith("atomic")
        return build.let("previous" if is_atomic else f"{called}_result", node, out)
    if node.traits & has.DEEP:
        return build.let("partial", node, out)
    return node


def _whole(node: Expression, out: list[Statement]) -> Expression:
    """The same, except that the outermost call may keep its effects."""
    if not node.traits & _MOVES:
        return node
    if isinstance(node, tree.Sequence):
        out += _block(node.before).statements
        return _whole(node.result, out)
    if isinstance(node, (tree.Index, tree.Member, tree.Swizzle)):
        return _place(node, out, [])
    operands = [child for child in walk.children(node) if isinstance(child, Expression)]
    last = max((i for i, each in enumerate(operands) if each.traits & has.EFFECT), default=0)
    results: list[Expression] = []
    for number, operand in enumerate(operands):
        later = operands[number + 1 : last + 1]
        if isinstance(operand, tree.Reference):
            results.append(build.reference(_place(operand.place, out, later)))
        elif is_read_late(node, number):
            results.append(_place(operand, out, later))
        else:
            results.append(_protected(_value(operand, out), out, later))
    replacements = iter(results)
    return node.map(lambda _: next(replacements))


def is_read_late(call: Expression, number: int) -> bool:
    """glslang copies a variable into a parameter only when all the arguments are evaluated."""
    if not isinstance(call, tree.Call) or call.function.parameters[number].readonly:
        return False
    return any(call.variables[number : number + 1]) and bool(walk.root(call.arguments[number]))


def _place(node: Expression, out: list[Statement], later: list[Expression]) -> Expression:
    """A variable or a part of one. Its indices are evaluated now, but it is not read."""
    if isinstance(node, tree.Index):
        base = _place(node.base, out, [node.index, *later])
        index = _protected(_value(node.index, out), out, later)
        return tree.Index(node.type, base, index)
    if isinstance(node, (tree.Member, tree.Swizzle)):
        return node.map(lambda base: _place(base, out, later))
    return node if isinstance(node, tree.Name) else _protected(_value(node, out), out, later)


def _protected(value: Expression, out: list[Statement], later: list[Expression]) -> Expression:
    """A value, saved in a temporary if what is evaluated later could change it."""
    effects = [each for each in later if each.traits & has.EFFECT]
    if not effects or not value.traits & has.RUNTIME or build.is_fixed(value):
        return value
    read = {each for each in walk.named(value) if not build.is_fixed(build.name(each))}
    reads_memory = value.traits & (has.CALL | has.BUILTIN) or any(
        variable.space not in IN_FUNCTION for variable in read
    )
    written = {walk.root(place) for each in effects for place in walk.written_places(each)}
    writes_memory = any(each.traits & (has.CALL | has.BUILTIN) for each in effects) or any(
        variable and variable.space not in IN_FUNCTION for variable in written
    )
    if read & written or (reads_memory and writes_memory):
        return build.let("earlier", value, out)
    return value
