"""Recording a program's next runs while the device works on the last.

A command buffer serves once, and recording one takes as long as small dispatches run. About half of
that time is Python's and half the driver's. A long program leaves the driver's half to another
thread, and stays two runs ahead so that the halves of successive runs overlap.
"""

from __future__ import annotations

from collections import deque

from wgconv.runtime.commands import Command, Recording
from wgconv.runtime.costs import Cost
from wgconv.runtime.errands import Task
from wgconv.runtime.native import Gpu
from wgconv.runtime.queue import Queue

# With fewer, waking a thread costs more than it hides.
_MANY_COMMANDS = 48
# The wait for another thread must end: the cycle collector may run a finaliser there that waits for
# the device's lock.
_PATIENCE_PER_COMMAND = 2e-5


class Replay:
    """Commands that run again and again. Its users hold the device's lock."""

    def __init__(self, gpu: Gpu, queue: Queue, commands: list[Command]) -> None:
        self.commands = commands
        self._gpu = gpu
        self._queue = queue
        self._ahead: deque[Recording | Task[Recording]] = deque()
        self._ahead_of: list[Command] = []

    def submit(self, commands: list[Command], cost: Cost) -> int:
        """Submit `self.commands`, alone or amid copies. Returns the number to wait for."""
        gpu, ahead = self._gpu, self._ahead
        gpu.check()
        if commands != self._ahead_of:
            ahead.clear()
            self._ahead_of = commands
        number = self._queue.submit(self._next() or gpu.record(commands), cost)
        if not gpu.can_record_ahead:
            return number
        if len(commands) < _MANY_COMMANDS:
            ahead.append(gpu.record_ahead(commands)())
        else:
            while len(ahead) < 2:
                ahead.append(Task(gpu.record_ahead(commands)))
        return number

    def _next(self) -> Recording | None:
        """What was recorded ahead, if there is such a thing and it is ready soon."""
        following = self._ahead.popleft() if self._ahead else None
        if not isinstance(following, Task):
            return following
        try:
            return following.result(_PATIENCE_PER_COMMAND * len(self._ahead_of))
        except TimeoutError:
            return None
