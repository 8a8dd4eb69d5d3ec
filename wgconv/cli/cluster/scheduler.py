"""Hands tasks to workers, and hands a task out again when its worker is lost."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from typing import Any, Protocol

from wgconv.cli.run.runner import Outcome
from wgconv.cli.run.tasks import FileTask
from wgconv.cli.terminal import describe, note

_MOST_LOSSES = 3
"""A task is given up once it has cost so many workers, and a GPU once it has lost so many tasks."""

_STARTING_SECONDS = 600
"""How long to wait for a first worker, which may need a machine to be started."""


class Worker(Protocol):
    """A process with a GPU. A future of its fails only where the worker itself is lost."""

    def start(self) -> Future[Any]: ...

    def submit(self, task: FileTask) -> Future[Any]: ...

    def collect(self, task: FileTask, result: Any) -> Outcome:
        """Take over what `submit` gave."""

    def stop(self) -> None: ...


@dataclass(eq=False)
class _GpuSlot:
    """The place of one GPU, which a new worker takes when the last is lost."""

    worker: Worker
    pending: Future[Any] | None
    is_ready: bool = False
    task: FileTask | None = None
    failed_starts: int = 0
    lost_in_a_row: set[FileTask] = field(default_factory=set)


class Scheduler:
    def __init__(self, new_worker: Callable[[], Worker], count: int) -> None:
        self._new_worker = new_worker
        workers = [new_worker() for _ in range(count)]
        self._slots = [_GpuSlot(worker, worker.start()) for worker in workers]
        self._waiting: deque[FileTask] = deque()
        self._lost_on: dict[FileTask, list[_GpuSlot]] = defaultdict(list)
        self._last_error = "none started"

    def run(self, tasks: Sequence[FileTask]) -> Iterator[Outcome]:
        """Give exactly one outcome for each task."""
        self._waiting.extend(tasks)
        while self._slots and (self._waiting or any(slot.task for slot in self._slots)):
            self._hand_out()
            pending = {slot.pending: slot for slot in self._slots if slot.pending}
            is_working = any(slot.task for slot in self._slots)
            done, _ = wait(pending, None if is_working else _STARTING_SECONDS, FIRST_COMPLETED)
            if not done:
                break
            for future in done:
                if outcome := self._finish(pending[future], future):
                    yield outcome
        for task in self._waiting:
            yield _failure(task, f"no worker is left: {self._last_error}")

    def _hand_out(self) -> None:
        """A task goes back to a GPU that lost it only once all have."""
        ready = [slot for slot in self._slots if slot.is_ready]
        for slot in ready:
            suitable = (
                task
                for task in self._waiting
                if slot not in self._lost_on[task] or set(ready) <= set(self._lost_on[task])
            )
            if slot.task is None and (task := next(suitable, None)):
                self._waiting.remove(task)
                slot.task, slot.pending = task, slot.worker.submit(task)

    def _finish(self, slot: _GpuSlot, future: Future[Any]) -> Outcome | None:
        task, slot.task, slot.pending = slot.task, None, None
        if error := future.exception():
            self._last_error = str(getattr(error, "cause", None) or error).strip().split("\n")[0]
            self._replace_worker(slot, task)
            return self._retry(task, slot) if task else None
        slot.is_ready, slot.failed_starts = True, 0
        if task is None:
            return None
        slot.lost_in_a_row.clear()
        return slot.worker.collect(task, future.result())

    def _replace_worker(self, slot: _GpuSlot, lost: FileTask | None) -> None:
        slot.worker.stop()
        if lost:
            slot.lost_in_a_row.add(lost)
        else:
            slot.failed_starts += 1
        if max(slot.failed_starts, len(slot.lost_in_a_row)) >= _MOST_LOSSES:
            note(f"a GPU is no longer used: {self._last_error}")
            self._slots.remove(slot)
            return
        slot.worker, slot.is_ready = self._new_worker(), False
        slot.pending = slot.worker.start()

    def _retry(self, task: FileTask, slot: _GpuSlot) -> Outcome | None:
        self._lost_on[task].append(slot)
        if len(self._lost_on[task]) == _MOST_LOSSES:
            return _failure(task, f"{_MOST_LOSSES} workers were lost on it: {self._last_error}")
        note(f"{task.name}: its worker was lost, so it is run again: {self._last_error}")
        self._waiting.append(task)
        return None


def _failure(task: FileTask, cause: str) -> Outcome:
    return Outcome(task, error=describe(ValueError(cause), task.name))
