"""Runs a job on both sides, and holds the results side by side."""

from dataclasses import dataclass

import wgconv
from tools.native.device import Vulkan
from tools.native.job import Array, Job
from tools.native.native_run import run_native
from tools.native.text_run import TextRun
from tools.native.tolerance import difference
from tools.native.translated_run import TranslatedRun


@dataclass(frozen=True)
class Comparison:
    """The outputs of both sides, by their place among the job's arguments."""

    native: dict[int, Array]
    translated: dict[int, Array]

    @property
    def same_bits(self) -> bool:
        return all(self.translated[i].tobytes() == self.native[i].tobytes() for i in self.native)

    def differences(self) -> list[str]:
        found = {i: difference(self.translated[i], self.native[i]) for i in self.native}
        return [f"argument {i}: {text}" for i, text in found.items() if text]


class Pair:
    """One adapter, opened through wgconv and natively."""

    def __init__(self, device: wgconv.Device, robust: bool = True) -> None:
        self.device = device
        self.vulkan = Vulkan(device.adapter.name, robust)

    def compare(self, job: Job) -> Comparison:
        """Dispatch the job once on each side."""
        native = run_native(self.vulkan, job)
        run = (TextRun if job.as_text else TranslatedRun)(self.device, job)
        run.dispatch()
        return Comparison(native, {index: run.output(index) for index in native})
