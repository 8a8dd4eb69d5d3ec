import itertools
import sys
import threading
import weakref
from contextlib import contextmanager

import pytest

from wgconv.runtime.support import tasks
from wgconv.runtime.support.tasks import WORKERS, Task


@contextmanager
def all_workers_busy():
    """It fails unless every worker is there to take a task."""
    present, leave = threading.Barrier(WORKERS + 1, timeout=60), threading.Event()
    held = [Task(lambda: (present.wait(), leave.wait())) for _ in range(WORKERS)]
    try:
        present.wait()
        yield held
    finally:
        leave.set()


def test_the_asker_makes_a_call_that_no_worker_has_begun_and_a_dropped_one_is_never_made():
    calls = []
    with all_workers_busy():
        Task(calls.append, "dropped")
        asked = Task(lambda: calls.append(threading.current_thread()) or 7)
        assert asked.result() == 7
    with all_workers_busy():
        assert calls == [threading.current_thread()]


def test_a_wait_can_time_out():
    with all_workers_busy() as held, pytest.raises(TimeoutError):
        held[0].result(0.001)


def test_a_worker_hands_over_its_result_or_error_and_keeps_neither():
    failing, working = Task(int, "x"), Task(threading.Event)
    with all_workers_busy():
        with pytest.raises(ValueError, match="invalid literal"):
            failing.result()
        result = weakref.ref(working.result())
    del working
    assert result() is None


def test_without_threads_a_call_is_made_once(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    monkeypatch.setattr(tasks, "_waiting", tasks._waiting.__wrapped__)
    assert Task(next, itertools.count()).result() == 0


def test_ctrl_c_at_any_line_leaves_every_worker_ready():
    Task(int).result()
    for survivals in itertools.count():
        lines = itertools.count()

        def interrupt(frame, event, _, lines=lines, survivals=survivals):
            if next(lines) == survivals:
                raise KeyboardInterrupt
            return interrupt

        before = sys.gettrace()
        try:
            sys.settrace(interrupt)
            Task(int).result()
            break
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(before)
        with all_workers_busy():
            pass
    assert survivals > 10
