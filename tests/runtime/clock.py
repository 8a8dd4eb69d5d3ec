"""A model of time, for tests of pacing that must not depend on the machine's speed."""

from wgconv.runtime.engines.commands import Dispatch
from wgconv.runtime.scheduling import queue


class Clock:
    """Work really runs, but takes `seconds(groups)` for each dispatch, and the host takes none."""

    def __init__(self, device, monkeypatch):
        self.device = device
        self.seconds = lambda groups: 0.0
        self.submissions = []
        """The seconds of each submission that has a dispatch."""
        self._now = self._busy_until = 0.0
        self._recorded, self._ends = {}, {}
        self._record, self._submit, self._wait = (
            getattr(device._engine, name) for name in ("record", "submit", "wait")
        )
        device._engine.can_record_ahead = False
        for name in ("record", "submit", "wait", "spin"):
            monkeypatch.setattr(device._engine, name, getattr(self, name))
        monkeypatch.setattr(queue, "time", self)

    def perf_counter(self):
        return self._now

    def record(self, commands):
        recording = self._record(commands)
        dispatches = [one for one in commands if isinstance(one, Dispatch)]
        self._recorded[recording] = [one.x * one.y * one.z for one in dispatches]
        return recording

    def submit(self, recording):
        groups = self._recorded.pop(recording)
        seconds = sum(map(self.seconds, groups))
        number = self._submit(recording)
        self._ends[number] = self._busy_until = max(self._now, self._busy_until) + seconds
        if groups:
            self.submissions.append(seconds)
        return number

    def wait(self, number):
        self._wait(number)
        self._now = max(self._now, self._ends[number])

    def spin(self, seconds):
        return False
