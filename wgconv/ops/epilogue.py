"""Epilogues: element-wise expressions that a kernel applies to its result before it stores it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from wgconv.ir import FLOAT, DType, GraphBuilder, Region, Shape, SingleResultOp, Value
from wgconv.ops.elementwise import Argument, Elementwise, Expression, call
from wgconv.ops.elementwise.expression import arguments, substitute
from wgconv.ops.shapes import broadcast_region

MAX_OPERANDS = 3
"""The buffers that are left of 8 in the kernel that binds the most."""

NO_EPILOGUE = Argument(0)

Item = TypeVar("Item")


@dataclass(frozen=True)
class EpilogueOp(SingleResultOp):
    """An operator on floats that ends in an expression.

    The expression's argument 0 is the operator's own result. Its others, the epilogue's operands,
    are the node's last inputs.
    """

    epilogue: Expression = field(default=NO_EPILOGUE, kw_only=True)

    own_inputs = 1
    """How many inputs come before the epilogue's operands."""

    def takes_operands(self, result: Shape, operands: Sequence[Shape]) -> bool:
        """Whether its kernels can read operands of these shapes, which broadcast to `result`."""
        return not operands

    def can_give(self, dtype: DType) -> bool:
        """Whether its kernels can store the result of an epilogue that has this type."""
        return dtype == FLOAT

    def dtype(self, *inputs: DType) -> DType:
        super().dtype(*inputs[: self.own_inputs])
        return Elementwise(self.epilogue).dtype(FLOAT, *self.operands(inputs))

    def converts_input(self, position: int) -> bool:
        return position >= self.own_inputs

    def operands(self, inputs: Sequence[Item]) -> Sequence[Item]:
        return inputs[self.own_inputs :]

    def operand_regions(self, shapes: Sequence[Shape], region: Region) -> list[Region]:
        return [broadcast_region(shape, region) for shape in self.operands(shapes)]

    def finish_sums(
        self, graph: GraphBuilder, first: Value, second: Value, inputs: Sequence[Value]
    ) -> Value:
        """The epilogue of the sum of two partial results."""
        operands = arguments(self.epilogue)[1:]
        moved = [Argument(operand.index + 1, operand.dtype) for operand in operands]
        expression = substitute(self.epilogue, [call("add", Argument(0), Argument(1)), *moved])
        return graph.add(Elementwise(expression), first, second, *self.operands(inputs))
