"""A job through wgconv's public API."""

from typing import Any

import wgconv
from tools.native.job import Argument, Array, Job, Picture


class TranslatedRun:
    """A job's kernel, tensors and images."""

    def __init__(self, device: wgconv.Device, job: Job) -> None:
        self._device, self._job = device, job
        shader = wgconv.translate(job.source, include_dirs=list(job.include_dirs), **job.options)
        self._kernel = wgconv.Kernel(shader, job.constants, job.local_size, device)
        self._arguments = [self._upload(argument) for argument in job.arguments]

    def dispatch(self, times: int = 1) -> None:
        """Run the shader, and wait."""
        for _ in range(times):
            self._kernel(*self._arguments, push=self._job.push or None, groups=self._job.groups)
        self._device.wait()

    def output(self, index: int) -> Array:
        """The present contents of one argument."""
        contents: Array = self._arguments[index].numpy()
        return contents

    def _upload(self, argument: Argument) -> Any:
        if isinstance(argument, Picture):
            sampling = {"filter": argument.filter, "address": argument.address}
            return wgconv.image(argument.data, device=self._device, **sampling)
        if isinstance(argument, dict):
            return argument
        return wgconv.tensor(argument, device=self._device)
