"""One call of a program that is no single graph, from its inputs to its results."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from wgconv.execution.executor import Data, Executor, copied
from wgconv.execution.interpreter import Interpreter, Slot
from wgconv.execution.ports import Port, PortData, check_place, check_shape
from wgconv.execution.profile import Profiler
from wgconv.execution.program import Program
from wgconv.ir import Value
from wgconv.ir.types import element_type
from wgconv.runtime import Tensor, tensor


class SegmentedCall:
    """Checks what is `given` for each of the program's inputs, and runs the interpreter on it."""

    def __init__(
        self,
        program: Program,
        executor: Executor,
        given: Sequence[PortData],
        profiler: Profiler | None = None,
    ) -> None:
        pairs = list(zip(program.inputs, given, strict=True))
        shapes = {port.name: item.shape for port, item in pairs if not isinstance(item, list)}
        self._program, self._slots = program, {port.name: _slot(port, item) for port, item in pairs}
        self._interpreter = Interpreter(program, executor, shapes, profiler)

    def run(
        self,
        targets: Mapping[str, Data],
        on_device: bool,
        progress: Callable[[int, int], None] | None,
    ) -> dict[str, PortData]:
        """Results that are the caller's own: in `targets`, else as tensors or arrays."""
        names = tuple(port.name for port in self._program.outputs)
        if progress:
            progress(0, 1)  # The number of tiles is not known beforehand.
        steps = tuple(self._program.steps)
        slots = self._interpreter.run(steps, self._slots, names, () if on_device else names)
        results: dict[str, PortData] = {}
        for name, slot in zip(names, slots, strict=True):
            if isinstance(slot, tuple):
                results[name] = [self._copy(element, on_device) for element in slot]
            else:
                results[name] = self._copy(slot, on_device)
        # Only now, since a target may be an input, and another result may be that input too.
        for name, target in targets.items():
            if isinstance(result := results[name], list):
                raise TypeError(f"expected no out for {name!r}, which is a sequence")
            check_place(target, Value(result.shape, result.dtype))
            results[name] = copied(result, target)
        if progress:
            progress(1, 1)
        return results

    @property
    def float32_inputs(self) -> list[str]:
        """After a run, the inputs that were never stored as float16."""
        return [name for name, slot in self._slots.items() if not self._interpreter.narrowed(slot)]

    def _copy(self, slot: Slot, on_device: bool) -> Data:
        data = self._interpreter.data(slot)
        if data.dtype != element_type(data.dtype):
            data = np.asarray(data, element_type(data.dtype))
        if on_device:
            return tensor(data, self._interpreter.device, narrow=False)
        return data.numpy() if isinstance(data, Tensor) else data.copy()


def _slot(port: Port, given: PortData) -> Slot:
    def as_data(item: Data) -> Data:
        return item if isinstance(item, Tensor) else np.asarray(item, element_type(port.dtype))

    if isinstance(given, list):
        return tuple(map(as_data, given))
    check_shape(port, given.shape)
    return Value.literal(np.asarray(given, port.dtype)) if port.on_host else as_data(given)
