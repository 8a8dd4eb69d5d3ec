"""`CommandList`: calls of our own kernels that are prepared once and run again and again."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from wgconv.runtime.devices.device import Device, with_device_lock
from wgconv.runtime.engines.commands import Triple
from wgconv.runtime.kernels import pacing, timing
from wgconv.runtime.kernels.arguments import Arguments
from wgconv.runtime.kernels.dispatch import PreparedDispatch
from wgconv.runtime.kernels.pipeline import PLAIN
from wgconv.runtime.kernels.trusted import TrustedKernel
from wgconv.runtime.resources.tensors import Tensor
from wgconv.runtime.scheduling.costs import Cost, estimate
from wgconv.runtime.scheduling.replay import Replay
from wgconv.runtime.support.checks import Array
from wgconv.runtime.support.lifetimes import BoundedCache, keep_alive
from wgconv.runtime.support.tasks import Task

_BINDINGS = 64
# A run of so many dispatches is worth a submission of its own.
_MANY_DISPATCHES = 24
_KEY = operator.attrgetter("_key")

Item = TypeVar("Item")


@dataclass(frozen=True)
class Slot:
    """Stands for one of the tensors that each run is given."""

    index: int


@dataclass(frozen=True)
class KernelCall:
    """A dispatch, with its buffers in binding order. `flops` guides the pacing of a first run."""

    kernel: TrustedKernel
    buffers: Sequence[Tensor | Slot]
    groups: Triple
    push: Mapping[str, Any] | None = None
    flops: float = 0.0
    repeats: int = 1
    """How often it runs in a row."""

    def is_same(self, other: KernelCall) -> bool:
        """Tensors and push values count as the same only if they are one object."""
        return (
            self.push is other.push
            and (self.kernel, self.groups, self.flops) == (other.kernel, other.groups, other.flops)
            and (self.repeats, len(self.buffers)) == (other.repeats, len(other.buffers))
            and all(map(operator.is_, self.buffers, other.buffers))
        )


@dataclass(eq=False, slots=True)
class _BoundList:
    """A command list with tensors in its slots."""

    dispatches: list[PreparedDispatch]
    replay: Replay | None
    """All its commands, where nothing but their length can call for special handling."""


class CommandList:
    """Calls that run in order, and are partitioned like those of any kernel.

    Where an `earlier` list has the same call in the same place, they share its bind groups.
    """

    def __init__(
        self, device: Device, calls: Sequence[KernelCall], earlier: CommandList | None = None
    ) -> None:
        self.device = device
        self._positions = [at for at, call in enumerate(calls) if 0 not in call.groups]
        self._count = len(calls)
        self._calls = [calls[at] for at in self._positions]
        self._prepare(earlier)
        self._bound: BoundedCache[_BoundList] = BoundedCache(_BINDINGS)
        keep_alive(self, self._calls, self._fixed, self._bound)

    @with_device_lock
    def _prepare(self, earlier: CommandList | None) -> None:
        _build([call.kernel for call in self._calls])
        self._costs: list[Cost] = []
        self._fixed: list[PreparedDispatch | None] = []
        for at, call in enumerate(self._calls):
            if earlier and at < len(earlier._calls) and call.is_same(earlier._calls[at]):
                self._calls[at] = earlier._calls[at]
                cost, fixed = earlier._costs[at], earlier._fixed[at]
            else:
                cost = Cost(self._estimate(call))
                fixed = None if Slot in map(type, call.buffers) else self._dispatch(call, cost, ())
            self._costs.append(cost)
            self._fixed.append(fixed)
        self._total = Cost(self._seconds())

    @with_device_lock
    def run(self, *slots: Tensor) -> None:
        """Queue one run. It blocks only while long work is paced."""
        device = self.device
        bound = self._bound.get(tuple(map(_KEY, slots))) or self._bind(slots)
        queue, replay = device._queue, bound.replay
        if self._total.seconds > queue.max_seconds:
            pacing.run_all(device, bound.dispatches)
            self._total.measured(self._seconds())
        elif replay is not None:
            count = len(replay.commands)
            if count < _MANY_DISPATCHES:
                queue.add(replay.commands, self._total)
            else:
                replay.submit(replay.commands, self._total)
            device.stats.dispatches += count
        else:
            for dispatch in bound.dispatches:
                pacing.run(device, dispatch)

    @with_device_lock
    def exchange(
        self,
        uploads: Sequence[tuple[Tensor, Array]],
        downloads: Sequence[Tensor],
        slots: Sequence[Tensor] = (),
        out: Sequence[Array | None] | None = None,
    ) -> list[Array]:
        """Write arrays to tensors, run, and read tensors back, each into its `out` if it has one.

        Where the work is short this takes one submission, which was recorded during the last.
        """
        reads = [
            (tensor, tensor._blank() if array is None else array)
            for tensor, array in zip(downloads, out or [None] * len(downloads), strict=True)
        ]
        for tensor, array in (*uploads, *reads):
            if array.shape != tensor.shape:
                raise ValueError(f"expected an array of shape {tensor.shape}, got {array.shape}")
        device = self.device
        bound = self._bound.get(tuple(map(_KEY, slots))) or self._bind(slots)
        if bound.replay is not None and self._total.seconds <= device._queue.max_seconds:
            device._transfers.round_trip(uploads, bound.replay, self._total, reads)
            device.stats.dispatches += len(bound.dispatches)
        else:
            for tensor, array in uploads:
                tensor.write(array)
            self.run(*slots)
            for tensor, array in reads:
                tensor.numpy(array)
        if device._indirect.unchecked:
            device._indirect.check()
        return [array for _, array in reads]

    @with_device_lock
    def time(self, *slots: Tensor) -> float:
        """Run once, alone, and return the seconds from submission to end."""
        device = self.device
        replay = self._bind(slots).replay
        if replay is None or self._total.seconds > device._queue.max_seconds:
            return timing.by_host_clock(device, lambda: self.run(*slots))
        device.stats.dispatches += len(replay.commands)
        return device._queue.time(replay.commands)[0]

    @with_device_lock
    def profile(self, *slots: Tensor) -> list[float]:
        """Run once, and return the seconds of each call on the device, and of reading its clock."""
        result = [0.0] * self._count
        seconds = timing.measure(self.device, self._bind(slots).dispatches)
        for at, taken in zip(self._repeated(self._positions), seconds, strict=True):
            result[at] += taken
        return result

    def _repeated(self, items: Sequence[Item]) -> list[Item]:
        """One item for each call, as often as the call runs."""
        result = []
        for item, call in zip(items, self._calls, strict=True):
            result += [item] * call.repeats
        return result

    def _seconds(self) -> float:
        pairs = zip(self._costs, self._calls, strict=True)
        return sum(cost.seconds * call.repeats for cost, call in pairs)

    def _estimate(self, call: KernelCall) -> float:
        threads = math.prod(call.groups) * math.prod(call.kernel.local_size)
        return estimate(self.device.adapter.kind, call.flops, threads)

    def _dispatch(self, call: KernelCall, cost: Cost, slots: Sequence[Tensor]) -> PreparedDispatch:
        signature = call.kernel.signature
        tensors = [slots[one.index] if isinstance(one, Slot) else one for one in call.buffers]
        push = signature.pack_push(call.push)
        arguments = Arguments(self.device, signature, signature.match(tensors, {}), push)
        return PreparedDispatch(self.device, call.kernel.variants, arguments, call.groups, cost)

    def _bind(self, slots: Sequence[Tensor]) -> _BoundList:
        dispatches = [
            fixed or self._dispatch(call, cost, slots)
            for fixed, call, cost in zip(self._fixed, self._calls, self._costs, strict=True)
        ]
        replay = None
        if all(dispatch.simple and not dispatch.shared for dispatch in dispatches):
            commands = self._repeated([dispatch.whole for dispatch in dispatches])
            replay = Replay(self.device._engine, self.device._queue, [*commands])
        bound = _BoundList(self._repeated(dispatches), replay)
        if not any(dispatch.shared or dispatch.copies_in for dispatch in dispatches):
            owners = [tensor._buffer.owner for tensor in slots]
            self._bound.put(tuple(map(_KEY, slots)), bound, owners)
        return bound


def _build(kernels: Sequence[TrustedKernel]) -> None:
    """Translate here, while other threads wait for the driver to compile what is translated."""
    compiling = []
    for kernel in dict.fromkeys(kernels):
        if not kernel.variants.built(PLAIN):
            kernel.variants.translation(PLAIN)
            compiling.append(Task(kernel.variants.pipeline, PLAIN))
    for pipeline in compiling:
        pipeline.result()
