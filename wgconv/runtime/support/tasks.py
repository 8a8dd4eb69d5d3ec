"""Work for other threads, which is worth handing over if it releases the interpreter's lock.

concurrent.futures will not do. Its locks are taken in Python code, where Ctrl-C can leave one held
for good, and it takes no work once the main thread has ended.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import threading
import weakref
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")

WORKERS = min(8, os.cpu_count() or 1)

_working: list[threading.Lock] = []
"""One for each worker, which holds it during a task."""


class Task(Generic[Result]):
    """A call that a free worker makes, or else whoever asks for its result.

    If it is dropped before either, it is never made.
    """

    def __init__(self, work: Callable[..., Result], *arguments: Any) -> None:
        self._unclaimed = [functools.partial(work, *arguments)]
        self._error: BaseException | None = None
        self._running = threading.Lock()
        self._running.acquire()
        _waiting().put(weakref.ref(self))

    def result(self, timeout: float = -1) -> Result:
        """Ask once. Raises TimeoutError if a worker is still at it after `timeout` seconds."""
        if work := self._claim():
            return work()
        if not self._running.acquire(timeout=timeout):
            raise TimeoutError
        if self._error is not None:
            raise self._error
        return self._result

    def _claim(self) -> Callable[[], Result] | None:
        try:
            return self._unclaimed.pop()
        except IndexError:
            return None

    def _run(self) -> None:
        if work := self._claim():
            try:
                self._result = work()
            except BaseException as error:
                self._error = error
            self._running.release()


@functools.cache
def _waiting() -> SimpleQueue[weakref.ref[Task[Any]]]:
    waiting: SimpleQueue[weakref.ref[Task[Any]]] = SimpleQueue()
    with contextlib.suppress(RuntimeError):  # The system has no more threads, or Python is ending.
        for _ in range(WORKERS):
            _working.append(working := threading.Lock())
            arguments = waiting, working
            threading.Thread(target=_serve, args=arguments, name="wgconv", daemon=True).start()
    return waiting


def _serve(waiting: SimpleQueue[weakref.ref[Task[Any]]], working: threading.Lock) -> None:
    while True:
        reference = waiting.get()
        with working:
            if task := reference():
                task._run()
            del task


@atexit.register
def _dismiss() -> None:
    """No worker may be inside a driver when its own exit handlers run."""
    for working in _working:
        working.acquire()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_working.clear)
