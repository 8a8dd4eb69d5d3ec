"""onnxruntime's interface to a model, for programs that were written against that."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wgconv.execution.ports import Port
from wgconv.frontends.loading import ModelSource, load

PROVIDER = "WgconvExecutionProvider"

_ONNXRUNTIME_KEYWORDS = ("disabled_optimizers", "enable_fallback", "read_config_from_model")
_TYPE_NAMES = {"float32": "float", "float64": "double"}


@dataclass(frozen=True)
class NodeArg:
    """An input or an output, as onnxruntime describes it."""

    name: str
    type: str
    """Such as "tensor(float)"."""

    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    """What a model's file says about it."""

    custom_metadata_map: dict[str, str]
    producer_name: str = ""
    domain: str = ""
    version: int = 0
    description: str = ""
    graph_name: str = ""
    graph_description: str = ""


class InferenceSession:
    """Stands in for `onnxruntime.InferenceSession`.

    `sess_options`, `providers` and `provider_options` steer onnxruntime's own machinery, so they
    are taken and change nothing. Other keywords, such as `precision`, are those of `load`.
    """

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: object = None,
        providers: Sequence[object] | None = None,
        provider_options: Sequence[object] | None = None,
        **options: Any,
    ) -> None:
        ours = {name: value for name, value in options.items() if name not in _ONNXRUNTIME_KEYWORDS}
        self.model = load(path_or_bytes, **ours)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: object = None,
    ) -> list[Any]:
        """The named outputs, or else all, as arrays of the types that the model declares."""
        ports = {port.name: port for port in self.model.outputs}
        if unknown := [name for name in output_names or () if name not in ports]:
            raise ValueError(f"expected output names among {list(ports)}, got {unknown[0]!r}")
        names = [port.name for port in self.model.inputs]
        if set(input_feed) != set(names):
            raise ValueError(f"expected the inputs {names}, got {list(input_feed)}")

        result = self.model(dict(input_feed))
        results = result if isinstance(result, dict) else dict.fromkeys(ports, result)
        wanted = output_names or [port.name for port in self.model.outputs]
        return [_as_declared(results[name], ports[name]) for name in wanted]

    def get_inputs(self) -> list[NodeArg]:
        return list(map(_describe, self.model.inputs))

    def get_outputs(self) -> list[NodeArg]:
        return list(map(_describe, self.model.outputs))

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(dict(self.model.metadata), **self.model._description)

    def get_providers(self) -> list[str]:
        return [PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {PROVIDER: {"precision": self.model.precision}}

    def set_providers(self, providers: object = None, provider_options: object = None) -> None:
        """Changes nothing, as the constructor's `providers` does not."""

    def disable_fallback(self) -> None:
        """Changes nothing: there is no other provider to fall back on."""


def _describe(port: Port) -> NodeArg:
    name = _TYPE_NAMES.get(port.dtype.name, port.dtype.name)
    kind = f"seq(tensor({name}))" if port.sequence else f"tensor({name})"
    return NodeArg(port.name, kind, list(port.shape or ()))


def _as_declared(result: Any, port: Port) -> Any:
    if isinstance(result, list):
        return [_as_declared(item, port) for item in result]
    array = np.asarray(result)
    return array.astype(port.dtype, copy=False) if array.dtype.kind == "f" else array
