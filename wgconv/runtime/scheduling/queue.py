"""Batching commands into submissions, and learning from how long they take."""

from __future__ import annotations

import time
from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

from wgconv.errors import DeviceError, OutOfMemoryError
from wgconv.runtime.engines.base import Engine
from wgconv.runtime.engines.commands import Command, Recording
from wgconv.runtime.scheduling.costs import Cost
from wgconv.runtime.scheduling.stats import Stats
from wgconv.runtime.scheduling.uniforms import Uniforms

# An idle GPU gets its first commands early. Later batches grow, to spread a submission's cost.
_FIRST_BATCH = 32
_LARGEST_BATCH = 256
_MAX_IN_FLIGHT = 32
_MAX_UNSENT_BYTES = 1 << 24
_BYTES_HELD_PER_UPLOAD = 1 << 13
# A thread that sleeps in the driver wakes 50 to 200 microseconds late.
_SPIN_SECONDS = 0.01
# Calls that were timed together keep estimates that add up to this many times their total.
_MARGIN = 8


class Submission(NamedTuple):
    number: int
    costs: Sequence[Cost]
    seconds: float
    cold: bool
    submitted_at: float


class Queue:
    """The ordered work of one device. Its users hold the device's lock."""

    def __init__(
        self, engine: Engine, uniforms: Uniforms, stats: Stats, max_seconds: float, cpu: bool
    ) -> None:
        self.max_seconds = max_seconds
        self._engine = engine
        self._uniforms = uniforms
        self._stats = stats
        self._first_batch = self._batch_size = _LARGEST_BATCH if cpu else _FIRST_BATCH
        self._spins = not cpu  # A software adapter needs the core.
        self._commands: list[Command] = []
        self._costs: list[Cost] = []
        self._seconds = 0.0
        self._in_flight: deque[Submission] = deque()
        self._unsent_bytes = 0

    def add(self, commands: Sequence[Command], cost: Cost, shared: bool = False) -> None:
        """Queue commands that are short enough for one submission.

        Commands on memory that is `shared` with a wgpu-py program are submitted at once, before
        that program can destroy or map it, and in order with its own work.
        """
        if shared:
            self.submit(self._engine.record(commands), cost)
            return
        self._engine.check()
        if self._seconds + cost.seconds > self.max_seconds:
            self._submit_batch()
        self._commands += commands
        self._costs.append(cost)
        self._seconds += cost.seconds
        if len(self._commands) >= self._batch_size:
            self._submit_batch()
            self._batch_size = min(2 * self._batch_size, _LARGEST_BATCH)

    def submit(self, recording: Recording, cost: Cost) -> int:
        """Submit what is queued, then `recording`. Returns the number to wait for."""
        if self._commands:
            self._submit_batch()
        if self._in_flight:
            self._throttle()
        return self._send(recording, [cost], cost.seconds)

    def note_upload(self, size: int, shared: bool) -> None:
        """Count a direct write, whose bytes the engine holds until the next submission is done."""
        self._unsent_bytes += size + _BYTES_HELD_PER_UPLOAD
        if self._unsent_bytes > _MAX_UNSENT_BYTES:
            self.wait()
        elif shared:
            self.flush()

    def flush(self, uploads: bool = True) -> int:
        """Submit what is queued. Returns the number to wait for."""
        self._engine.check()
        self._submit_batch()
        if uploads and self._unsent_bytes:
            self._send(self._engine.record([]), [], 0.0)
        return self._in_flight[-1].number if self._in_flight else 0

    def wait(self, number: int | None = None) -> None:
        """Wait for a submission and those before it, or else for all work, submitted or not."""
        if number is None:
            number = self.flush()
        in_flight = self._in_flight
        for_all = bool(in_flight) and in_flight[-1].number <= number
        done = for_all and self._spins and self._engine.spin(_SPIN_SECONDS)
        while in_flight and in_flight[0].number <= number:
            self._retire(done)
        if not in_flight:
            self._batch_size = self._first_batch

    def time(self, commands: Sequence[Command]) -> tuple[float, bool]:
        """Run commands alone. Returns their seconds, and whether compiling may be among them."""
        self.wait(self.flush(uploads=False))
        recording = self._engine.record(commands)
        start = time.perf_counter()
        self.wait(self._send(recording, [], 0.0))
        return time.perf_counter() - start, recording.cold

    def _submit_batch(self) -> None:
        if not self._commands:
            return
        self._throttle()
        try:
            recording = self._engine.record(self._commands)
        except OutOfMemoryError:
            raise  # The commands stay queued, for when memory has been freed.
        except DeviceError as error:
            # Calls that have long returned will never run, so no later result can be trusted.
            self._engine.failure = self._engine.failure or str(error)
            raise
        try:
            self._send(recording, self._costs, self._seconds)
        finally:  # Wherever Ctrl-C lands, calls that have returned must run exactly once.
            if recording.submitted:
                self._commands, self._costs, self._seconds = [], [], 0.0

    def _throttle(self) -> None:
        """Stay close enough to the device that a wait is short, and Ctrl-C is heard."""
        in_flight = self._in_flight
        while len(in_flight) >= _MAX_IN_FLIGHT or (
            len(in_flight) > 1 and sum(one.seconds for one in in_flight) > self.max_seconds
        ):
            self._retire()

    def _send(self, recording: Recording, costs: Sequence[Cost], seconds: float) -> int:
        self._uniforms.upload()
        now = time.perf_counter()
        number = self._engine.submit(recording)
        self._in_flight.append(Submission(number, costs, seconds, recording.cold, now))
        self._stats.submissions += 1
        self._unsent_bytes = 0
        return number

    def _retire(self, done: bool = False) -> None:
        """Wait for the oldest submission, and correct estimates that its time proves wrong."""
        oldest = self._in_flight[0]
        start = time.perf_counter()
        if not done:
            self._engine.wait(oldest.number)
        end = time.perf_counter()
        self._in_flight.popleft()
        at_least, at_most = end - start, end - oldest.submitted_at
        if at_most < oldest.seconds:
            shrink = min(1.0, _MARGIN * at_most / oldest.seconds) or 1.0
            # A network's run has one cost, and making a Counter takes microseconds.
            counted = Counter(oldest.costs) if len(oldest.costs) > 1 else {oldest.costs[0]: 1}
            for cost, repeats in counted.items():
                bound = min(at_most / repeats, cost.seconds * shrink)
                if bound < cost.seconds:
                    cost.measured(bound)
        elif at_least > max(self.max_seconds, 2 * oldest.seconds) and not oldest.cold:
            for cost in set(oldest.costs):
                if cost.seconds:
                    cost.measured(min(at_least, cost.seconds * at_least / oldest.seconds))
