"""Runs a job on both sides, and says where the results differ or prove nothing."""

from dataclasses import dataclass

import numpy as np

import wgconv
from tools.native.device import Vulkan
from tools.native.job import Array, Job
from tools.native.native_run import run_native
from tools.native.translated_run import TranslatedRun

# A float is right within TOLERANCE * max(1, |native|), by its size in bytes; integers are exact.
TOLERANCE = {4: 1e-5, 2: 2e-3}


@dataclass(frozen=True)
class Comparison:
    """The outputs of both sides, by their place among the job's arguments."""

    native: dict[int, Array]
    translated: dict[int, Array]

    @property
    def same_bits(self) -> bool:
        return all(self.translated[i].tobytes() == self.native[i].tobytes() for i in self.native)

    def differences(self, tolerance: float | None = None) -> list[str]:
        found = {i: difference(self.translated[i], self.native[i], tolerance) for i in self.native}
        return [f"argument {i}: {text}" for i, text in found.items() if text]


class Pair:
    """One adapter, opened through wgconv and natively."""

    def __init__(self, device: "wgconv.Device", robust: bool = True) -> None:
        self.device = device
        self.vulkan = Vulkan(device.wgpu.adapter.info["device"], robust)

    def compare(self, job: Job) -> Comparison:
        """Dispatch the job once on each side."""
        native = run_native(self.vulkan, job)
        run = TranslatedRun(self.device, job)
        run.dispatch()
        return Comparison(native, {index: run.output(index) for index in native})


def difference(got: Array, want: Array, tolerance: float | None = None) -> str | None:
    """Describe the elements of `got` that miss `want`, if any do."""
    got, want = got.ravel(), want.ravel()
    right = got == want
    if want.dtype.kind == "f":
        tolerance = TOLERANCE[want.itemsize] if tolerance is None else tolerance
        with np.errstate(invalid="ignore"):
            error = np.abs(got.astype(np.float64) - want)
            right |= np.isfinite(want) & (error <= tolerance * np.maximum(1, np.abs(want)))
        right |= np.isnan(got) & np.isnan(want)
    wrong = np.flatnonzero(~right)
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
