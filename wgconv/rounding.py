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


def power_of_two(least: int) -> int:
    """The smallest power of two that is `least` or more."""
    return 1 << max(least - 1, 0).bit_length()
