"""Whole numbers, or arrays of them, rounded up."""

from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from numpy.typing import NDArray

Whole = TypeVar("Whole", int, "NDArray[Any]")


def ceil_div(size: Whole, step: int) -> Whole:
    result: Whole = -(-size // step)
    return result


def round_up(size: int, step: int) -> int:
    return -(-size // step) * step
