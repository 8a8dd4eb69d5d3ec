"""Recording a command list's next runs while the device works on the last.

A command buffer serves once, and recording one takes as long as small dispatches run. About half of
that time is Python's and half the driver's. A long list leaves the driver's half to another
thread, and stays two runs ahead so that the halves of successive runs overlap.
"""

from __future__ import annotations

from collections import deque

from wgconv.runtime.engines.base import Engine
from wgconv.runtime.engines.commands import Command, Recording
from wgconv.runtime.scheduling.costs import Cost
from wgconv.runtime.scheduling.queue import Queue
from wgconv.runtime.support.postponed import run_postponed
from wgconv.runtime.support.tasks import Task

# With fewer, waking a thread costs more than it hides.
_MANY_COMMANDS = 48
# The wait for another thread must end: the cycle collector may run a finaliser there that waits for
# the device's lock.
_TIMEOUT_PER_COMMAND = 2e-5


class Replay:
    """Commands that run again and again. Its users hold the device's lock."""

    def __init__(self, engine: Engine, queue: Queue, commands: list[Command]) -> None:
        self.commands = commands
        self._engine = engine
        self._queue = queue
        self._ahead: deque[Recording | Task[Recording]] = deque()
        self._ahead_of: list[Command] = []

    def submit(self, commands: list[Command], cost: Cost) -> int:
        """Submit `self.commands`, alone or amid copies. Returns the number to wait for."""
        engine, ahead = self._engine, self._ahead
        engine.check()
        if commands != self._ahead_of:
            ahead.clear()
            self._ahead_of = commands
        number = self._queue.submit(self._next() or engine.record(commands), cost)
        run_postponed()
        if not engine.can_record_ahead:
            return number
        if len(commands) < _MANY_COMMANDS:
            ahead.append(engine.record_ahead(commands)())
        else:
            while len(ahead) < 2:
                ahead.append(Task(engine.record_ahead(commands)))
        return number

    def _next(self) -> Recording | None:
        """What was recorded ahead, if there is such a thing and it is ready soon."""
        following = self._ahead.popleft() if self._ahead else None
        if not isinstance(following, Task):
            return following
        try:
            return following.result(_TIMEOUT_PER_COMMAND * len(self._ahead_of))
        except TimeoutError:
            return None
