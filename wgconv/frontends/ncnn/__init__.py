"""The reader of ncnn models: a .param file of layers, and a .bin of weights beside it."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wgconv.errors import ModelError
from wgconv.execution.network import Port
from wgconv.execution.steps import HostStep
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
    resize,
    sampling,
)
from wgconv.frontends.ncnn.param import ParamLayer, read_layers
from wgconv.frontends.ncnn.ports import with_ports
from wgconv.frontends.ncnn.table import LAYERS
from wgconv.frontends.ncnn.weights import Weights
from wgconv.frontends.wiring import in_order, needed_in_order

_LEFT_BY_PNNX = ("Tensor.", "torch.", "aten::", "pnnx.", "nn.", "F.")
"""Such layers have lost their parameters."""

_LOST_BY_PNNX = {
    "Tensor.index": "its indices",
    "Tensor.reshape": "its shape",
    "Tensor.slice": "its axis and bounds",
    "Tensor.to": "its type",
    "aten::addcmul": "its factor",
    "pnnx.Expression": "its expression",
    "torch.argmax": "its axis",
    "torch.unbind": "its axis",
}


def read_ncnn(path: Path, wanted: Sequence[str] | None = None) -> ImportedModel:
    layers = read_layers(path)
    weights_path = path.with_suffix(".bin" if path.suffix.islower() else ".BIN")
    unreadable = None
    try:
        with open_model_file(weights_path) as file:
            weights = Weights(file.read())
    except ModelError as error:
        weights, unreadable = Weights(b""), str(error)

    ordered, wiring = needed_in_order(layers, (), wanted) if wanted else in_order(layers, ())
    problems: list[str | Problem] = [*wiring]
    # Weights lie in the file's order, so only the layers after the last needed one can be ignored.
    last = max((layer.line for layer in ordered), default=0)
    if not any(layer.type == "Input" and layer.outputs for layer in layers):
        problems.append("it has no Input layer")
    steps = {}
    weights_problem = None
    for layer in (layer for layer in layers if layer.type != "Input" and layer.line <= last):
        try:
            steps[layer.line] = _steps(layer, weights)
        except ValueError as error:
            problems.append(Problem(layer.type, layer.label, str(error)))
        # After a layer that was not understood, nobody knows where the next weights begin.
        if weights.fault and not weights_problem and (unreadable or not problems):
            weights_problem = unreadable or f"{weights_path} {weights.fault}, for {layer.label}"
    if weights.remaining and not (problems or weights.fault or layers[-1].line > last):
        weights_problem = (
            f"{weights_path} does not match it, and may belong to another model: "
            f"{weights.remaining:,} bytes are left after the last layer's weights"
        )
    if weights_problem:
        refuse(path, [weights_problem, *problems])

    results = [Port(name) for name in wanted or _outputs(ordered)]
    program = ImportedModel(
        path, [], results, [step for each in ordered for step in steps.get(each.line, ())]
    )
    if problems:
        inputs = [Port(name) for each in ordered if each.type == "Input" for name in each.outputs]
        return replace(program, inputs=inputs, problems=problems)
    try:
        return with_ports(program, sorted(ordered, key=lambda each: each.line))
    except ValueError as error:
        raise ModelError(f"{path}: an Input layer's {error}") from None


def _steps(layer: ParamLayer, weights: Weights) -> list[Step]:
    if layer.type.startswith(_LEFT_BY_PNNX):
        lost = _LOST_BY_PNNX.get(layer.type, "its parameters")
        raise ValueError(
            f"pnnx could not convert this operator of PyTorch's and wrote it without {lost}, "
            "so ncnn cannot run it either: export the model to ONNX"
        )
    if layer.type not in LAYERS:
        raise ValueError("this type of layer is not supported")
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
    padded = (f"{layer.name} on line {layer.line}, padded",)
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
