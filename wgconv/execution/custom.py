"""A user's own function of device tensors, as a step of a program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from wgconv.execution.interpreter import Interpreter, Slot
from wgconv.ir.types import element_type
from wgconv.runtime import Tensor, tensor
from wgconv.text import printable

CustomOperator = Callable[..., Tensor | Sequence[Tensor]]
"""Takes a node's inputs as tensors and its attributes by name, and gives new tensors.

The inputs are copies, so it may also change them and give them back.
"""


def call_custom(
    function: CustomOperator,
    label: str,
    outputs: Sequence[str],
    interpreter: Interpreter,
    *inputs: Slot | None,
) -> list[Tensor]:
    """The `apply` of an eager step, once it has its first three arguments."""
    result = function(*(None if slot is None else _own(slot, interpreter) for slot in inputs))
    results: list[Any] = list(result) if isinstance(result, list | tuple) else [result]
    if len(results) != len(outputs) or not all(isinstance(each, Tensor) for each in results):
        kinds = [type(each).__name__ for each in results]
        message = (
            f"expected {len(outputs)} wgconv.Tensor from the function for {label}, got {kinds}"
        )
        raise TypeError(printable(message))
    if any(each.device is not interpreter.device for each in results):
        message = (
            f"the function for {label} gave a tensor of another Device than the network's: "
            "make it with the `device` of an input"
        )
        raise TypeError(printable(message))
    return [_in_graph_type(each) for each in results]


def _own(slot: Slot, interpreter: Interpreter) -> Tensor:
    return _in_graph_type(interpreter.tensor(slot))


def _in_graph_type(data: Tensor) -> Tensor:
    """With its floats as float32."""
    dtype = element_type(data.dtype)
    return data if data.dtype == dtype else tensor(data.numpy().astype(dtype), data.device)
