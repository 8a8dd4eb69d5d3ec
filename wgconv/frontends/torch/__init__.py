"""PyTorch's modules, by way of its own ONNX exporter. Only the files beside this import torch."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from wgconv import extras

if TYPE_CHECKING:
    from wgconv.frontends.torch.module import ExportedModule


def from_torch(
    module: Any, example_inputs: Any, *, dynamic_shapes: Any = None, **options: Any
) -> ExportedModule:
    """A module that computes what `module` does, with a copy of the weights that it has now.

    example_inputs  a tensor, a tuple of arguments, or a dict of arguments by name
    dynamic_shapes  the sizes that may differ from the example's, as `torch.export` takes them
    options         those of `wgconv.load`, such as precision and device

    Raises ModelError where PyTorch cannot export the module, or wgconv cannot run it.
    """
    extras.require("torch")
    from wgconv.frontends.torch.module import ExportedModule

    return ExportedModule(module, example_inputs, dynamic_shapes, options)
