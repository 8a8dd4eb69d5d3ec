"""Schedules with their memory and pipelines on a device, and the bounded store that keeps them."""

from __future__ import annotations

import warnings
from bisect import bisect_left
from collections import Counter, OrderedDict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, TypeVar

import numpy as np

from wgconv.execution import kernels
from wgconv.ir import Array, Operand
from wgconv.planning.schedule import Allocation, Schedule, StoredConstant, allocation_of
from wgconv.rounding import round_up
from wgconv.runtime import CommandList, Device, KernelCall, Slot, Task, Tensor, empty, sole_view

# Without a budget, plans that are not running may keep this much workspace between them.
_IDLE_WORKSPACE = 256 << 20

# A plan shares another's buffer if that is at most so many times the size that it needs.
_MOST_SLACK = 4

_MOST_WITH_HEADROOM = 16 << 20

_NBYTES = attrgetter("nbytes")

Key = TypeVar("Key")


@dataclass(frozen=True)
class Plan:
    """A schedule, ready to run."""

    commands: CommandList
    weights: dict[StoredConstant, Tensor]
    workspace: list[Tensor]

    inputs: list[Tensor]
    outputs: list[Tensor]
    """Both lists are empty in a direct plan, which is given the caller's tensors for each run."""

    status: Tensor | None
    """The schedule's word for failures."""


class _Shared(Generic[Key]):
    """Tensors by key, each kept for as long as a plan uses it."""

    def __init__(self) -> None:
        self.tensors: dict[Key, Tensor] = {}
        self.keys: dict[Key, Key] = {}
        self.nbytes = 0
        self._users: Counter[Key] = Counter()

    def add(self, tensors: Mapping[Key, Tensor]) -> None:
        for key, tensor in tensors.items():
            if key not in self.tensors:
                self.tensors[key], self.keys[key] = tensor, key
                self.nbytes += tensor.nbytes
            self._users[key] += 1

    def remove(self, keys: Iterable[Key]) -> None:
        for key in keys:
            self._users[key] -= 1
            if not self._users[key]:
                del self._users[key], self.keys[key]
                self.nbytes -= self.tensors.pop(key).nbytes

    def bytes_with(self, tensors: Mapping[Key, Tensor]) -> int:
        """What it would hold with these too."""
        return self.nbytes + sum(t.nbytes for key, t in tensors.items() if key not in self.tensors)


