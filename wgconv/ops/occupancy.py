"""What the estimates of kernels' times assume of one compute unit of a GPU."""

from __future__ import annotations

from collections.abc import Iterable

DISPATCH = 4500.0
"""About the nanoseconds of an idle dispatch in a network, after one of another kernel."""

REGISTERS = 65536
_THREADS = 2048
# NVIDIA's Vulkan driver hands out no more than this, whatever the hardware has.
_SHARED_BYTES = 56 << 10


def resident_workgroups(threads: int, registers: int, shared_bytes: int) -> int:
    """How many run at once on a unit. `registers` are those of an invocation."""
    by_registers = REGISTERS // (min(registers, 255) * threads)
    return max(min(by_registers, _SHARED_BYTES // shared_bytes, _THREADS // threads), 1)


def soft_maximum(times: Iterable[float], overlap: float) -> float:
    """The norm of that order: 1 adds the times, and infinity takes the longest."""
    return float(sum(time**overlap for time in times) ** (1 / overlap))
