"""Cooperative matrices become WGSL's subgroup matrices, which have fewer operations.

    sum = coopMatMulAdd(a, b, sum);     sum = subgroupMatrixMultiplyAccumulate(a, b, sum);
    sum = sum * scale;                  sum = subgroupMatrixScalarMultiply(sum, scale);
    sum += bias;                        sum = add_result_f32_16x16(sum, bias);

What works on single elements goes through shared memory: see `scratch` and `elements`. Loads and
stores depend on how their arrays are laid out, and so are left to `buffers.matrices`.
"""

from __future__ import annotations

from collections.abc import Callable

from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Module, Space
from wgconv.compiler.ir.positions import error
from wgconv.compiler.ir.tree import Expression, Statement
from wgconv.compiler.ir.types import Cooperative, Scalar
from wgconv.compiler.passes.generated import GeneratedFunctions
from wgconv.compiler.passes.lowering.cooperative.elements import spill_elements
from wgconv.compiler.passes.lowering.cooperative.private_matrices import move_into_main
from wgconv.compiler.passes.lowering.cooperative.scratch import MATRIX_CALL, Scratch

_VERBS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}


def lower_cooperative_matrices(module: Module) -> None:
    if not module.capabilities.subgroup_matrices:
        return
    for variable in module.variables:
        if any(isinstance(leaf, Cooperative) for leaf in types.leaves(variable.type)):
            if variable.space is not Space.PRIVATE:
                cause = "a cooperative matrix cannot be in a block, or shared"
                raise error(variable.position, cause)
            move_into_main(module, variable)
    operations = _Operations(module)
    for function in module.functions:
        if function.body.traits & has.COOPERATIVE:
            body = spill_elements(function.body, operations.scratch)
            function.body = walk.rewrite(body, has.COOPERATIVE, operations.rule)


class _Operations:
    def __init__(self, module: Module) -> None:
        self.scratch = Scratch(module)
        self._functions = GeneratedFunctions(module)

    def rule(self, node: tree.TreeNode) -> tree.TreeNode:
        match node:
            case tree.Assign(target=Expression(type=Cooperative())) if node.operator:
                return tree.Assign(node.target, self._binary(build.operation(node)))
            case tree.Binary(type=Cooperative()):
                return self._binary(node)
            case tree.Builtin(name="coopMatMulAdd"):
                name = "subgroupMatrixMultiplyAccumulate"
                return tree.Native(node.type, name, node.arguments, MATRIX_CALL)
            case tree.Construct(Cooperative() as type, [Expression(type=Cooperative()) as value]):
                return self._by_element(
                    "convert_to", type, [value], lambda x: build.convert(x, type.scalar)
                )
        return node

    def _binary(self, node: tree.Binary) -> Expression:
        operands = [node.left, node.right]
        assert isinstance(node.type, Cooperative)
        if node.left.type != node.right.type:
            operands.sort(key=lambda operand: isinstance(operand.type, Scalar))
            return tree.Native(node.type, "subgroupMatrixScalarMultiply", operands, MATRIX_CALL)
        operator = node.operator
        return self._by_element(
            _VERBS[operator], node.type, operands, lambda a, b: build.binary(operator, a, b)
        )

    def _by_element(
        self,
        verb: str,
        type: Cooperative,
        matrices: list[Expression],
        operation: Callable[..., Expression],
    ) -> Expression:
        scratch = self.scratch

        def body(*parameters: Expression) -> Expression:
            before: list[Statement] = []
            given = [
                build.let(f"{name}_elements", scratch.elements_of(matrix), before)
                for name, matrix in zip("ab", parameters, strict=False)
            ]
            result = build.var("result", scratch.elements_type(type), None, before)

            def compute(i: Expression) -> list[Statement]:
                value = operation(*(build.index(each, i) for each in given))
                return [tree.Assign(build.index(result, i), value)]

            before.append(scratch.each_of_share(type.rows * type.columns, compute))
            return build.sequence(before, scratch.matrix_of(type, result))

        arguments = dict(zip("ab", matrices, strict=False))
        return self._functions.call(f"{verb}_{types.word(type)}", type, arguments, body)