class Plans:
    """One network's plans on one device. They share weights, and workspace too.

    Only one of them runs at a time: the caller holds a lock.
    """

    def __init__(self, device: Device, budget: int | None) -> None:
        self._device, self._budget = device, budget
        self._plans: OrderedDict[tuple[Schedule, bool], Plan] = OrderedDict()
        self._weights: _Shared[StoredConstant] = _Shared()
        self._workspace: _Shared[int] = _Shared()
        self.take_turns = False
        """Whether a call runs one plan after another, so that the largest is never idle."""

    @property
    def weights(self) -> Mapping[StoredConstant, StoredConstant]:
        """The constants that are on the device, each by any that equals it."""
        return self._weights.keys

    def get(self, schedule: Schedule, direct: bool) -> Plan:
        key = schedule, direct
        if key not in self._plans:
            plan = self._plans[key] = self._make(schedule, direct)
            self._weights.add(plan.weights)
            self._workspace.add(_by_identity(plan.workspace))
        self._plans.move_to_end(key)
        return self._plans[key]

    def drop(self, schedules: Iterable[Schedule]) -> None:
        for schedule in schedules:
            for direct in (False, True):
                self._remove((schedule, direct))

    def _remove(self, key: tuple[Schedule, bool]) -> None:
        if plan := self._plans.pop(key, None):
            self._weights.remove(plan.weights)
            self._workspace.remove(map(id, plan.workspace))

    def _make(self, schedule: Schedule, direct: bool) -> Plan:
        groups = schedule.buffers(with_ends=not direct)
        sizes = [sharers[0].nbytes for sharers in groups]
        constants = {
            allocation.constant: allocation
            for allocation in schedule.allocations
            if allocation.constant
        }
        found = ((weight, self._weights.tensors.get(weight)) for weight in constants)
        weights = {weight: tensor for weight, tensor in found if tensor is not None}
        missing = [weight for weight in constants if weight not in weights]
        shared = self._spare(sizes, schedule.weight_bytes)
        new_bytes = sum(constants[weight].nbytes for weight in missing)
        new_bytes += sum(size for i, size in enumerate(sizes) if i not in shared)
        self._evict(weights, _by_identity(shared.values()), new_bytes)
        workspace = [
            shared[i] if i in shared else self._allocate(self._with_headroom(size))
            for i, size in enumerate(sizes)
        ]
        weights |= {weight: self._allocate(constants[weight].nbytes) for weight in missing}

        memory: dict[Allocation, Tensor | Slot] = {b: Slot(i) for i, b in enumerate(schedule.ends)}
        memory |= {allocation: weights[weight] for weight, allocation in constants.items()}
        placed = {
            b: buffer
            for buffer, allocations in zip(workspace, groups, strict=True)
            for b in allocations
        }
        # NumPy packs the weights, without the interpreter's lock, while the pipelines are built.
        packing = {weight: Task(stored_array, weight) for weight in missing}
        commands = self._commands(schedule, {**memory, **placed})
        for weight in missing:
            array = packing.pop(weight).result()
            weights[weight].view(array.shape, array.dtype).write(array)

        def views(operands: list[Operand]) -> list[Tensor]:
            return [
                sole_view(placed[allocation_of(operand)], operand.shape, operand.dtype)
                for operand in operands
                if not direct
            ]

        word = schedule.status and schedule.status.constant
        status = weights[word].view((1,), word.dtype) if word else None
        ends = views(schedule.inputs), views(schedule.outputs)
        return Plan(commands, weights, workspace, *ends, status)

    def _with_headroom(self, nbytes: int) -> int:
        """After one new size come others, such as a cache that grows by a token at each call."""
        if self._budget is not None or not self._plans or nbytes > _MOST_WITH_HEADROOM:
            return nbytes
        return min(round_up(nbytes + nbytes // 4, 16), self._device.max_binding_bytes)

    def _allocate(self, nbytes: int) -> Tensor:
        return empty((nbytes // 4,), "float32", self._device)

    def _commands(
        self, schedule: Schedule, memory: Mapping[Allocation, Tensor | Slot]
    ) -> CommandList:
        calls = [
            KernelCall(
                kernels.kernel(self._device, launch.shader, launch.defines, launch.constants),
                tuple(memory[allocation] for allocation in launch.allocations),
                launch.groups,
                launch.push,
                launch.flops,
                launch.repeats,
            )
            for launch in schedule.launches
        ]
        latest = next(reversed(self._plans.values()), None)
        return CommandList(self._device, calls, latest.commands if latest else None)

    def _spare(self, sizes: list[int], weight_bytes: int) -> dict[int, Tensor]:
        """Other plans' buffers that can serve, by their index in `sizes`."""
        buffers = sorted(self._workspace.tensors.values(), key=_NBYTES)
        shared = {}
        for i, size in enumerate(sizes):
            smallest = bisect_left(buffers, size, key=_NBYTES)
            if smallest < len(buffers) and buffers[smallest].nbytes <= _MOST_SLACK * size:
                shared[i] = buffers.pop(smallest)
        total = weight_bytes + sum(sizes) + sum(t.nbytes - sizes[i] for i, t in shared.items())
        return shared if self._budget is None or total <= self._budget else {}

    def _evict(
        self, weights: Mapping[StoredConstant, Tensor], shared: Mapping[int, Tensor], new_bytes: int
    ) -> None:
        """Drop the oldest plans until a new one fits, which keeps some of their memory."""

        def crowded() -> bool:
            workspace = self._workspace.bytes_with(shared)
            if self._budget is not None:
                return workspace + self._weights.bytes_with(weights) + new_bytes > self._budget
            idle = workspace - _bytes(shared.values())
            if self.take_turns and idle > _IDLE_WORKSPACE:
                largest = max((plan.workspace for plan in self._plans.values()), key=_bytes)
                idle -= _bytes(tensor for tensor in largest if id(tensor) not in shared)
            return idle > _IDLE_WORKSPACE

        while self._plans and crowded():
            self._remove(next(iter(self._plans)))
            self._device.wait()  # Queued work would keep the memory alive.


def _by_identity(tensors: Iterable[Tensor]) -> dict[int, Tensor]:
    return {id(tensor): tensor for tensor in tensors}


def _bytes(tensors: Iterable[Tensor]) -> int:
    return sum(tensor.nbytes for tensor in tensors)


def stored_array(stored: StoredConstant) -> Array:
    """A weight's elements, as they lie on the device."""
    weight, dtype = stored
    array = weight.array()
    try:
        with np.errstate(over="raise"):
            return np.ascontiguousarray(array, dtype).reshape(-1)
    except FloatingPointError:
        most = np.finfo(dtype).max
        message = f"a constant of shape {weight.shape} was clipped to {dtype}'s range, ±{most}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return np.ascontiguousarray(array.clip(-most, most), dtype).reshape(-1)
