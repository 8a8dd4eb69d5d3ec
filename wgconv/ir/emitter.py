"""What an operator sees of the plan that it is lowered into."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy.typing as npt

from wgconv.ir.constants import Constant
from wgconv.ir.records import record
from wgconv.ir.storage import Layout, StorageFormat, stored_strides
from wgconv.ir.types import HALF, DType, Shape


class Buffer(Protocol):
    """Device memory that a plan owns. Operators only pass it on to `Emitter.launch`."""

    @property
    def nbytes(self) -> int: ...


@record()
class Operand:
    """An operator's input or output, in device memory."""

    buffer: Buffer
    shape: Shape
    layout: Layout
    dtype: DType
    """As it is stored: the element type, or HALF."""

    origin: int = 0
    view_strides: Shape | None = None
    """With `origin`, where the elements lie if it is a strided view of a tensor in `layout`."""

    constant: Constant | None = None
    """Its value if that is known, for an operator that would rather arrange it in its own way."""

    @property
    def format(self) -> StorageFormat:
        return StorageFormat(self.layout, self.dtype)

    @property
    def half(self) -> bool:
        return self.dtype == HALF

    @property
    def strides(self) -> Shape:
        if self.view_strides is None:
            return stored_strides(self.shape, self.layout)
        return self.view_strides

    def viewed(self, shape: Shape, strides: Shape, offset: int = 0) -> Operand:
        """Another tensor in the same memory, which begins `offset` elements further on."""
        return Operand(self.buffer, shape, self.layout, self.dtype, self.origin + offset, strides)


@dataclass(frozen=True)
class Target:
    """What the choice of a kernel may depend on."""

    cpu: bool
    """A software adapter, where barriers and shared memory cost more than they save."""

    compute_units: int
    """How many multiprocessors to fill. Where the driver does not tell, it is a guess."""

    limits: Mapping[str, int] = field(hash=False)
    """The device's limits, by their WebGPU names."""

    features: frozenset[str]

    max_buffer_bytes: int
    """The largest scratch or weight buffer that the plan accepts, binding limit included."""

    max_loop_iterations: int | None
    """Iterations, counted across nested loops, after which the driver abandons an invocation."""

    half: bool = False
    """Whether tensors are float16."""

    subnormal_halves: bool = False
    """Whether the adapter is known not to flush small halves to zero."""

    many_registers: bool = False
    """Whether an invocation is known to keep some 250 values without spilling them to memory."""

    matrix_shape: tuple[int, int, int] | None = None
    """(m, n, k) of the cooperative matrices that multiply float16 into float32, if it has any."""

    byte_matrix_shape: tuple[int, int, int] | None = None
    """The same of those that multiply int8 into int32."""

    subgroup_size: int | None = None
    """The invocations in a subgroup of a kernel that uses such matrices, where it is known."""

    open_sizes: bool = False
    """Whether the model leaves sizes other than the batch open, so that many shapes will come."""

    @property
    def half_products(self) -> bool:
        """Whether tensors are float16, and kernels may multiply in float16 too."""
        return self.half and self.subnormal_halves

    def less_shared(self, nbytes: int) -> Target:
        """The target as it is left to a kernel that sets some of its shared memory aside."""
        limit = "max-compute-workgroup-storage-size"
        return replace(self, limits={**self.limits, limit: self.limits[limit] - nbytes})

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

    def constant(self, constant: Constant, dtype: npt.DTypeLike) -> Buffer:
        """The constant on the device as `dtype`, row-major; uploaded once for all plans."""

    def scratch(self, nbytes: int) -> Buffer:
        """Memory of undefined content that lives until the operator's last launch."""

    def check(self, failure: str) -> tuple[Buffer, int]:
        """A buffer, and the code that a kernel stores in its first word where its data is at fault.

        The network's call then raises, with the message `failure`.
        """

    def launch(
        self,
        shader: str,
        *buffers: Buffer,
        groups: tuple[int, int, int],
        push: Mapping[str, Any] | None = None,
        constants: Mapping[str, int | float | bool] | None = None,
        defines: Mapping[str, int | str] | None = None,
        flops: float = 0.0,
        repeats: int = 1,
    ) -> None:
        """Run shaders_glsl/`shader`.comp on buffers given in binding order.

        Each new set of constants and defines compiles a pipeline, so sizes belong in `push`.
        `flops` is the arithmetic in the dispatch, for pacing and for profiles. It runs `repeats`
        times in a row, for the planning of one.
        """

    def extend_writers(
        self, operand: Operand, buffer: Buffer, defines: Mapping[str, int], push: Mapping[str, Any]
    ) -> bool:
        """Leave more work to the launches that wrote an operand, and say whether they can do it.

        They can if each has those macros defined as 0, and room for one more buffer. They are then
        given the macros' new values, that buffer last, and the push values too.
        """
