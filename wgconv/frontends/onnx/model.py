"""An ONNX model as a whole: its ports, the steps that its outputs need, and all that is wrong."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from onnx import ModelProto, ValueInfoProto

from wgconv.errors import ModelError
from wgconv.execution.custom import CustomOperator
from wgconv.execution.ports import Dims
from wgconv.execution.steps import walk
from wgconv.frontends.files import Problem, open_model_file
from wgconv.frontends.imported import ImportedModel
from wgconv.frontends.onnx.definitions import OLDEST_OPSET
from wgconv.frontends.onnx.nodes import Scope, opsets_of
from wgconv.frontends.onnx.parsing import parse
from wgconv.frontends.onnx.ports import mark_host_inputs, port_of, port_problem
from wgconv.frontends.onnx.reader import NodeReader
from wgconv.frontends.wiring import needed_in_order
from wgconv.ir import Shape

_TRIAL_SIZE = 256


def read_onnx(
    source: Path | bytes,
    outputs: Sequence[str] | None = None,
    operators: Mapping[str, CustomOperator] | None = None,
    seed: int | None = None,
) -> ImportedModel:
    """Raises ModelError only if no graph can be read. Anything else is among the `problems`."""
    path = source if isinstance(source, Path) else None
    name = path or Path("<bytes>")
    model = parse(source if isinstance(source, bytes) else _contents(source), name)
    graph, reader = model.graph, NodeReader(model, path, operators or {}, seed)
    scope = Scope({"": OLDEST_OPSET} | opsets_of(model.opset_import))
    try:
        steps = reader.read_graph(graph, scope)
    except ModelError as error:
        raise ModelError(f"{name}: {error}") from None

    inputs = [value for value in graph.input if value.name not in reader.stored]
    chosen = [ValueInfoProto(name=n, type=reader.types.inferred(n)) for n in outputs or ()]
    results = chosen or graph.output
    wanted = [value.name for value in results]
    steps, wiring = needed_in_order(steps, {*reader.stored, *(v.name for v in inputs)}, wanted)
    used = [*wanted, *(name for step in steps for name in step.inputs)]
    if outputs is not None:
        inputs = [value for value in inputs if value.name in used]
    constants, damage = reader.constants(used)

    problems: list[str | Problem] = [
        *filter(None, (port_problem("input", value) for value in inputs)),
        *filter(None, (port_problem("output", value) for value in results)),
        *damage,
        *wiring,
        *(Problem(step.type, step.label, why) for step in walk(steps) for why in step.problems),
    ]
    imported = ImportedModel(
        name,
        mark_host_inputs([port_of(value) for value in inputs], steps, wanted),
        [port_of(value) for value in results],
        steps,
        constants,
        {entry.key: entry.value for entry in model.metadata_props},
        _description(model),
    )
    return replace(imported, problems=problems + _found_in_trial(imported, alone=not problems))


def _contents(path: Path) -> bytes:
    with open_model_file(path) as file:
        return file.read()


def _description(model: ModelProto) -> dict[str, str | int]:
    return {
        "producer_name": model.producer_name,
        "domain": model.domain,
        "version": model.model_version,
        "description": model.doc_string,
        "graph_name": model.graph.name,
        "graph_description": model.graph.doc_string,
    }


def _found_in_trial(model: ImportedModel, alone: bool) -> list[Problem]:
    """What only shows once shapes are known.

    Open sizes are guessed, so a misfit proves nothing, nor a refusal that another guess changes.
    """
    declared = {p.name: p.shape for p in model.inputs if p.shape is not None and not p.on_host}
    trial = model.trial(_guessed(declared, 1, _TRIAL_SIZE))
    # An open batch of pictures is taken to admit a batch of one.
    sizes = (size for dims in declared.values() for size in (dims[1:] if len(dims) > 3 else dims))
    if all(isinstance(size, int) for size in sizes):
        return trial.unsupported + (trial.misfits if alone else [])
    again = trial.unsupported and model.trial(_guessed(declared, 2, _TRIAL_SIZE // 2)).unsupported
    return [problem for problem in trial.unsupported if problem in again]


def _guessed(declared: Mapping[str, Dims], batch: int, other: int) -> dict[str, Shape]:
    return {
        name: tuple(
            size if isinstance(size, int) else other if axis else batch
            for axis, size in enumerate(dims)
        )
        for name, dims in declared.items()
    }
