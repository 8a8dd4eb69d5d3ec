"""Operators that work on each line of elements along one axis: the host's half of lines.glsl."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from wgconv.ir import FLOAT, HALF, DType, Emitter, Layout, Operand, Shape
from wgconv.ops.glsl_types import buffer_element
from wgconv.ops.iterator import THREADS
from wgconv.ops.shapes import replaced
from wgconv.rounding import ceil_div


def launch_lines(
    emitter: Emitter,
    shader: str,
    operands: Sequence[Operand],
    axis: int,
    places: int,
    *,
    push: Mapping[str, Any],
    constants: Mapping[str, int | float | bool],
    defines: Mapping[str, int | str],
    work: float,
) -> None:
    """Run `places` invocations for each line, with `work` operations in each.

    The operands are row-major and begin with the result and the source, whose shapes differ only
    along `axis`.
    """
    result, source, *_ = operands
    count = math.prod(replaced(result.shape, axis, places))
    lines = {
        "count": count,
        "places": places,
        "inner": math.prod(result.shape[axis + 1 :]),
        "source_size": source.shape[axis],
        "result_size": result.shape[axis],
    }
    types: dict[str, int | str] = {
        "RESULT": buffer_element(result.dtype, wide=False),
        "SOURCE": buffer_element(source.dtype, wide=False),
        "VALUE": buffer_element(widened(source.dtype), wide=False),
        "FLOATS": int(source.dtype.kind == "f"),
    }
    emitter.launch(
        shader,
        *(operand.buffer for operand in operands),
        groups=(ceil_div(count, THREADS), 1, 1),
        push={"lines": lines, **push},
        constants=constants,
        defines={**types, **defines},
        flops=work * count,
    )


def scratch_tensor(emitter: Emitter, shape: Shape, dtype: DType) -> Operand:
    buffer = emitter.scratch(math.prod(shape) * dtype.itemsize)
    return Operand(buffer, shape, Layout.ROW_MAJOR, dtype)


def widened(dtype: DType) -> DType:
    """The type in which kernels compute with elements that are stored as `dtype`."""
    return FLOAT if dtype == HALF else dtype
