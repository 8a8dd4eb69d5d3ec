"""Expressions: trees of element-wise functions, over an operator's inputs and over numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from wgconv.ir import FLOAT, Array, DType
from wgconv.ir.records import record
from wgconv.ops.elementwise.functions import FUNCTIONS, Precondition


@record()
class Argument:
    """An element of one of the operator's inputs."""

    index: int
    dtype: DType = FLOAT

    def __str__(self) -> str:
        return f"x{self.index}"


@record()
class Immediate:
    """A number. It is held as bytes, so that NaN equals itself and -0 differs from 0."""

    data: bytes
    dtype: DType

    @staticmethod
    def of(number: float, dtype: DType = FLOAT) -> Immediate:
        with np.errstate(over="ignore"):
            return Immediate(np.array(number, dtype).tobytes(), dtype)

    @property
    def array(self) -> Array:
        return np.frombuffer(self.data, self.dtype).reshape(())

    def __str__(self) -> str:
        return str(self.array)


@dataclass(frozen=True)
class Application:
    """One of FUNCTIONS on other expressions. `call` makes one, and checks its types."""

    function: str
    operands: tuple[Expression, ...]
    dtype: DType

    @property
    def precondition(self) -> Precondition | None:
        needed = FUNCTIONS[self.function].precondition
        return needed if needed and self.operands[-1].dtype.kind in needed.kinds else None

    @cached_property
    def _hash(self) -> int:
        return hash((self.function, self.operands))

    def __hash__(self) -> int:
        return self._hash  # Expressions are the keys of many caches.

    def __str__(self) -> str:
        return f"{self.function}({', '.join(map(str, self.operands))})"


Expression = Argument | Immediate | Application


def call(function: str, *operands: Expression) -> Application:
    dtype = FUNCTIONS[function].result_type(*(operand.dtype for operand in operands))
    return Application(function, operands, dtype)


def subexpressions(expression: Expression) -> Iterator[Expression]:
    """Every node of the tree, each after its operands. One that is used twice comes twice."""
    if isinstance(expression, Application):
        for operand in expression.operands:
            yield from subexpressions(operand)
    yield expression


@lru_cache(maxsize=1024)
def arguments(expression: Expression) -> Sequence[Argument]:
    """Those that it reads, in order."""
    found = {part for part in subexpressions(expression) if isinstance(part, Argument)}
    return sorted(found, key=lambda argument: argument.index)


@lru_cache(maxsize=1024)
def preconditions(expression: Expression) -> Sequence[Precondition]:
    calls = (part for part in subexpressions(expression) if isinstance(part, Application))
    return [part.precondition for part in calls if part.precondition]


def substitute(expression: Expression, replacements: Sequence[Expression]) -> Expression:
    """The expression with `replacements[i]` in place of its argument i."""
    return _remembered(expression, *replacements)


def _substituted(expression: Expression, *replacements: Expression) -> Expression:
    match expression:
        case Argument(index):
            return replacements[index]
        case Application(function, operands, dtype):
            substituted = tuple(_substituted(operand, *replacements) for operand in operands)
            return Application(function, substituted, dtype)
    return expression


# Only whole expressions, which each new shape asks for again. Their parts would crowd them out.
_remembered = lru_cache(maxsize=1024)(_substituted)


def evaluate(expression: Expression, inputs: Sequence[Array]) -> Array:
    """The expression on arrays. Floats keep the width that they come in."""
    if isinstance(expression, Argument):
        return inputs[expression.index]
    if isinstance(expression, Immediate):
        return expression.array
    operands = [evaluate(operand, inputs) for operand in expression.operands]
    if (needed := expression.precondition) and not np.all(needed.numpy(*operands)):
        raise ValueError(needed.failure)
    with np.errstate(all="ignore"):
        result = np.asarray(FUNCTIONS[expression.function].numpy(*operands))
    return result if result.dtype.kind == "f" else result.astype(expression.dtype)
