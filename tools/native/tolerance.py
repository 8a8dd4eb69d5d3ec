"""When two results count as the same, and when their being so proves nothing."""

import numpy as np

from tools.native.job import Array, Job

# A float is right within TOLERANCE * max(1, |native|), by its size in bytes; integers are exact.
TOLERANCE = {4: 1e-5, 2: 2e-3}


def mismatches(got: Array, want: Array) -> Array:
    """True for each element of `got` that misses `want`."""
    right = got == want
    if want.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            error = np.abs(got.astype(np.float64) - want)
        allowed = TOLERANCE[want.itemsize] * np.maximum(1, np.abs(want), dtype=np.float64)
        right |= np.isfinite(want) & (error <= allowed)
        right |= np.isnan(got) & np.isnan(want)
    return np.asarray(~right)


def difference(got: Array, want: Array) -> str | None:
    """Describe the elements of `got` that miss `want`, if any do."""
    got, want = got.ravel(), want.ravel()
    wrong = np.flatnonzero(mismatches(got, want))
    if not wrong.size:
        return None
    first = ", ".join(f"[{i}] is {got[i]}, not {want[i]}" for i in wrong[:4])
    return f"{wrong.size} of {want.size} differ: {first}"


def vacuity(job: Job, outputs: dict[int, Array], least: int = 8) -> str | None:
    """Why agreeing on these outputs would prove nothing, if so."""
    written = [values[values != job.initial(index)] for index, values in outputs.items()]
    if not any(values.size for values in written):
        return "the outputs are untouched"
    if not all(np.isfinite(values).all() for values in written):
        return "the outputs are not finite"
    distinct = max(np.unique(values).size for values in written)
    return f"only {distinct} distinct values were written" if distinct < least else None
