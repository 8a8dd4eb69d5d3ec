"""Runs tasks in processes of their own, so that a crash or a hang loses one result and no more."""

import gc
import multiprocessing
import os
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from time import monotonic
from typing import Any

Record = dict[str, Any]
Task = Callable[[], Iterator[Record]]
"""Yields once when it is prepared, and again when it has measured."""


def run_tasks(tasks: Sequence[Task], processes: int, timeout: float, log: Path) -> Iterator[Record]:
    """Prepare `processes` tasks at once, let them measure one at a time, and so on.

    Gives, in order, all that each task yielded, or its "failure". What the runtimes print goes
    to `log`.
    """
    workers = [_Worker(log) for _ in tasks[:processes]]
    try:
        for start in range(0, len(tasks), processes):
            wave = list(zip(workers, tasks[start : start + processes], strict=False))
            for worker, task in wave:
                worker.send(task)
            deadline = monotonic() + timeout
            prepared = [worker.receive(deadline) for worker, _ in wave]
            for (worker, _), record in zip(wave, prepared, strict=True):
                if "failure" not in record:
                    worker.send(None)
                    record |= worker.receive(monotonic() + timeout)
                yield record
    finally:
        for worker in workers:
            worker.stop()


class _Worker:
    """A process that is started when needed, and again after it has died."""

    def __init__(self, log: Path) -> None:
        self._log = log
        self._process = None

    def send(self, task: Task | None) -> None:
        """Begin a task, or with None go on with the one in hand."""
        if self._process is None:
            # Drivers do not survive a fork.
            context = multiprocessing.get_context("spawn")
            self._pipe, far_end = context.Pipe()
            self._process = context.Process(target=_serve, args=(far_end, self._log), daemon=True)
            self._process.start()
            far_end.close()
        with suppress(ConnectionError):  # `receive` reports the death
            self._pipe.send(task)

    def receive(self, deadline: float) -> Record:
        process = self._process
        try:
            if self._pipe.poll(max(0, deadline - monotonic())):
                return self._pipe.recv()
            failure = "timed out"
        except (EOFError, ConnectionError):
            process.join()
            failure = f"crashed with status {process.exitcode}"
        self.stop()
        return {"failure": failure}

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._process = None


def _serve(pipe: Connection, log: Path) -> None:
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    while True:
        task = pipe.recv()
        try:
            if task is not None:
                steps = task()
                gc.collect()
            record = next(steps)
        except Exception as error:
            traceback.print_exc()
            record = {"failure": f"{type(error).__name__}: {error}"}
        pipe.send(record)
