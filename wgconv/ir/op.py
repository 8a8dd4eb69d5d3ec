"""What an operator is, and what it may ask of the plan that it is lowered into."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Protocol

from wgconv.ir.constants import Constant, Shape
from wgconv.rounding import round_up

Region = tuple[range, ...]
"""A box within a tensor: one range of step 1 for each axis."""


class Layout(Enum):
    """How a tensor's elements lie in its buffer."""

    ROW_MAJOR = "row-major"
    """Row-major in the logical shape, of any rank."""

    NHWC4 = "nhwc4"
    """Logical NCHW stored as [n][h][w][ceil(c / 4)] vec4s. Lanes past c always hold zero."""


class Buffer(Protocol):
    """Device memory that a plan owns. Operators only pass it on to `Emitter.launch`."""

    @property
    def nbytes(self) -> int: ...


@dataclass(frozen=True)
class Operand:
    """An operator's input or output, in device memory."""

    buffer: Buffer
    shape: Shape
    layout: Layout
    half: bool
    """Whether elements are stored as float16."""

    @property
    def dtype(self) -> str:
        return "float16" if self.half else "float32"

    @property
    def strides(self) -> Shape:
        """The distance, in elements, between neighbours along each logical axis."""
        if self.layout is Layout.NHWC4:
            _, c, h, w = self.shape
            pixel = round_up(c, 4)
            return (h * w * pixel, 1, w * pixel, pixel)
        return tuple(math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape)))


@dataclass(frozen=True)
class Target:
    """What the choice of a kernel may depend on."""

    cpu: bool
    """A software adapter, where barriers and shared memory cost more than they save."""

    compute_units: int
    """How many multiprocessors to fill. wgpu does not tell, so this is a guess by kind of GPU."""

    limits: Mapping[str, int] = field(hash=False)
    """The device's limits, by their WebGPU names."""

    features: frozenset[str]

    max_buffer_bytes: int
    """The largest scratch or weight buffer that the plan accepts, binding limit included."""

    max_loop_iterations: int | None
    """Iterations, counted across nested loops, after which the driver abandons an invocation."""

    half_products: bool = False
    """Whether tensors are float16, and kernels may multiply in float16 too."""

    many_registers: bool = False
    """Whether an invocation is known to keep some 250 values without spilling them to memory."""

    def holds(self, threads: int, shared_bytes: int) -> bool:
        """Whether the limits allow a workgroup that has all its invocations along x."""
        return (
            threads <= self.limits["max-compute-invocations-per-workgroup"]
            and threads <= self.limits["max-compute-workgroup-size-x"]
            and shared_bytes <= self.limits["max-compute-workgroup-storage-size"]
        )


class Emitter(Protocol):
    """Collects the dispatches of one plan, in order."""

    @property
    def target(self) -> Target: ...

    def constant(self, weight: Constant, dtype: str) -> Buffer:
        """The weight on the device as `dtype`, row-major; uploaded once for all plans."""

    def scratch(self, nbytes: int) -> Buffer:
        """Memory of undefined content that lives until the operator's last launch."""

    def launch(
        self,
        shader: str,
        *buffers: Buffer,
        groups: tuple[int, int, int],
        push: Mapping[str, Any] | None = None,
        constants: Mapping[str, int | float | bool] | None = None,
        defines: Mapping[str, int | str] | None = None,
        flops: float = 0.0,
    ) -> None:
        """Run shaders_glsl/`shader`.comp on buffers given in binding order.

        Each new set of constants and defines compiles a pipeline, so sizes belong in `push`.
        `flops` is the arithmetic in the dispatch, for pacing and for profiles.
        """


@dataclass(frozen=True)
class TileRule:
    """How to compute one region of an operator's output: run `op` on regions of the inputs."""

    op: Op
    inputs: tuple[Region, ...]
    computed: Region | None = None
    """What `op` produces, where that is more than was asked for. The tiler crops it."""


class Op(ABC):
    """A function from tensors to one tensor. Subclasses are frozen dataclasses."""

    @abstractmethod
    def shape(self, *inputs: Shape) -> Shape:
        """The output's shape. Raises ValueError, saying what was expected and what came."""

    @abstractmethod
    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        """The layouts wanted for inputs that now have `current`, and the output's layout."""

    @abstractmethod
    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        """Launch kernels that write every element of `output`, which is never empty.

        All operands have the same `half`, except for the operator that converts between them.
        """

    def part(self, shapes: Sequence[Shape], region: Region) -> TileRule | None:
        """How to compute exactly `region` of the output, or None if it cannot be cut so."""
        return None

    def variants(self, shapes: Sequence[Shape], target: Target) -> Sequence[Op]:
        """Copies of the operator, each tied to one choice of kernel, for the autotuner to time.

        The likely fastest come first, starting with the choice that the operator makes by itself.
        """
        return ()


def stored_elements(shape: Shape, layout: Layout) -> int:
    """The number of elements in a tensor's buffer, padding included."""
    if layout is Layout.NHWC4:
        n, c, h, w = shape
        return n * h * w * round_up(c, 4)
    return math.prod(shape)
