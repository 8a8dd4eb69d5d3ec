"""The tensors that flow between a graph's nodes."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np
import numpy.typing as npt

from wgconv.ir.constants import Constant
from wgconv.ir.records import record
from wgconv.ir.types import FLOAT, DType, Shape, TensorType, element_type

Wideness = Literal["large", "counted"]
"""Why floats stay float32 in an fp16 network: see precision.py."""


@record(eq=False)
class Value:
    """An input of a graph, a result of a node, or a constant. It equals only itself."""

    shape: Shape
    dtype: DType = FLOAT
    constant: Constant | None = None

    wide: Wideness | None = None
    """Of an input that an earlier graph has kept in float32."""

    @staticmethod
    def of(constant: Constant, dtype: DType = FLOAT) -> Value:
        return Value(constant.shape, dtype, constant)

    @staticmethod
    def literal(values: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> Value:
        """A small constant, such as a number or a shape."""
        array = np.asarray(values, dtype)
        return Value.of(Constant.by_content(array), element_type(array.dtype))

    @property
    def type(self) -> TensorType:
        return TensorType(self.shape, self.dtype)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def scalar(self) -> float | None:
        """The number in a constant of one element."""
        if self.constant is None or self.size != 1:
            return None
        number: float = self.constant.array().item()
        return number
