"""A network's inputs and outputs as they are declared, and the checks of what a call gives them."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wgconv.execution.executor import Data
from wgconv.ir import FLOAT, HALF, Array, DType, Shape, Value
from wgconv.ir.types import element_type
from wgconv.runtime import Tensor, as_array

Dims = tuple[int | str | None, ...]
"""A declared shape. A name or None stands for a size that each call may choose."""

PortData = Data | list[Data]
"""An input or a result of a call."""


@dataclass(frozen=True)
class Port:
    """An input or an output of a network, as far as it is known before a call."""

    name: str
    shape: Dims | None = None
    """None where even the rank is open."""

    on_host: bool = False
    """An input whose values decide the graph (sizes, axes): each new value is a new plan."""

    dtype: DType = FLOAT
    """As the model declares it. Floats of any width are taken, and come out as float32."""

    sequence: bool = False
    """Whether it is a list of tensors of that type, and not one."""

    @cached_property
    def _element_type(self) -> DType:
        return element_type(self.dtype)

    def __str__(self) -> str:
        shape = "any shape" if self.shape is None else _shown(self.shape)
        shape = f"sequence of {shape}" if self.sequence else shape
        return f"{self.name}: {shape}" + ("" if self.dtype == FLOAT else f" {self.dtype}")


def accept(port: Port, given: Any) -> PortData:
    """What a caller gave for an input: arrays, or tensors that kernels can read as they are."""
    if not port.sequence:
        return _accept_one(port, given)
    if not isinstance(given, list | tuple):
        raise TypeError(f"expected a list for input {port.name!r}, got {type(given).__name__}")
    return [_accept_one(port, item) for item in given]


def tensors_in(arguments: Iterable[Any]) -> list[Tensor]:
    """The device tensors among arguments, and in their sequences."""
    items = (item for each in arguments for item in (each if isinstance(each, list) else [each]))
    return [item for item in items if isinstance(item, Tensor)]


def _accept_one(port: Port, given: Any) -> Data:
    wanted = port._element_type
    if isinstance(given, Tensor) and not port.on_host:
        if given.dtype == wanted or (given.dtype, wanted) == (HALF, FLOAT):
            return given
        if wanted == FLOAT:
            raise TypeError(
                f"expected a float32 or float16 tensor for input {port.name!r}, got {given.dtype}"
            )
    array = numbers(given, f"input {port.name!r}")
    return array if wanted in (FLOAT, array.dtype) else _converted_exactly(array, port)


def _converted_exactly(array: Array, port: Port) -> Array:
    with np.errstate(invalid="ignore"):
        converted = array.astype(port._element_type)
        # A negative number and its image among the unsigned ones convert into each other.
        kept = (converted.astype(array.dtype) == array) & ((converted < 0) == (array < 0))
    if not kept.all():
        raise ValueError(
            f"expected values that {port.dtype} holds for input {port.name!r}, "
            f"got {array[~kept].flat[0]}"
        )
    return converted


def check_shape(port: Port, shape: Shape) -> None:
    if port.shape is None or _matches(port.shape, shape):
        return
    message = f"expected shape {_shown(port.shape)} for input {port.name!r}, got {shape}"
    if len(port.shape) == 4 and _matches(port.shape, shape[:1] + shape[-1:] + shape[1:-1]):
        message += "; it looks channels-last, so use transpose(0, 3, 1, 2)"
    raise ValueError(message)


def numbers(given: Any, what: str) -> Array:
    """Anything that NumPy can read as real numbers."""
    array = as_array(given, what)
    if array.dtype.kind == "V" and array.dtype.name == "bfloat16":
        return array.astype(FLOAT)
    if array.dtype.kind not in "fiub":
        kind = f"dtype {array.dtype}" if array is given else type(given).__name__
        raise TypeError(f"expected an array of real numbers for {what}, got {kind}")
    return array


def in_order(ports: Sequence[Port], args: Sequence[Any], named: Mapping[str, Any]) -> Sequence[Any]:
    """One argument for each port, from those given by position, by name, or in one dict."""
    if len(args) == 1 and isinstance(args[0], dict):
        return in_order(ports, [], {**args[0], **named})
    if len(args) == len(ports) and not named:
        return args
    names = [port.name for port in ports]
    if len(args) > len(names) or set(named) != set(names[len(args) :]):
        came = f"{len(args)} by position" + (f" and {list(named)} by name" if named else "")
        raise TypeError(f"expected the inputs {names}, got {came}")
    return [*args, *(named[name] for name in names[len(args) :])]


def by_output(ports: Sequence[Port], out: Any) -> Mapping[str, Any]:
    """What `out=` asks for outputs to be written to, by their names."""
    if out is None:
        return {}
    names = [port.name for port in ports]
    if not isinstance(out, dict):
        if len(names) != 1:
            raise TypeError(f"expected a dict by the names {names} for out")
        return {names[0]: out}
    for name in out:
        if name not in names:
            raise ValueError(f"expected one of the outputs {names} in out, got {name!r}")
    return dict(out)


def as_place(given: Any) -> Data:
    """The memory behind an item of `out=`."""
    torch = sys.modules.get("torch")  # Whoever has its tensors has imported it.
    if torch and isinstance(given, torch.Tensor):
        if given.requires_grad or not given.is_cpu or given.dtype == torch.bfloat16:
            raise TypeError("expected a torch tensor for out that its .numpy() can view")
        given = given.numpy()
    if not isinstance(given, Tensor | np.ndarray):
        raise TypeError(f"expected an array or a tensor for out, got {type(given).__name__}")
    if isinstance(given, np.ndarray) and not given.flags.writeable:
        raise ValueError("expected a writable array for out, got a read-only one")
    return given


def check_place(place: Data, result: Value) -> None:
    """Whether a result can be written there with nothing lost but the last bits of floats."""
    if result.dtype == FLOAT and place.dtype.kind != "f":
        raise TypeError(f"expected floats for out, got {place.dtype}")
    if isinstance(place, Tensor) and place.dtype != result.dtype:
        raise TypeError(f"expected a {result.dtype} tensor for out, got {place.dtype}")
    if result.dtype != FLOAT and not np.can_cast(result.dtype, place.dtype):
        raise TypeError(f"expected an array that holds {result.dtype} for out, got {place.dtype}")
    if place.shape != result.shape:
        raise ValueError(f"expected out of shape {result.shape}, got {place.shape}")


def _matches(declared: Dims, shape: Shape) -> bool:
    pairs = zip(declared, shape, strict=False)
    return len(declared) == len(shape) and all(d == n for d, n in pairs if isinstance(d, int))


def _shown(dims: Dims) -> str:
    return "(" + ", ".join("?" if size is None else str(size) for size in dims) + ")"
