"""Functions that a pass adds to a module, each once."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from wgconv.compiler.ir import build, tree, types
from wgconv.compiler.ir.module import Function, Module, Space, Variable
from wgconv.compiler.ir.tree import Block, Expression, Statement
from wgconv.compiler.ir.types import Type

Body = Callable[..., Expression]
"""Makes a function's result from its parameters. A `tree.Sequence` may put statements first."""


class GeneratedFunctions:
    """Functions without effects, told apart by their names and types."""

    def __init__(self, module: Module, lower: Callable[[Block], Block] = lambda body: body) -> None:
        self._module = module
        self._lower = lower
        self._made: dict[tuple[object, ...], Function] = {}

    def call(
        self,
        name: str,
        result: Type,
        arguments: Mapping[str, Expression],
        body: Body,
        variant: object = None,
    ) -> Expression:
        """Call a function, with its arguments by the names of its parameters.

        `variant` is whatever else the body depends on.
        """
        key = (name, variant, result, *(argument.type for argument in arguments.values()))
        if key not in self._made:
            parameters = [Variable(n, x.type, Space.PARAMETER) for n, x in arguments.items()]
            value = body(*map(build.name, parameters))
            statements: list[Statement] = []
            if isinstance(value, tree.Sequence):
                statements, value = value.before.statements, value.result
            block = self._lower(Block([*statements, tree.Jump("return", value)]))
            self._made[key] = Function(name, result, parameters, block, has_effects=False)
            self._module.items.append(self._made[key])
        return tree.Call(result, self._made[key], list(arguments.values()))

    def has(self, function: Function) -> bool:
        return function in self._made.values()

    def by_component(
        self, name: str, result: Type, arguments: list[Expression], body: Body
    ) -> Expression:
        """Call a function that applies a body for scalars to each component of vectors."""

        def whole(*parameters: Expression) -> Expression:
            parts = [
                body(*(_component(each, i) for each in parameters))
                for i in range(types.size_of(result))
            ]
            return tree.Construct(result, parts)

        return self.call(name, result, dict(zip("abcde", arguments, strict=False)), whole)


def _component(value: Expression, index: int) -> Expression:
    return value if isinstance(value.type, types.Scalar) else build.swizzle(value, [index])
