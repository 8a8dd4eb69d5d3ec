"""Recording a program's next run while the device works on the last.

A command buffer serves once, and recording one takes as long as small dispatches run. It stays on
the caller's thread: handing it to another costs more than it hides.
"""

from __future__ import annotations

from wgconv.runtime.commands import Command, Recording
from wgconv.runtime.costs import Cost
from wgconv.runtime.native import Gpu
from wgconv.runtime.queue import Queue


class Replay:
    """Commands that run again and again. Its users hold the device's lock."""

    def __init__(self, gpu: Gpu, queue: Queue, commands: list[Command]) -> None:
        self.commands = commands
        self._gpu = gpu
        self._queue = queue
        self._ahead: tuple[list[Command], Recording] | None = None

    def submit(self, commands: list[Command], cost: Cost) -> int:
        """Submit `self.commands`, alone or amid copies. Returns the number to wait for."""
        ahead, self._ahead = self._ahead, None
        recording = ahead[1] if ahead and ahead[0] == commands else self._gpu.record(commands)
        number = self._queue.submit(recording, cost)
        if following := self._gpu.record_ahead(commands):
            self._ahead = commands, following
        return number
