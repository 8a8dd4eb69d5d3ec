"""A user's own function of device tensors, as a step of a program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from wgconv.execution.interpreter import Interpreter, Slot
from wgconv.runtime import Tensor
from wgconv.text import printable

CustomOperator = Callable[..., Tensor | Sequence[Tensor]]
"""Takes a node's inputs as tensors and its attributes by name, and gives new tensors."""


def call_custom(
    function: CustomOperator,
    label: str,
    outputs: Sequence[str],
    interpreter: Interpreter,
    *inputs: Slot | None,
) -> list[Tensor]:
    """The `apply` of an eager step, once it has its first three arguments."""
    result = function(*(None if slot is None else interpreter.tensor(slot) for slot in inputs))
    results: list[Any] = list(result) if isinstance(result, list | tuple) else [result]
    fitting = (isinstance(each, Tensor) and each.device is interpreter.device for each in results)
    if len(results) != len(outputs) or not all(fitting):
        message = (
            f"expected {len(outputs)} wgconv.Tensor on {interpreter.device.name} "
            f"from the function for {label}, got {[type(each).__name__ for each in results]}"
        )
        raise TypeError(printable(message))
    return list(map(interpreter.tensor, results))
