"""What a difference in a random program's outputs says about its source."""

import numpy as np

from tools.native.compare import Pair
from tools.native.job import Job


def program_faults(pair: Pair, job: Job) -> list[str]:
    """The lines after which the two sides hold different values."""
    result = pair.compare(job)
    lines = job.source.splitlines()
    wrong = np.flatnonzero((result.native[0] != result.translated[0]).any(axis=1))
    if not result.native[0].any():
        return ["no line ran"]
    return [f"line {n}: {lines[n - 1].partition(' see(')[0].strip()}" for n in wrong]


def layout_faults(pair: Pair, job: Job) -> list[str]:
    """The words that were read or written differently."""
    result = pair.compare(job)
    return result.differences() if result.native[0].any() else ["nothing was read"]
