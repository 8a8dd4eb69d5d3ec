"""The interface of operators. All that the passes and the planner know of one is here."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol

from wgconv.ir.constants import Constant
from wgconv.ir.emitter import Emitter, Operand, Target
from wgconv.ir.regions import Region
from wgconv.ir.storage import Layout
from wgconv.ir.types import FLOAT, Array, DType, Shape, TensorType
from wgconv.ir.values import Value

Border = Literal["zero", "edge", "reflect"]
"""How a tensor goes on past its end: in zeros, by repeating its last element, or mirrored there."""


class UnsupportedError(ValueError):
    """A model asks for something that no input shape would make possible."""


class GraphBuilder(Protocol):
    """Where an operator adds the nodes that stand in for it."""

    def add(self, op: Op, *inputs: Value) -> Value: ...


class SplitBuilder(Protocol):
    """Where an operator adds its parts, with the choice of `Node.float32` for each."""

    def add(self, op: Op, *inputs: Value, float32: bool = False) -> Value: ...


@dataclass(frozen=True)
class TileRule:
    """How to compute one region of an operator's results: run `op` on regions of the inputs."""

    op: Op
    inputs: tuple[Region, ...]
    computed: Region | None = None
    """What `op` produces, where that is more than was asked for. The tiler crops it."""


class Op(ABC):
    """A function from tensors to tensors. Subclasses are frozen dataclasses, equal by value."""

    is_view: ClassVar[bool] = False
    """Whether the result is the one input's row-major elements, so that they can share a buffer."""

    converts_result: ClassVar[bool] = False
    """Whether it can write its result in any storage format, and so spare a conversion."""

    any_precision: ClassVar[bool] = False
    """Whether it may be given float32 operands and results in an fp16 network: see precision.py."""

    exact_inputs: ClassVar[tuple[int, ...]] = ()
    """The positions of those that it takes small differences of, however large they are."""

    writes_views: ClassVar[bool] = False
    """Whether its one result may be a part of a larger tensor: see `parts`."""

    starts_from_zero: ClassVar[bool] = False
    """Whether its kernels gather a few 32-bit words with atomics, in a view cleared first."""

    @abstractmethod
    def infer(self, *inputs: TensorType) -> tuple[TensorType, ...]:
        """The results' types. Raises ValueError, saying what was expected and what came."""

    @abstractmethod
    def lower(
        self, emitter: Emitter, inputs: Sequence[Operand], outputs: Sequence[Operand]
    ) -> None:
        """Launch kernels that write every element of the outputs, of which one is not empty."""

    def evaluate(self, *inputs: Array) -> tuple[Array, ...] | None:
        """The results on constants, or None to leave that to the device."""
        return None

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        """The layouts wanted for inputs that now have `current`, and that of the results."""
        return [Layout.ROW_MAJOR] * len(shapes), Layout.ROW_MAJOR

    def converts_input(self, position: int) -> bool:
        """Whether it reads that input's floats however they are stored, constants as float32.

        All other floats are given to it in the network's precision.
        """
        return False

    def exceeds_half(self, inputs: Sequence[Value]) -> bool:
        """Whether inputs of an ordinary size give a result beyond float16's range."""
        return False

    def restride(self, x: Operand) -> Operand | None:
        """The result as a strided view of the one input, if it is one. That needs no kernel."""
        return None

    def reads_views(self, position: int) -> bool:
        """Whether that input may be a strided view. For other operators a view is copied."""
        return False

    def parts(self, shapes: Sequence[Shape], result: Operand) -> Sequence[Operand] | None:
        """Views of the result that hold just its inputs, for their producers to write directly.

        The operator must leave alone an input that is there already. In NHWC4, a part is a run
        of whole vectors of channels.
        """
        return None

    def undoing(self, shape: Shape, operand: Shape) -> Op | None:
        """For an operator that only reorders an input of `shape`: what undoes that.

        It is to be applied to an `operand` that has the result's rank and broadcasts to it.
        """
        return None

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule | None:
        """How to compute `region` of results that have one shape, or None if it cannot."""
        return None

    def border(self) -> Border | None:
        """What it takes to lie past the ends of its first input, if it is one of these."""
        return None

    def split_reduction(self, graph: SplitBuilder, *inputs: Value) -> Value | None:
        """Its result from shorter sums, for when a single element needs more memory than fits.

        Such sums are added as `float32`, since a part may be far larger than the whole.
        """
        return None

    def absorb(self, function: str, constant: Value, shape: Shape) -> Op | None:
        """Itself with a following "mul" or "add" by a constant built in, if that costs nothing.

        `shape` is that of its result, to which the constant broadcasts.
        """
        return None

    def multiply_adds(self, shapes: Sequence[Shape]) -> int:
        """The terms of a convolution or a matrix product as it is defined, whatever the kernel."""
        return 0

    def variants(self, shapes: Sequence[Shape], target: Target) -> Sequence[Op]:
        """Copies of the operator, each tied to one choice of kernel, for the autotuner to time.

        The likely fastest come first, starting with the choice that the operator makes by itself.
        """
        return ()


class SingleResultOp(Op):
    """The simpler interface of an operator that has one result, as most do."""

    @abstractmethod
    def shape(self, *inputs: Shape) -> Shape:
        """The result's shape. Raises ValueError, saying what was expected and what came."""

    def dtype(self, *inputs: DType) -> DType:
        """The result's element type. Unless this is overridden, all operands are floats."""
        for dtype in inputs:
            if dtype != FLOAT:
                raise UnsupportedError(f"{type(self).__name__} takes floats, and is given {dtype}")
        return FLOAT

    @abstractmethod
    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        """Launch kernels that write every element of `output`, which is never empty."""

    def compute(self, *inputs: Array) -> Array | None:
        """The result on constants, or None to leave that to the device."""
        return None

    def infer(self, *inputs: TensorType) -> tuple[TensorType, ...]:
        dtype = self.dtype(*(given.dtype for given in inputs))
        return (TensorType(self.shape(*(given.shape for given in inputs)), dtype),)

    def lower(
        self, emitter: Emitter, inputs: Sequence[Operand], outputs: Sequence[Operand]
    ) -> None:
        self.emit(emitter, inputs, *outputs)

    def evaluate(self, *inputs: Array) -> tuple[Array, ...] | None:
        result = self.compute(*inputs)
        return None if result is None else (result,)


def result_of(op: Op, index: int, *inputs: Array) -> Array:
    """One result of an operator that has a form for the host, as a step of a constant's recipe."""
    results = op.evaluate(*inputs)
    assert results is not None
    return results[index]


def deferred(op: Op, *constants: Value) -> Value:
    """An operator's one result on constants, which is computed only when it is needed."""
    ((shape, dtype),) = op.infer(*(value.type for value in constants))
    recipe = Constant(shape, result_of, (op, 0, *(value.constant for value in constants)))
    return Value.of(recipe, dtype)
