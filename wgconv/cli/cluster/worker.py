"""What runs on each GPU of a cluster. Files come and go as bytes, so nodes share no disk."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from wgconv.cli.files import FileSet, write_together
from wgconv.cli.run.options import RunOptions
from wgconv.cli.run.runner import Outcome, Runner
from wgconv.cli.run.tasks import FileTask
from wgconv.cli.terminal import describe
from wgconv.errors import DeviceError, OutOfMemoryError
from wgconv.execution.network import Network
from wgconv.runtime import AdapterInfo, adapters, choose_adapter


@dataclass(frozen=True)
class WorkerSetup:
    network: Network
    """A loaded model, which pickles with its files and has no device yet."""

    device: str | None
    options: RunOptions


@dataclass(frozen=True)
class WorkerResult:
    outcome: Outcome
    contents: bytes | None = None
    """Of the file that the outcome names, which is still to be written."""

    notes: str = ""


def gpus(device: str | None) -> list[AdapterInfo]:
    """This machine's adapters that get a worker: those like the best, or like the one named."""
    best = choose_adapter(device)
    if device == str(best.index):
        return [best]
    alike = [one for one in adapters() if (one.kind, one.backend) == (best.kind, best.backend)]
    return [one for one in alike if not device or one.name == best.name] or [best]


def assigned_adapter(present: Sequence[AdapterInfo], ids: Sequence[int | str]) -> AdapterInfo:
    """The adapter that Ray's GPU ids stand for. A container may show a worker only its own."""
    if len(present) == 1 or not ids:
        return present[0]
    if not str(ids[0]).isdecimal() or int(ids[0]) >= len(present):
        raise DeviceError(f"Ray gave GPU {ids[0]}, which is no index of this node's {len(present)}")
    return present[int(ids[0])]


class GpuWorker:
    """A Ray actor that holds the model on the GPU that it was given."""

    def start(self, setup: WorkerSetup, environment: Mapping[str, str]) -> None:
        import ray

        os.environ.update(environment)
        adapter = assigned_adapter(gpus(setup.device), ray.get_gpu_ids())
        os.environ["WGCONV_DEVICE"] = str(adapter.index)  # This process is the worker's alone.
        self._runner = Runner(setup.network, setup.options, FileSet())

    def run(self, task: FileTask, contents: Sequence[bytes]) -> WorkerResult:
        """Run a task on copies of its files. This raises only if the device is lost."""
        with TemporaryDirectory(prefix="wgconv-") as name, redirect_stderr(io.StringIO()) as notes:
            sources = [Path(name, f"in{index}", s.name) for index, s in enumerate(task.sources)]
            target = task.target and Path(name, "out", task.target.name)
            try:
                write_together(dict(zip(sources, contents, strict=True)))
                copy = replace(task, sources=tuple(sources), target=target)
                outcome = self._runner.run(copy, lambda *progress: None)
            except Exception as error:
                if isinstance(error, DeviceError) and not isinstance(error, OutOfMemoryError):
                    raise
                outcome = Outcome(task, error=describe(error, task.name))
            written = outcome.written.read_bytes() if outcome.written else None

        def renamed(text: str) -> str:
            """The text with the user's own paths in place of the copies'."""
            for copy, path in zip([*sources, target], [*task.sources, task.target], strict=True):
                text = text.replace(str(copy), str(path))
            return text

        outcome = replace(
            outcome,
            task=task,
            error=outcome.error and renamed(outcome.error),
            written=outcome.written and Path(renamed(str(outcome.written))),
            predictions=[replace(item, file=task.name) for item in outcome.predictions],
        )
        return WorkerResult(outcome, written, renamed(notes.getvalue()))
