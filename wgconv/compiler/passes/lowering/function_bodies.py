"""WGSL's parameters cannot be assigned to, and every path of a function must return its value.

int f(int n) {                  fn f(n_in: i32) -> i32 {
    while (true)                    var n = n_in;
        if (--n < 0) return n;      while true { ... }
}                                   return i32();
                                }
"""

from __future__ import annotations

from wgconv.compiler.ir import build, tree, walk
from wgconv.compiler.ir.module import Module, Space, Variable
from wgconv.compiler.ir.tree import Block, Statement
from wgconv.compiler.ir.types import VOID


def complete_functions(module: Module) -> None:
    for function in module.functions:
        statements: list[Statement] = []
        parameters = []
        for parameter in function.parameters:
            if parameter.written and parameter.space in (Space.PARAMETER, Space.LOCAL):
                parameter.space = Space.LOCAL
                given = Variable(f"{parameter.name}_in", parameter.type, Space.PARAMETER)
                statements.append(tree.Declare(parameter, build.name(given)))
                parameter = given
            parameters.append(parameter)
        statements += function.body.statements
        if function.result is not VOID and not _returns(function.body):
            statements.append(tree.Jump("return", tree.Construct(function.result, [])))
        function.parameters, function.body = parameters, Block(statements)


def _returns(node: Statement | None) -> bool:
    """Whether the last statement returns on every path, which is as far as naga looks."""
    match node:
        case Block():
            return any(_returns(last) for last in walk.code(node)[-1:])
        case tree.If():
            return _returns(node.otherwise) and all(_returns(body) for _, body in node.branches)
        case tree.Switch():
            return all(
                _returns(body) and not walk.has_jump(body, "break") for _, body in node.cases
            )
    return isinstance(node, tree.Jump) and node.keyword == "return"
