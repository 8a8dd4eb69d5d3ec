"""What a device has done, and what it holds."""

from dataclasses import dataclass


@dataclass(slots=True)
class Stats:
    """Live counters of one device."""

    dispatches: int = 0
    """Dispatches queued so far. Each part of a partitioned call counts."""
    submissions: int = 0
    """Submissions to the driver so far."""
    bytes_allocated: int = 0
    """Bytes that tensors, images and networks hold now."""
    peak_bytes: int = 0
    """The most that `bytes_allocated` has been."""
    bytes_cached: int = 0
    """Bytes kept besides, for staging and for reuse. They are bounded."""

    def _allocate(self, size: int) -> None:
        self.bytes_allocated += size
        if self.bytes_allocated > self.peak_bytes:
            self.peak_bytes = self.bytes_allocated
