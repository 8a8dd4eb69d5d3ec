"""Takes the tensors out of a module's result, and puts others in their places.

The exporter knows only the containers that were registered with it. Pickling walks any, such as
dataclasses and Hugging Face's caches, and can leave chosen objects out.
"""

from __future__ import annotations

import io
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import torch

_NUMBER_TYPES = {
    torch.SymInt: torch.int64,
    torch.SymFloat: torch.float32,
    torch.SymBool: torch.bool,
}


@dataclass(frozen=True)
class Hole:
    """The place of a tensor, or of a Python number that depends on sizes."""

    output: int
    dtype: torch.dtype
    is_number: bool


@dataclass(frozen=True)
class ResultTemplate:
    """A result without its tensors."""

    pickled: bytes
    left_out: Sequence[Any]
    """Holes, and the classes and functions that a pickle might not find again by their names."""

    def fill(self, outputs: Sequence[torch.Tensor], device: torch.device | None) -> Any:
        def restored(item: Any) -> Any:
            if not isinstance(item, Hole):
                return item
            output = outputs[item.output]
            return output.item() if item.is_number else output.to(device, item.dtype)

        unpickler = _Filler(io.BytesIO(self.pickled))
        unpickler.items = list(map(restored, self.left_out))
        return unpickler.load()


def split_result(result: Any) -> tuple[ResultTemplate, list[torch.Tensor]]:
    file = io.BytesIO()
    pickler = _Splitter(file)
    pickler.dump(result)
    left_out: list[Any] = []
    tensors = []
    for item in pickler.items:
        if isinstance(item, type | FunctionType):
            left_out.append(item)
            continue
        number_type = _NUMBER_TYPES.get(type(item))
        tensors.append(torch.scalar_tensor(item, dtype=number_type) if number_type else item)
        left_out.append(Hole(len(tensors) - 1, tensors[-1].dtype, number_type is not None))
    return ResultTemplate(file.getvalue(), left_out), tensors


class _Splitter(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.items: list[Any] = []
        self._places: dict[int, int] = {}

    def persistent_id(self, item: Any) -> int | None:
        if not isinstance(item, (torch.Tensor, type, FunctionType, *_NUMBER_TYPES)):
            return None
        if id(item) not in self._places:
            self._places[id(item)] = len(self.items)
            self.items.append(item)
        return self._places[id(item)]


class _Filler(pickle.Unpickler):
    items: Sequence[Any]

    def persistent_load(self, place: int) -> Any:
        return self.items[place]
