"""From an .mnn file to a model: its operators, their wiring, and its ports."""

from __future__ import annotations

import inspect
from collections.abc import Container, Iterable, Sequence
from functools import partial
from pathlib import Path

from wgconv.builder import Builder
from wgconv.builder.folding import constant_of
from wgconv.errors import ModelError
from wgconv.execution.ports import Port
from wgconv.frontends.files import Problem, open_model_file, refuse
from wgconv.frontends.imported import ImportedModel, Step
from wgconv.frontends.mnn.external import ExternalWeights
from wgconv.frontends.mnn.fields import DamagedFileError, Fields
from wgconv.frontends.mnn.ports import with_ports
from wgconv.frontends.mnn.table import (
    OPERATORS,
    Apply,
    Calibration,
    FileNode,
    Format,
    element_type,
)
from wgconv.frontends.wiring import needed_in_order
from wgconv.ir import Value
from wgconv.text import printable

_INPUT = 34

# Names for the messages about operators that have no row.
_OTHER_TYPES = {
    **{_INPUT: "Input", 16: "ImageProcess", 20: "DetectionOutput", 42: "NonMaxSuppressionV2"},
    **{50: "PriorBox", 103: "Where", 116: "DetectionPostProcess", 128: "Raster", 256: "Plugin"},
    **{299: "Attention", 512: "Extra", 513: "ConvInt8", 515: "DepthwiseConvInt8"},
    **{21: "Dropout", 33: "InnerProduct", 266: "TrainableParam", 267: "BatchNorm"},
    **{304: "GroupNorm", 514: "Int8ToFloat", 517: "FloatToInt8", 600: "While", 601: "If"},
}
_ADVICE = {
    "Raster": "; convert the model without --saveStaticModel",
    "Attention": "; convert the model without --transformerFuse",
    "While": "; for recurrent layers, convert the model with --useOriginRNNImpl",
}

_MOST_NUMBERS = 1 << 16
"""In an input that decides a shape."""


def read_mnn(path: Path, wanted: Sequence[str] | None = None) -> ImportedModel:
    with open_model_file(path) as file:
        data = file.read()
    try:
        return _imported(path, Fields.root(data), wanted)
    except DamagedFileError as error:
        raise ModelError(f"{path} is damaged, or is no MNN model: {error}") from None


def _imported(path: Path, net: Fields, wanted: Sequence[str] | None) -> ImportedModel:
    try:
        nodes = _nodes(net, ExternalWeights(path))
        sources = [node for node in nodes if node.code == _INPUT]
        inputs = [_input_port(node) for node in sources]
        others = [node for node in nodes if node.code != _INPUT]
        results = list(dict.fromkeys(wanted or net.texts(4) or _loose_ends(others)))
        ordered, wiring = needed_in_order(others, {port.name for port in inputs}, results)
        _follow_formats([*sources, *ordered])
    except ValueError as error:
        raise DamagedFileError(printable(str(error))) from None
    if not inputs or not results:
        raise DamagedFileError("it has no input or no output")

    steps, problems = [], list[str | Problem](wiring)
    for node in ordered:
        try:
            steps.append(_step(node))
        except DamagedFileError as error:
            raise DamagedFileError(printable(f"{node.label}: {error}")) from None
        except ValueError as error:
            problems.append(Problem(node.type, node.label, str(error)))
    if wanted:
        read = {name for node in ordered for name in node.inputs} | set(results)
        inputs = [port for port in inputs if port.name in read]
    model = ImportedModel(path, inputs, list(map(Port, results)), steps, problems=problems)
    refuse(path, wiring)
    sides = {
        node.outputs[0]: (1, 2) if node.format is Format.NHWC else (2, 3)
        for node in sources
        if len(node.parameters.integers(0)) == 4
    }
    return with_ports(model, sides)


