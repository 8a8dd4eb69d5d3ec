"""The back end of `torch.compile(module, backend="wgconv")`."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from wgconv import extras
from wgconv.errors import ModelError
from wgconv.frontends.torch.frozen import FrozenGraph, Roles
from wgconv.frontends.torch.module import GradientError

_MOST_VERSIONS = 64
"""One graph serves every block of a model that is compiled block by block."""


def compile_graph(
    graph: torch.fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> GraphRunner:
    """`options` are those of `wgconv.load`, and "freezing". "max-autotune" turns `autotune` on."""
    extras.require("torch")
    return GraphRunner(graph, {"autotune": "max-autotune" in (mode or ""), **(options or {})})


class GraphRunner:
    """Runs a graph on the device, or in PyTorch once it has turned out that it cannot."""

    def __init__(self, graph: torch.fx.GraphModule, options: Mapping[str, Any]) -> None:
        self._graph, self._options, self._roles = graph, dict(options), Roles.of(graph)
        self._freezing = bool(self._options.pop("freezing", False))
        self._versions: deque[FrozenGraph] = deque()
        self._is_refused = False

    def __call__(self, *args: Any) -> Any:
        tracked = [arg for arg in args if torch.is_grad_enabled() and _requires_grad(arg)]
        if any(arg.is_leaf and not isinstance(arg, torch.nn.Parameter) for arg in tracked):
            raise GradientError
        if not self._is_refused:
            try:
                version = self._version_for(args)
                if tracked:
                    return _WithoutGradient.apply(lambda: tuple(version(args)), *tracked)
                return version(args)
            except ModelError as error:
                self._is_refused = True
                self._versions.clear()
                warnings.warn(f"wgconv leaves a graph to PyTorch: {error}", stacklevel=2)
        return self._graph(*args)

    def _version_for(self, args: Sequence[Any]) -> FrozenGraph:
        found = next((version for version in self._versions if version.serves(args)), None)
        if found is None:
            self._versions = deque((v for v in self._versions if v.is_current), _MOST_VERSIONS)
            found = FrozenGraph(self._graph, self._roles, args, self._options, self._freezing)
            self._versions.append(found)
        return found


def _requires_grad(arg: Any) -> bool:
    return isinstance(arg, torch.Tensor) and arg.requires_grad


class _WithoutGradient(torch.autograd.Function):  # type: ignore[misc]
    """Parameters require gradients by default, so only `backward` shows that they are wanted."""

    @staticmethod
    def forward(context: Any, run: Any, *tracked: torch.Tensor) -> Any:
        return run()

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> Any:
        raise GradientError
