from concurrent.futures import Future
from pathlib import Path

from wgconv.cli.cluster.scheduler import Scheduler
from wgconv.cli.run.runner import Outcome
from wgconv.cli.run.tasks import FileTask

TASKS = [FileTask((Path(name),), None) for name in "abcdefgh"]


def settled(succeeds):
    future = Future()
    future.set_result(None) if succeeds else future.set_exception(OSError("the GPU fell off"))
    return future


class Gpu:
    """Stands for each worker that is started on it in turn."""

    def __init__(self, free, starts=True, loses=""):
        self.free, self.starts, self.loses = free, starts, loses
        free.append(self)

    def start(self):
        return Future() if self.starts is None else settled(self.starts)

    def submit(self, task):
        return settled(task.name not in self.loses)

    def collect(self, task, result):
        return Outcome(task)

    def stop(self):
        self.free.append(self)


def errors(*gpus, tasks=TASKS):
    free = []
    for settings in gpus:
        Gpu(free, **settings)
    outcomes = list(Scheduler(free.pop, len(gpus)).run(tasks))
    assert sorted(outcome.task.name for outcome in outcomes) == [task.name for task in tasks]
    return {outcome.task.name: outcome.error for outcome in outcomes if outcome.error}


def test_a_gpu_that_loses_every_file_costs_none():
    for count in (1, 2, 8):
        assert not errors({"loses": "abcdefgh"}, {}, tasks=TASKS[:count])


def test_workers_that_never_start_hold_nothing_up():
    assert not errors({"starts": None}, {"starts": False}, {})


def test_a_file_that_kills_every_worker_is_the_only_one_to_fail():
    for gpus in (1, 2):
        assert list(errors(*[{"loses": "b"}] * gpus)) == ["b"]


def test_without_workers_each_file_is_reported_with_the_cause():
    failures = errors({"starts": False})
    assert len(failures) == len(TASKS)
    assert "the GPU fell off" in failures["a"]
