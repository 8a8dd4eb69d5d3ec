"""Brings each call that reaches a barrier out into a statement of its own, under `if`s and loops.

x = a + (ok && all_agree(y));       let operand = a;
                                    var decided = ok;
                                    if decided { let returned = all_agree(y); decided = returned; }
                                    x = operand + decided;
"""

from functools import reduce

from wgconv.compiler import build, tree, walk
from wgconv.compiler.glsl import types
from wgconv.compiler.passes.browser.uniformity import Uniformity, is_harmless
from wgconv.compiler.tree import Block, Expression, Statement


class Exposer:
    def __init__(self, facts: Uniformity) -> None:
        self._waits = facts.waits
        self._waiting = facts.waiting

    def block(self, block: Block) -> Block:
        statements: list[Statement] = []
        for statement in block.statements:
            exposed = (
                self._statement(statement, statements) if self._waits(statement) else statement
            )
            statements.append(exposed)
        return Block(statements)

    def _statement(self, node: Statement, into: list[Statement]) -> Statement:
        match node:
            case Block():
                return self.block(node)
            case tree.If():
                return self._if(node, into)
            case tree.Loop():
                return self._loop(node)
            case tree.Switch():
                return self._switch(node, into)
            case tree.Evaluate(expression=call):
                return tree.Evaluate(self._operands(call, into))
            case tree.Declare(value=tree.Call() as call) if call.function in self._waiting:
                return tree.Declare(node.variable, self._operands(call, into))
            case tree.Assign():
                target = self._place(node.target, into)
                return tree.Assign(target, self._value(node.value, into), node.operator)
        return node.map(lambda value: self._value(value, into))

    def _if(self, node: tree.If, into: list[Statement]) -> Statement:
        (first, body), *rest = node.branches
        branches = [(self._value(first, into), self.block(body))]
        for i, (condition, body) in enumerate(rest):
            if self._waits(condition):
                return tree.If(branches, self.block(Block([tree.If(rest[i:], node.otherwise)])))
            branches.append((condition, self.block(body)))
        return tree.If(branches, node.otherwise and self.block(node.otherwise))

    def _loop(self, node: tree.Loop) -> Statement:
        condition, body, step, until = node.condition, node.body, node.step, node.until
        if condition and self._waits(condition):
            leave = build.when(build.negate(condition), tree.Jump("break"))
            condition, body = None, Block([leave, *body.statements])
        steps = self.block(step).statements
        until = until and self._value(until, steps)
        return tree.Loop(self.block(node.start), condition, self.block(body), Block(steps), until)

    def _switch(self, node: tree.Switch, into: list[Statement]) -> Statement:
        """A chain of `if`s, inside a switch of one case that is there for `break` to leave."""
        selector = build.keep("selector", self._value(node.selector, into), into)
        branches, otherwise = [], None
        for labels, body in node.cases:
            tests = [build.binary("==", selector, label) for label in labels if label]
            if len(tests) < len(labels):
                otherwise = body
            else:
                branches.append((reduce(lambda a, b: build.binary("||", a, b), tests), body))
        chain = self.block(
            Block([tree.If(branches, otherwise)]) if branches else otherwise or Block([])
        )
        if not walk.has_jump(chain, "break"):
            return chain
        return tree.Switch(build.uint(0), [([None], chain)])

    def _value(self, node: Expression, into: list[Statement]) -> Expression:
        if not self._waits(node):
            return node
        if isinstance(node, tree.Binary) and node.operator in ("&&", "||"):
            decided = build.var("decided", types.BOOL, self._value(node.left, into), into)
            open_still = decided if node.operator == "&&" else build.negate(decided)
            into.append(self._if(build.when(open_still, tree.Assign(decided, node.right)), into))
            return decided
        if isinstance(node, tree.Index | tree.Member | tree.Swizzle):
            return self._place(node, into)
        node = self._operands(node, into)
        return build.let("returned", node, into) if self._waits(node) else node

    def _operands(self, node: Expression, into: list[Statement]) -> Expression:
        """Evaluate operands now, so that they keep their order and idle invocations skip them."""
        if all(is_harmless(x) for x in walk.children(node) if isinstance(x, Expression)):
            return node

        def settle(operand: Expression) -> Expression:
            if isinstance(operand, tree.Reference):
                return build.reference(self._place(operand.place, into))
            return build.keep("operand", self._value(operand, into), into)

        return node.map(settle)

    def _place(self, node: Expression, into: list[Statement]) -> Expression:
        if isinstance(node, tree.Index):
            base = self._place(node.base, into)
            index = build.keep("index", self._value(node.index, into), into)
            return tree.Index(node.type, base, index)
        if isinstance(node, tree.Member | tree.Swizzle):
            return node.map(lambda base: self._place(base, into))
        return self._value(node, into)
