"""Recording a program's next run while the device works on the last.

A command buffer serves once, and recording one takes as long as small dispatches run.
"""

from __future__ import annotations

from collections import deque
from concurrent.futures import Future

from wgconv.runtime import host
from wgconv.runtime.commands import Command, Recording
from wgconv.runtime.costs import Cost
from wgconv.runtime.native import Gpu
from wgconv.runtime.queue import Queue

MANY_COMMANDS = 24
"""So many are worth a submission, and a thread, of their own."""


class Replay:
    """Commands that run again and again. Its users hold the device's lock."""

    def __init__(self, gpu: Gpu, queue: Queue, commands: list[Command]) -> None:
        self.commands = commands
        self._gpu = gpu
        self._queue = queue
        self._recorded: list[Command] = []
        self._ahead: deque[Future[Recording]] = deque()

    def submit(self, commands: list[Command], cost: Cost) -> int:
        """Submit `self.commands`, alone or amid copies. Returns the number to wait for."""
        if commands != self._recorded:
            self._ahead.clear()
            self._recorded = commands
        late = bool(self._ahead) and not self._ahead[0].done()
        recording = self._ahead.popleft().result() if self._ahead else self._gpu.record(commands)
        number = self._queue.submit(recording, cost)
        if self._gpu.can_record_ahead:
            # Where the host is the slower side, go two runs ahead: the halves then overlap.
            for _ in range(2 if late and not self._ahead else 1):
                self._ahead.append(self._record_ahead(commands))
        return number

    def _record_ahead(self, commands: list[Command]) -> Future[Recording]:
        finish = self._gpu.record_ahead(commands)
        if len(commands) >= MANY_COMMANDS:
            return host.workers().submit(finish)
        finished: Future[Recording] = Future()
        finished.set_result(finish())
        return finished