def _nodes(net: Fields, external: ExternalWeights) -> list[FileNode]:
    names = _distinct(net.texts(7))
    calibrated = {each.integer(1): _quantization(each.table(4)) for each in net.tables(1)}
    nodes = []
    for op in net.tables(3):
        code, inputs, outputs = op.integer(5), op.integers(0), op.integers(4)
        if not all(0 <= index < len(names) for index in inputs + outputs):
            raise DamagedFileError("an operator refers to a tensor that it does not have")
        type = OPERATORS[code].name if code in OPERATORS else _OTHER_TYPES.get(code, f"Type {code}")
        first_in, first_out = (
            calibrated.get(ends[0]) if ends else None for ends in (inputs, outputs)
        )
        nodes.append(
            FileNode(
                code=code,
                type=type,
                name=op.text(3) or ", ".join(names[index] for index in outputs[:1]),
                inputs=tuple(names[index] for index in inputs),
                outputs=tuple(names[index] for index in outputs),
                parameters=op.table(2),
                parameters_code=op.byte(1),
                default_format=Format.of(op.byte(6, Format.NHWC.value)),
                external=external,
                quantizations=(first_in, first_out),
            )
        )
    return nodes


def _distinct(names: Sequence[str]) -> list[str]:
    """Operators refer to tensors by number, so names may be empty or repeat."""
    taken: dict[str, None] = {}
    for index, name in enumerate(names):
        while not name or name in taken:
            name = f"{name}#{index}"
        taken[name] = None
    return list(taken)


def _quantization(fields: Fields) -> Calibration | None:
    scale, limits = fields.number(0), (fields.number(2, -128), fields.number(3, 127))
    return Calibration(scale, fields.number(1), *limits) if scale > 0 else None


def _input_port(node: FileNode) -> Port:
    if len(node.outputs) != 1:
        raise DamagedFileError(f"{node.label} gives {len(node.outputs)} tensors")
    p = node.parameters
    dims = tuple(size if size > 0 else None for size in p.integers(0))
    return Port(node.outputs[0], dims or None, dtype=element_type(p.integer(1, 1)))


def _loose_ends(nodes: Sequence[FileNode]) -> list[str]:
    """For files that list no outputs: what is computed and never read."""
    read = {name for node in nodes for name in node.inputs}
    return [name for node in nodes if node.inputs for name in node.outputs if name not in read]


def _follow_formats(nodes: Iterable[FileNode]) -> None:
    """Tell each node its data's format. A result has that too, unless the node sets another."""
    formats: dict[str, Format] = {}
    data: set[str] = set()  # What comes from the inputs' values, and not only from their shapes.
    for node in nodes:
        carriers = [name for name in node.inputs if name in data]
        first = next(iter(carriers or node.inputs), "")
        node.format = result = formats.get(first, node.default_format)
        match node.type:
            case "Input":
                node.format = result = Format.of(node.parameters.byte(2, Format.NC4HW4.value))
            case "Const" | "ConvertTensor":
                result = Format.of(node.parameters.byte(1))
            case "Shape" | "Rank" | "Size":
                result, carriers = node.default_format, []
            case "Fill":
                result = node.default_format
        formats.update(dict.fromkeys(node.outputs, result))
        if carriers or node.type == "Input":
            data.update(node.outputs)


def _step(node: FileNode) -> Step:
    if node.code not in OPERATORS:
        raise ValueError(f"the operator is not supported{_ADVICE.get(node.type, '')}")
    row = OPERATORS[node.code]
    apply = row.read(node)
    try:
        inspect.signature(apply).bind("builder", *node.inputs)
    except TypeError:
        raise ValueError(f"it cannot take {len(node.inputs)} inputs") from None
    deciders = tuple(name for place, name in enumerate(node.inputs) if place in row.deciders)
    call = partial(_call, apply, row.deciders)
    return Step(node.type, node.name, node.label, node.inputs, node.outputs, call, deciders)


def _call(apply: Apply, deciders: Container[int], g: Builder, *inputs: Value) -> object:
    given = (_numbers(x) if place in deciders else x for place, x in enumerate(inputs))
    return apply(g, *given)


def _numbers(value: Value) -> tuple[float, ...]:
    if value.size > _MOST_NUMBERS:
        raise ValueError(f"expected a few numbers, and got the shape {value.shape}")
    return tuple(constant_of(value).array().ravel().tolist())
