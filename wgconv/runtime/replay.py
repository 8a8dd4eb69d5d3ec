"""Recording a program's next runs while the device works on the last.

A command buffer serves once, and recording one takes as long as small dispatches run. About half of
that time is Python's and half the driver's. A long program leaves the driver's half to another
thread, and stays two runs ahead so that the halves of successive runs overlap.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

from wgconv.runtime import host
from wgconv.runtime.commands import Command, Recording
from wgconv.runtime.costs import Cost
from wgconv.runtime.native import Gpu
from wgconv.runtime.queue import Queue

# With fewer, waking a thread costs more than it hides.
_MANY_COMMANDS = 48


class Replay:
    """Commands that run again and again. Its users hold the device's lock."""

    def __init__(self, gpu: Gpu, queue: Queue, commands: list[Command]) -> None:
        self.commands = commands
        self._gpu = gpu
        self._queue = queue
        self._ahead: deque[Callable[[], Recording]] = deque()
        self._ahead_of: list[Command] = []

    def submit(self, commands: list[Command], cost: Cost) -> int:
        """Submit `self.commands`, alone or amid copies. Returns the number to wait for."""
        gpu, ahead = self._gpu, self._ahead
        gpu.check()  # A forked child would wait for a thread that it does not have.
        if commands != self._ahead_of:
            ahead.clear()
            self._ahead_of = commands
        number = self._queue.submit(ahead.popleft()() if ahead else gpu.record(commands), cost)
        if not gpu.can_record_ahead:
            return number
        if len(commands) < _MANY_COMMANDS:
            recording = gpu.record_ahead(commands)()
            ahead.append(lambda: recording)
        else:
            while len(ahead) < 2:
                ahead.append(host.workers().submit(gpu.record_ahead(commands)).result)
        return number
