"""A loaded model that is called as the PyTorch module that it was exported from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from wgconv.errors import Error, ModelError
from wgconv.frontends.loading import load
from wgconv.frontends.torch.exporting import FixedArgument, InputArgument, export


class GradientError(Error, RuntimeError):
    """A call needs gradients, which wgconv does not compute."""

    def __init__(self) -> None:
        super().__init__(
            "wgconv computes no gradients: call it under torch.no_grad(), or train in PyTorch"
        )


class ExportedModule(torch.nn.Module):  # type: ignore[misc]
    """Takes and gives what its original does. `model` is the `wgconv.Model` that it runs."""

    def __init__(
        self, module: Any, example_inputs: Any, dynamic_shapes: Any, options: Mapping[str, Any]
    ) -> None:
        if not isinstance(module, torch.nn.Module):
            raise TypeError(f"expected a torch.nn.Module, got {type(module).__name__}")
        if "outputs" in options:
            raise TypeError("outputs= would change the results: wrap the module instead")
        super().__init__()
        try:
            onnx, self._signature = export(module, *_as_call(example_inputs), dynamic_shapes)
            self.model = load(onnx, **options)
        except ModelError as error:
            reason = str(error).replace("<bytes>", "its ONNX export")
            hint = "\nIt is in training mode: try .eval()." if module.training else ""
            raise ModelError(reason + hint) from error.__cause__
        self.eval()

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            leaves = self._signature.argument_tree.flatten_up_to((args, kwargs))
        except (ValueError, KeyError) as error:
            raise TypeError(
                "expected arguments like the example inputs, in number, in nesting, "
                f"and by position or by name: {error}"
            ) from None
        if misfit := self.misfit(leaves):
            raise ValueError(misfit)
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
            raise GradientError
        pairs = zip(self._signature.arguments, leaves, strict=True)
        result = self.model(*(_array(x) for kind, x in pairs if isinstance(kind, InputArgument)))
        arrays = result.values() if isinstance(result, dict) else [result]
        outputs = [torch.from_numpy(np.asarray(array)) for array in arrays]
        return self._signature.result.fill(outputs, tensors[0].device if tensors else None)

    def misfit(self, leaves: Sequence[Any]) -> str | None:
        """Why the export does not hold for a call with these flattened arguments, if so."""
        for kind, leaf in zip(self._signature.arguments, leaves, strict=True):
            if isinstance(kind, FixedArgument):
                if type(leaf) is not type(kind.value) or leaf != kind.value:
                    return f"expected {kind.value!r}, as in the example inputs, got {leaf!r}"
            elif not _fits(np.shape(leaf), kind.sizes):
                shape = ", ".join(
                    f"{a:.0f}" if a == b else f"{a:.0f}..{b:.0f}" for a, b in kind.sizes
                )
                return (
                    f"expected a tensor of shape ({shape}), got {tuple(np.shape(leaf))}: "
                    "dynamic_shapes= lets sizes differ from the example's"
                )
        return None


def _as_call(example_inputs: Any) -> tuple[tuple[Any, ...], Mapping[str, Any]]:
    if isinstance(example_inputs, Mapping):
        return (), example_inputs
    return tuple(
        example_inputs if isinstance(example_inputs, tuple | list) else [example_inputs]
    ), {}


def _fits(shape: Sequence[int], sizes: Sequence[tuple[float, float]]) -> bool:
    pairs = zip(shape, sizes, strict=False)
    return len(shape) == len(sizes) and all(least <= size <= most for size, (least, most) in pairs)


def _array(leaf: Any) -> Any:
    if not isinstance(leaf, torch.Tensor):
        return leaf
    return (leaf.float() if leaf.dtype == torch.bfloat16 else leaf).numpy(force=True)
