"""The reader of ncnn models: a .param file of layers, and a .bin of weights beside it."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from wgconv.errors import ModelError
from wgconv.execution.custom import CustomOperator, call_custom
from wgconv.execution.network import Port
from wgconv.execution.steps import EagerStep, HostStep
from wgconv.frontends.files import Problem, open_model_file, refuse
from wgconv.frontends.imported import ImportedModel, Step
from wgconv.frontends.ncnn import (  # noqa: F401
    arithmetic,
    attention,
    convolution,
    detection,
    movement,
    pooling,
    priors,
    products,
    recurrent,
    regions,
    resize,
    sampling,
    signal,
)
from wgconv.frontends.ncnn.param import ParamLayer, read_layers
from wgconv.frontends.ncnn.pnnx import note_idle_reshapes, why_unsupported
from wgconv.frontends.ncnn.ports import with_ports
from wgconv.frontends.ncnn.table import LAYERS
from wgconv.frontends.ncnn.weights import Weights
from wgconv.frontends.wiring import in_order, needed_in_order


def read_ncnn(
    path: Path,
    wanted: Sequence[str] | None = None,
    custom: Mapping[str, CustomOperator] | None = None,
) -> ImportedModel:
    layers = read_layers(path)
    note_idle_reshapes(layers)
    ordered, wiring = needed_in_order(layers, (), wanted) if wanted else in_order(layers, ())
    problems: list[str | Problem] = [*wiring]
    if not any(layer.type == "Input" and layer.outputs for layer in layers):
        problems.append("it has no Input layer")
    weights_path = path.with_suffix(".bin" if path.suffix.islower() else ".BIN")
    reader = _LayerReader(weights_path, {layer.line for layer in ordered}, custom or {})
    for layer in layers:
        reader.read(layer)
    problems += reader.problems
    if mismatch := reader.mismatch():
        refuse(path, [mismatch, *problems])

    results = [Port(name) for name in wanted or _outputs(ordered)]
    steps = [step for layer in ordered for step in reader.steps.get(layer.line, ())]
    program = ImportedModel(path, [], results, steps)
    if problems:
        inputs = [Port(name) for each in ordered if each.type == "Input" for name in each.outputs]
        return replace(program, inputs=inputs, problems=problems)
    try:
        return with_ports(program, sorted(ordered, key=lambda each: each.line))
    except ValueError as error:
        raise ModelError(f"{path}: an Input layer's {error}") from None


class _LayerReader:
    """Reads all the layers in the file's order, as their weights lie, and keeps the needed ones.

    A layer that is not understood is taken to have no weights. That was right if the .bin then
    ends with the last layer's.
    """

    def __init__(
        self, path: Path, needed: Collection[int], custom: Mapping[str, CustomOperator]
    ) -> None:
        self.steps: dict[int, list[Step]] = {}
        """By the layer's line."""

        self.problems: list[Problem] = []
        self._path, self._needed, self._custom = path, needed, custom
        self._not_understood: ParamLayer | None = None
        self._fault = self._unreadable = ""
        try:
            with open_model_file(path) as file:
                self._weights = Weights(file.read())
        except ModelError as error:
            self._weights, self._unreadable = Weights(b""), str(error)

    def read(self, layer: ParamLayer) -> None:
        if layer.type == "Input":
            return
        try:
            self.steps[layer.line] = _steps(layer, self._weights)
        except ValueError as error:
            if not self._fault:
                self._not_understood = self._not_understood or layer
            if layer.line in self._needed and layer.type not in self._custom:
                self.problems.append(Problem(layer.type, layer.label, str(error)))
        if layer.type in self._custom:
            self.steps[layer.line] = [_custom_step(layer, self._custom[layer.type])]
        if self._weights.fault and not self._fault:
            self._fault = f"{self._path} {self._weights.fault}, for {layer.label}"

    def mismatch(self) -> str | None:
        """Once all is read, why the needed layers' weights cannot be trusted."""
        doubt, left = self._not_understood, self._weights.remaining
        if not (self._fault or left):
            return None
        if self._unreadable:
            return self._unreadable
        if doubt is None:
            return self._fault or (
                f"{self._path} does not match it, and may belong to another model: "
                f"{left:,} bytes are left after the last layer's weights"
            )
        if self.problems or doubt.line > max(self._needed, default=0):
            return None
        return (
            f"{self._path} does not match it: either it belongs to another model, or a layer that "
            f"wgconv does not know has weights, of unknown size. The first such is {doubt.label}"
        )


def _custom_step(layer: ParamLayer, function: CustomOperator) -> Step:
    with_settings = partial(function, **layer.settings.keywords())
    apply = partial(call_custom, with_settings, layer.label, layer.outputs)
    return EagerStep(layer.type, layer.name, layer.label, layer.inputs, layer.outputs, apply)


def _steps(layer: ParamLayer, weights: Weights) -> list[Step]:
    if layer.type not in LAYERS:
        raise ValueError(why_unsupported(layer.type))
    row = LAYERS[layer.type]
    apply = row.read(layer, weights)
    if unread := layer.settings.unread():
        raise ValueError(", ".join(f"parameter {key} is not supported" for key in unread))
    signature = inspect.signature(apply)
    try:
        signature.bind("builder", *layer.inputs)
    except TypeError:
        raise ValueError(f"it cannot take {len(layer.inputs)} inputs") from None
    if not layer.inputs and len(signature.parameters) > 1:
        raise ValueError("it has no input")
    if len(layer.outputs) > row.most_outputs:
        raise ValueError(f"it cannot give {len(layer.outputs)} outputs")
    names = (layer.type, layer.name, layer.label)
    if row.then_on_host is None:
        return [Step(*names, layer.inputs, layer.outputs, apply)]
    padded = tuple(f"{name} on line {layer.line}, padded" for name in layer.outputs)
    return [
        Step(*names, layer.inputs, padded, apply),
        HostStep(*names, padded, layer.outputs, row.then_on_host),
    ]


def _outputs(layers: Sequence[ParamLayer]) -> list[str]:
    """The blobs that no layer takes, but for constants and inputs that nothing uses."""
    loose: dict[str, str] = {}
    for layer in layers:
        for name in layer.inputs:
            loose.pop(name, None)
        loose.update(dict.fromkeys(layer.outputs, layer.type))
    results = [name for name, type in loose.items() if type not in ("MemoryData", "Input")]
    return results or list(loose)
