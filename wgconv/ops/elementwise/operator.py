"""The element-wise operator, and its launch of shaders_glsl/elementwise.comp."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np

from wgconv.ir import (
    Array,
    DType,
    Emitter,
    Operand,
    Region,
    Shape,
    TileRule,
    UnsupportedError,
    Value,
)
from wgconv.ir.precision import LARGEST_HALF, largest_finite
from wgconv.ops.elementwise.codegen import Load, generate
from wgconv.ops.elementwise.expression import (
    Application,
    Argument,
    Expression,
    Immediate,
    arguments,
    call,
    evaluate,
    subexpressions,
)
from wgconv.ops.iterator import StridedIterator, View, type_defines
from wgconv.ops.shapes import broadcast, broadcast_region
from wgconv.ops.strided import StridedOp

MAX_INPUTS = 6
"""With the result and the word for failures, these are the 8 buffers that any device can bind."""

_SHORT = 1 << 16
"""With fewer elements, a dispatch takes as long whether or not it reads whole vectors."""


@dataclass(frozen=True)
class Elementwise(StridedOp):
    """An expression whose argument i is input i. The inputs broadcast as they do in NumPy."""

    expression: Expression

    any_precision = True
    converts_result = True
    writes_views = True

    @staticmethod
    @cache
    def of(function: str, *dtypes: DType) -> Elementwise:
        """One function of inputs with these types."""
        return Elementwise(call(function, *map(Argument, range(len(dtypes)), dtypes)))

    @cached_property
    def function(self) -> str | None:
        """The function's name, if the operator applies just one to its inputs in their order."""
        if not isinstance(self.expression, Application):
            return None
        pairs = enumerate(self.expression.operands)
        plain = all(isinstance(each, Argument) and each.index == i for i, each in pairs)
        return self.expression.function if plain else None

    def shape(self, *inputs: Shape) -> Shape:
        return broadcast(*inputs)

    def dtype(self, *inputs: DType) -> DType:
        if inputs != _input_types(self.expression):
            given = ", ".join(map(str, inputs))
            raise UnsupportedError(f"{self.expression} does not take {given}")
        return self.expression.dtype

    def compute(self, *inputs: Array) -> Array:
        shape = self.shape(*(array.shape for array in inputs))
        return np.broadcast_to(evaluate(self.expression, inputs), shape)

    def converts_input(self, position: int) -> bool:
        return True

    def reads_views(self, position: int) -> bool:
        return True

    def exceeds_half(self, inputs: Sequence[Value]) -> bool:
        root = self.expression
        if isinstance(root, Application) and root.function in ("square", "pow"):
            return True
        return any(largest_finite(term) > LARGEST_HALF for term in self._constant_terms(inputs))

    def _constant_terms(self, inputs: Sequence[Value]) -> Iterator[Array]:
        """Those that it selects, adds or multiplies by, and not bounds, which may be any size."""
        for part in subexpressions(self.expression):
            if isinstance(part, Application) and part.function in ("where", "add", "sub", "mul"):
                for term in part.operands:
                    if isinstance(term, Immediate):
                        yield term.array
                    elif isinstance(term, Argument) and (constant := inputs[term.index].constant):
                        yield constant.array()

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        views = [View.of(operand, output.shape) for operand in (output, *inputs)]
        iterator = StridedIterator.over(output.shape, views)
        # Token ids and masks come in every length, which should not each choose another kernel.
        short = iterator.elements < _SHORT and any(_is_id_or_mask(view.dtype) for view in views)
        loads = (
            Load(view.dtype, iterator.wide(role, view) and (view.padded or not short))
            for role, view in enumerate(views)
        )
        result, *operands = loads
        code = generate(self.expression, tuple(operands))
        checks = [emitter.check(failure) for failure in code.failures]
        emitter.launch(
            "elementwise",
            output.buffer,
            *(buffer for buffer, _ in checks[:1]),
            *(operand.buffer for operand in inputs),
            groups=iterator.groups,
            push={
                "iterator": iterator.push(),
                "further": iterator.push(further=True),
                "immediates": code.words,
                "first_failure": checks[0][1] if checks else 0,
            },
            defines={
                **code.defines,
                **type_defines("RESULT", result.dtype, result.wide),
                "CHECKED": int(bool(checks)),
                "MEASURE": 0,
            },
            flops=iterator.elements,
        )

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        return TileRule(self, tuple(broadcast_region(shape, region) for shape in shapes))


def _is_id_or_mask(dtype: DType) -> bool:
    """Bytes are neither: they are quantised floats, in rows of a model's own width."""
    return dtype.kind == "b" or (dtype.kind != "f" and dtype.itemsize > 1)


@lru_cache(maxsize=1024)
def _input_types(expression: Expression) -> tuple[DType, ...] | None:
    """None if the expression leaves out an input."""
    read = arguments(expression)
    complete = [argument.index for argument in read] == list(range(len(read)))
    return tuple(argument.dtype for argument in read) if complete else None
