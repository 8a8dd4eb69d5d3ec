"""An amount of memory, as a user gives it."""

from __future__ import annotations

import re
from numbers import Integral

_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}


def parse_bytes(amount: int | str) -> int:
    """A positive number of bytes, from a number or from a text such as "512M" or "1.5 GiB"."""
    if isinstance(amount, str):
        match = re.fullmatch(r"(\d{1,20}(?:\.\d+)?) ?([kmgt]?)(?:i?b)?", amount.strip().lower())
        if not match:
            raise ValueError(f'expected a memory_budget such as "512M" or "2G", got {amount!r}')
        count = int(float(match[1]) * _UNITS[match[2]])
    elif isinstance(amount, Integral):
        count = int(amount)
    else:
        raise TypeError(
            f'expected a whole number of bytes, or a text such as "2G", for memory_budget, '
            f"got {amount!r}"
        )
    if count < 1:
        raise ValueError(f"expected a positive memory_budget, got {amount!r}")
    return count
