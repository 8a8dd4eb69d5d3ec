"""An expression as the macros and push values that shaders_glsl/expression.glsl takes.

relu(add(mul(x0, 0.5), x1))   becomes   OPERANDS   OPERAND(0, vec4) OPERAND(1, float16_t)
                                        STEPS      vec4 v0 = vec4(OPERAND_QUAD(0));
                                                   vec4 v1 = vec4(uintBitsToFloat(WORD(0)));
                                                   precise vec4 v2 = v0 * v1; ...

Numbers are push values, so expressions that differ only in them share a pipeline.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from wgconv.ir import BOOL, FLOAT, DType
from wgconv.ops.elementwise.expression import (
    Application,
    Argument,
    Expression,
    Immediate,
    subexpressions,
)
from wgconv.ops.elementwise.functions import FUNCTIONS
from wgconv.ops.glsl_types import buffer_element, vector_type

MAX_WORDS = 20
"""The 32-bit words of push values that hold an expression's numbers."""

MAX_SIZE = 64
"""The nodes in an expression's tree. It bounds the work of comparing and of compiling one."""


@dataclass(frozen=True)
class Load:
    """How a kernel reads one operand."""

    dtype: DType
    wide: bool
    """Whether its four lanes are one aligned vector in the buffer."""


@dataclass(frozen=True)
class ExpressionCode:
    defines: Mapping[str, int | str]
    words: Sequence[Sequence[int]]
    """The push value `immediates`."""

    failures: Sequence[str]
    """What has gone wrong where the kernel reports each of its preconditions."""


@lru_cache(maxsize=1024)
def fits_one_kernel(expression: Expression) -> bool:
    parts = list(subexpressions(expression))
    numbers = {part for part in parts if isinstance(part, Immediate)}
    return len(parts) <= MAX_SIZE and sum(len(_words(n)) for n in numbers) <= MAX_WORDS


@lru_cache(maxsize=1024)
def generate(expression: Expression, loads: tuple[Load | None, ...]) -> ExpressionCode:
    """`loads` has an item for each argument: None for the value that the kernel passes as `x`."""
    slots = [index for index, load in enumerate(loads) if load]
    names: dict[Expression, str] = {}
    steps: list[str] = []
    words: list[int] = []
    failures: list[str] = []
    parts = dict.fromkeys(subexpressions(expression))
    # Each step rounds as it would in a kernel of its own, where drivers would reassociate. That has
    # a cost, which the usual ends of a convolution are spared: they round once at most.
    functions = [part.function for part in parts if isinstance(part, Application)]
    precise = [name for name in functions if name not in ("relu", "clip")] not in ([], ["add"])
    for part in parts:
        names[part] = f"v{len(names)}"
        vector = _value_type(part.dtype)
        declaration = f"{vector} {names[part]}"
        match part:
            case Argument(index) if load := loads[index]:
                access = "QUAD" if load.wide else "LANES"
                steps.append(f"{declaration} = {vector}(OPERAND_{access}({slots.index(index)}));")
            case Argument():
                steps.append(f"{declaration} = x;")
            case Immediate():
                steps.append(f"{declaration} = {vector}({_number(part.dtype, len(words))});")
                words += _words(part)
            case Application(function, operands):
                given = [names[operand] for operand in operands]
                if needed := part.precondition:
                    holds = needed.glsl.format(*given, T=vector)
                    steps.append(f"REQUIRE({len(failures)}, {holds});")
                    failures.append(needed.failure)
                template = FUNCTIONS[function].glsl[operands[-1].dtype.kind]
                glsl = template.format(*given, T=vector, last=8 * part.dtype.itemsize - 1)
                qualifier = "precise " if precise and part.dtype == FLOAT else ""
                steps.append(f"{qualifier}{declaration} = {glsl};")
    buffers = (
        f"OPERAND({slot}, {buffer_element(load.dtype, load.wide)})"
        for slot, load in enumerate(filter(None, loads))
    )
    defines: dict[str, int | str] = {
        "OPERANDS": " ".join(buffers),
        "STEPS": " ".join(
            [*steps, f"return {vector_type(expression.dtype)}({names[expression]});"]
        ),
    }
    if any(part.dtype != FLOAT for part in names):
        defines["INTEGERS"] = 1
    if any(isinstance(part, Application) and FUNCTIONS[part.function].rare for part in names):
        defines["RARE_FUNCTIONS"] = 1
    padded = np.pad(np.array(words, np.uint32), (0, MAX_WORDS - len(words)))
    return ExpressionCode(defines, tuple(map(tuple, padded.reshape(-1, 4).tolist())), failures)


def _value_type(dtype: DType) -> str:
    return "bvec4" if dtype == BOOL else vector_type(dtype)


def _words(number: Immediate) -> list[int]:
    words: list[int] = np.frombuffer(number.data.ljust(4, b"\0"), np.uint32).tolist()
    return words


def _number(dtype: DType, word: int) -> str:
    """GLSL for the number that begins at a word of the push values."""
    if dtype == FLOAT:
        return f"uintBitsToFloat(WORD({word}))"
    if dtype.itemsize == 8:
        return f"packUint2x32(uvec2(WORD({word}), WORD({word + 1})))"
    return f"WORD({word})"
