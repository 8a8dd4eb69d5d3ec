"""One of torch.compile's graphs, exported with the weights and the numbers of one call built in.

Such a graph takes everything as arguments: data, parameters, buffers, and its dynamic sizes.
"""

from __future__ import annotations

import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from wgconv.errors import ModelError
from wgconv.frontends.torch.module import ExportedModule


@dataclass(frozen=True)
class Roles:
    """What each argument of a graph is, by its position."""

    data: Mapping[int, Sequence[int]]
    """Tensors that are given on each call, with their dynamic axes."""

    weights: Sequence[int]
    sizes: Mapping[int, tuple[int, int]]
    """Integers that are the size of some data: its position, and the axis."""

    numbers: Sequence[int]

    @staticmethod
    def of(graph: torch.fx.GraphModule) -> Roles:
        nodes = graph.graph.find_nodes(op="placeholder")
        examples = [node.meta["example_value"] for node in nodes]
        data, weights, others = {}, [], []
        for index, (node, example) in enumerate(zip(nodes, examples, strict=True)):
            if not isinstance(example, torch.Tensor) or _is_python_float(node, example):
                others.append(index)
            # Only its name tells a buffer. Either role gives the same result for any tensor.
            elif isinstance(example, torch.nn.Parameter) or "_buffers_" in node.name:
                weights.append(index)
            else:
                data[index] = [a for a, size in enumerate(example.shape) if type(size) is not int]
        axes = {str(examples[i].shape[axis]): (i, axis) for i in data for axis in data[i]}
        sizes = {i: axes[str(examples[i])] for i in others if str(examples[i]) in axes}
        return Roles(data, weights, sizes, [index for index in others if index not in sizes])

    def numbers_in(self, args: Sequence[Any]) -> dict[int, Any]:
        """NumPy's floats have `.item()` too, and are constants to the exporter."""
        return {
            index: np.float64(args[index].item()) if torch.is_tensor(args[index]) else args[index]
            for index in self.numbers
        }


def _is_python_float(node: torch.fx.Node, example: torch.Tensor) -> bool:
    """A float that may vary comes as a tensor, of which the graph only takes `.item()`."""
    return example.dtype == torch.float64 and all(user.target == "item" for user in node.users)


class WeightStamp:
    """Tells whether a tensor is still the one, with the same values, that was exported.

    PyTorch counts no write through `.data` or NumPy, so only a comparison with a copy finds those.
    With `freezing`, the user has promised that there are none.
    """

    def __init__(self, tensor: torch.Tensor, freezing: bool) -> None:
        self.tensor = weakref.ref(tensor)
        self._state, self._memory = _state_of(tensor), _memory_of(tensor)
        self._copy = None if freezing else self._memory.clone()

    def matches(self, tensor: torch.Tensor) -> bool:
        if self.tensor() is not tensor or self._state != _state_of(tensor):
            return False
        return self._copy is None or bool(torch.equal(self._memory, self._copy))


def _state_of(tensor: torch.Tensor) -> tuple[int, int | None]:
    return tensor.data_ptr(), None if tensor.is_inference() else tensor._version


def _memory_of(tensor: torch.Tensor) -> torch.Tensor:
    """A view of the bytes from its first element to its last, in whole words where they are so."""
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    start, size = (n * tensor.element_size() for n in (tensor.storage_offset(), last + 1))
    storage = torch.empty(0, dtype=torch.uint8, device=tensor.device)
    memory = storage.set_(tensor.untyped_storage())[start : start + size]
    return memory if start % 8 or len(memory) % 8 else memory.view(torch.int64)


class FrozenGraph:
    """A graph on the device, for the calls that have the same weights and numbers as the first."""

    def __init__(
        self,
        graph: torch.fx.GraphModule,
        roles: Roles,
        args: Sequence[Any],
        options: Mapping[str, Any],
        freezing: bool,
    ) -> None:
        _check_takeable(graph, [args[index] for index in (*roles.data, *roles.weights)])
        self._roles = roles
        self._stamps = {index: WeightStamp(args[index], freezing) for index in roles.weights}
        self._numbers = roles.numbers_in(args)
        dynamic = [dict.fromkeys(axes, torch.export.Dim.AUTO) for axes in roles.data.values()]
        self._module = ExportedModule(
            _OfData(graph, roles, args).eval(),
            (self._data(args),),
            (dynamic,) if any(dynamic) else None,
            options,
        )

    @property
    def is_current(self) -> bool:
        """Whether its weights still exist unchanged, so that it may serve again."""
        tensors = ((stamp, stamp.tensor()) for stamp in self._stamps.values())
        return all(tensor is not None and stamp.matches(tensor) for stamp, tensor in tensors)

    def serves(self, args: Sequence[Any]) -> bool:
        return (
            self._numbers == self._roles.numbers_in(args)
            and not self._module.misfit(self._data(args))
            and all(stamp.matches(args[index]) for index, stamp in self._stamps.items())
        )

    def __call__(self, args: Sequence[Any]) -> Any:
        return self._module(self._data(args))

    def _data(self, args: Sequence[Any]) -> list[torch.Tensor]:
        return [args[index].detach() for index in self._roles.data]


class _OfData(torch.nn.Module):  # type: ignore[misc]
    """The graph as a function of its data alone."""

    def __init__(self, graph: torch.fx.GraphModule, roles: Roles, args: Sequence[Any]) -> None:
        super().__init__()
        self.function, self.roles = graph.forward, roles
        self.numbers = roles.numbers_in(args)
        for index in roles.weights:
            self.register_buffer(f"weight_{index}", args[index].detach())

    def forward(self, data: list[torch.Tensor]) -> Any:
        args = self.numbers | dict(zip(self.roles.data, data, strict=True))
        args |= {index: self.get_buffer(f"weight_{index}") for index in self.roles.weights}
        args |= {index: args[of].shape[axis] for index, (of, axis) in self.roles.sizes.items()}
        return self.function(*(args[index] for index in sorted(args)))


def _check_takeable(graph: torch.fx.GraphModule, tensors: Sequence[torch.Tensor]) -> None:
    """Refuse what would export, but would not do on the device what it does in PyTorch."""
    if any(tensor.dtype == torch.float64 and tensor.ndim for tensor in tensors):
        raise ModelError("it computes in float64")
    inputs = _storages(graph.graph.find_nodes(op="placeholder"))
    results = _storages(graph.graph.output_node().all_input_nodes)
    if any(sum(storage is result for storage in inputs + results) > 1 for result in results):
        raise ModelError("a result shares its memory with an input or with another result")


def _storages(nodes: Sequence[torch.fx.Node]) -> list[Any]:
    examples = (node.meta.get("example_value") for node in nodes)
    return [example.untyped_storage() for example in examples if torch.is_tensor(example)]
