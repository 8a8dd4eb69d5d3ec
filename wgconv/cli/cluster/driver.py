"""Runs tasks on a Ray cluster. Only this process writes results, so each is written once."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

from rich.progress import Progress

from wgconv.cli.cluster.connection import LOCAL, connected, home_settings
from wgconv.cli.cluster.scheduler import Scheduler
from wgconv.cli.cluster.worker import GpuWorker, WorkerResult, WorkerSetup, gpus
from wgconv.cli.files import FileSet, write_together
from wgconv.cli.run.batch import Outcomes
from wgconv.cli.run.runner import Outcome
from wgconv.cli.run.tasks import FileTask
from wgconv.cli.terminal import describe


def run_on_ray(
    address: str, setup: WorkerSetup, inputs: FileSet, tasks: Sequence[FileTask], bars: Progress
) -> Outcomes:
    """Run the tasks on one worker for each GPU, or for each node of a cluster that has none."""
    is_local = address == LOCAL
    environment = home_settings() if is_local else {}
    with connected(address, _local_gpus(setup.device) if is_local else 0):
        import ray

        gpu_count = int(ray.cluster_resources().get("GPU", 0))
        count = gpu_count or sum(node["Alive"] for node in ray.nodes())  # type: ignore[no-untyped-call]
        as_actor = ray.remote(num_gpus=min(gpu_count, 1), num_cpus=0, scheduling_strategy="SPREAD")
        new_worker = partial(_Actor, as_actor(GpuWorker), ray.put(setup), environment, inputs)
        yield from Scheduler(new_worker, min(count, len(tasks))).run(tasks)


def _local_gpus(device: str | None) -> int:
    """Ray takes its ids from CUDA_VISIBLE_DEVICES, and refuses to count more than that lists."""
    count, visible = len(gpus(device)), os.environ.get("CUDA_VISIBLE_DEVICES")
    return count if visible is None else min(count, len([*filter(None, visible.split(","))]))


class _Actor:
    """A `GpuWorker` in another process, as the scheduler's `Worker`."""

    def __init__(
        self, actors: Any, setup: Any, environment: Mapping[str, str], inputs: FileSet
    ) -> None:
        self._handle = actors.remote()
        self._setup, self._environment, self._inputs = setup, environment, inputs

    def start(self) -> Future[Any]:
        started: Future[Any] = self._handle.start.remote(self._setup, self._environment).future()
        return started

    def submit(self, task: FileTask) -> Future[Any]:
        result: Future[Any] = Future()
        try:
            contents = [source.read_bytes() for source in task.sources]
        except (OSError, MemoryError) as error:
            result.set_result(WorkerResult(Outcome(task, error=describe(error, task.name))))
        else:
            result = self._handle.run.remote(task, contents).future()
        return result

    def collect(self, task: FileTask, result: WorkerResult) -> Outcome:
        sys.stderr.write(result.notes)
        target = result.outcome.written
        try:
            if target and result.contents is not None:
                self._inputs.check_spared(target)
                write_together({target: result.contents})
        except (OSError, ValueError) as error:
            return Outcome(task, error=describe(error, task.name))
        return result.outcome

    def stop(self) -> None:
        import ray

        ray.kill(self._handle)
