"""The size expressions of Reshape, Crop and Interp layers, such as `//(0w,2),*(1h,2),-1`.

They are lists in prefix notation, where `1h` is the height of the layer's second input.
"""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np

_BLOB_SIZE = re.compile(r"\d[whdcn]")


def _single(value: float) -> float:
    """ncnn computes in float32, which decides on which side of a whole number a result falls."""
    return value if isinstance(value, int) else float(np.float32(value))


def _floor_divide(a: float, b: float) -> float:
    both_whole = isinstance(a, int) and isinstance(b, int)
    return math.trunc(a / b) if both_whole else float(math.floor(_single(a / b)))


_UNARY: dict[str, Callable[[float], float]] = {
    "abs": abs,
    "neg": operator.neg,
    "sign": lambda a: (a > 0) - (a < 0),
    "square": lambda a: a * a,
    "trunc": math.trunc,
    "ceil": math.ceil,
    "floor": math.floor,
    "round": lambda a: math.trunc(a + math.copysign(0.5, a)),
    "sqrt": math.sqrt,
    "rsqrt": lambda a: 1 / math.sqrt(a),
    "reciprocal": lambda a: 1 / a,
    "exp": math.exp,
    "log": math.log,
}
_BINARY: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": _floor_divide,
    "max": max,
    "min": min,
    "pow": math.pow,
    "fmod": math.fmod,
    "remainder": operator.mod,
}


class ShapeExpression:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = [_token(word) for word in re.findall(r"[^(),\s]+", text)]

    def __bool__(self) -> bool:
        return bool(self._tokens)

    def evaluate(self, blobs: Sequence[Mapping[str, int]]) -> tuple[int, ...]:
        """The list's items, given each input's sizes by letter."""
        stack: list[float] = []
        try:
            for token in reversed(self._tokens):
                if not isinstance(token, str):
                    result = token
                elif token in _UNARY:
                    result = _UNARY[token](stack.pop())
                elif token in _BINARY:
                    result = _BINARY[token](stack.pop(), stack.pop())
                else:
                    result = blobs[int(token[0])][token[1]]
                if not abs(result) <= 2**31:
                    raise OverflowError
                stack.append(_single(result))
        except (IndexError, ArithmeticError):
            raise ValueError(f"the expression {self._text!r} has no value") from None
        return tuple(int(item) for item in reversed(stack))


def _token(word: str) -> str | float:
    if word in _UNARY or word in _BINARY or _BLOB_SIZE.fullmatch(word):
        return word
    try:
        number = float(word)
    except ValueError:
        raise ValueError(f"{word!r} in a size expression is not supported") from None
    return int(number) if number.is_integer() else number
