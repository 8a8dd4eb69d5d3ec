"""The reader of ONNX models."""

from __future__ import annotations

import pkgutil
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from wgconv.errors import ModelError
from wgconv.execution.network import Dims, Port
from wgconv.frontends.files import open_model_file, refuse
from wgconv.frontends.imported import ImportedModel
from wgconv.frontends.onnx.flow import Flow
from wgconv.frontends.onnx.nodes import STANDARD_DOMAINS, NodeReader
from wgconv.frontends.onnx.schema import ModelProto, ValueInfoProto
from wgconv.frontends.onnx.tensors import NUMBER_TYPES, numpy_type, type_name
from wgconv.ir import FLOAT, DType

OLDEST_OPSET = 7
"""Before it, broadcasting followed other rules."""

_TRIAL_SIZE = 256

# Operators enter the table as their modules are imported.
for _module in pkgutil.iter_modules(__path__, f"{__name__}."):
    import_module(_module.name)


def read_onnx(path: Path) -> ImportedModel:
    model = _parse(path)
    graph = model.graph
    stored = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in stored]
    types = {value.name: value.type.tensor_type.elem_type for value in inputs}

    flow = Flow(types)
    opsets = {entry.domain: entry.version for entry in model.opset_import}
    reader = NodeReader(path, opsets | {"": _opset(model, path)}, flow)
    body = reader.read_graph(graph, set(types))
    on_host = flow.host_inputs()
    program = ImportedModel(
        path,
        [Port(value.name, _dims(value), value.name in on_host, _dtype(value)) for value in inputs],
        [Port(value.name, _dims(value), dtype=_dtype(value)) for value in graph.output],
        body.steps,
        body.constants,
    )
    problems = [
        f"the input {name!r} has the element type {type_name(code)}, which is not supported"
        for name, code in types.items()
        if code not in NUMBER_TYPES
    ]
    misuses = flow.problems()
    problems += reader.problems + [f"{label}: {complaint}" for label, complaint in misuses]
    named = {label for label, _ in misuses}
    rest = replace(program, steps=[step for step in program.steps if step.label not in named])
    refuse(path, problems + _faults_in_trial(rest, alone=not problems))
    return program


def _parse(path: Path) -> ModelProto:
    # Imported late: without the onnx package, the message should name that and not protobuf.
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]

    with open_model_file(path) as file:
        data = np.fromfile(file, np.uint8).data  # NumPy asks for huge pages, which fill faster.
    try:
        model: ModelProto = ModelProto.FromString(data)
    except DecodeError:
        raise ModelError(f"{path} is truncated, damaged, or not an ONNX model") from None
    if not model.graph.output:
        raise ModelError(f"{path} is empty or not an ONNX model: it holds no graph with outputs")
    return _with_functions_expanded(model, path) if model.functions else model


def _with_functions_expanded(model: ModelProto, path: Path) -> ModelProto:
    from onnx import checker, inliner

    try:
        return inliner.inline_local_functions(model)
    except (RuntimeError, checker.ValidationError) as error:
        raise ModelError(f"{path}: its functions cannot be expanded: {error}") from None


def _opset(model: ModelProto, path: Path) -> int:
    if not model.opset_import:
        raise ModelError(f"{path} is truncated or damaged: it does not say which opset it uses")
    versions = [entry.version for entry in model.opset_import if entry.domain in STANDARD_DOMAINS]
    opset: int = max(versions, default=OLDEST_OPSET)
    if opset < OLDEST_OPSET:
        raise ModelError(
            f"{path} uses opset {opset}, and the oldest supported is {OLDEST_OPSET}: "
            "onnx.version_converter can raise it"
        )
    return opset


def _dtype(value: ValueInfoProto) -> DType:
    code = value.type.tensor_type.elem_type
    return numpy_type(code) if code in NUMBER_TYPES else FLOAT


def _dims(value: ValueInfoProto) -> Dims | None:
    tensor = value.type.tensor_type
    if not tensor.HasField("shape"):
        return None
    # Exporters also write -1, 0 and "?" for a size that is open.
    return tuple(
        dim.dim_value if dim.dim_value > 0 else dim.dim_param.strip("?") or None
        for dim in tensor.shape.dim
    )


def _faults_in_trial(program: ImportedModel, alone: bool) -> list[str]:
    """What only shows once shapes are known. Open sizes are guessed, so a misfit proves nothing."""
    declared = {p.name: p.shape for p in program.inputs if p.shape is not None and not p.on_host}
    guessed = {
        name: tuple(
            size if isinstance(size, int) else _TRIAL_SIZE if axis else 1
            for axis, size in enumerate(dims)
        )
        for name, dims in declared.items()
    }
    trial = program.trial(guessed)
    certain = all(
        isinstance(size, int) for dims in declared.values() for size in dims[len(dims) > 3 :]
    )
    return trial.unsupported + (trial.misfits if certain and alone else [])
