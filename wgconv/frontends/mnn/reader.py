"""Turn the operators of an MNN graph, and of its subgraphs, into steps."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.folding import constant_of
from wgconv.execution.custom import CustomOperator, call_custom
from wgconv.execution.steps import EagerStep, Item, Step
from wgconv.frontends.files import Problem
from wgconv.frontends.mnn import facts
from wgconv.frontends.mnn.calibration import broadcasts_floats, on_steps, runs_on_bytes
from wgconv.frontends.mnn.external import ExternalWeights
from wgconv.frontends.mnn.fields import DamagedFileError, Fields
from wgconv.frontends.mnn.shapes import read_blob
from wgconv.frontends.mnn.table import OPERATORS, Apply, Calibration, FileNode, Format, TableRow
from wgconv.frontends.wiring import needed_in_order
from wgconv.ir import Value
from wgconv.text import printable

INPUT, _PLUGIN, _EXTRA = 34, 256, 512

# Names for the messages about operators that have no row.
_OTHER_TYPES = {
    **{INPUT: "Input", 15: "CropAndResize", 16: "ImageProcess", 20: "DetectionOutput"},
    **{33: "InnerProduct", 40: "MoE", 50: "PriorBox", 51: "Proposal", 89: "Segment"},
    **{116: "DetectionPostProcess", 122: "Interp3D", 149: "Det", 155: "DynamicQuant"},
    **{_PLUGIN: "Plugin", 266: "TrainableParam", 267: "BatchNorm"},
    **{300: "FmhaV2", 301: "Fmhca", 303: "SplitGeLU", 304: "GroupNorm", 305: "LinearAttention"},
    **{306: "RoPE", 307: "FusedLinear", _EXTRA: "Extra", 513: "ConvInt8", 514: "Int8ToFloat"},
    **{515: "DepthwiseConvInt8", 517: "FloatToInt8"},
}
_OF_TRANSFORMER_FUSE = range(300, 309)
_STATIC = 2
"""The usage of a model that was saved with --saveStaticModel."""

_MAX_DEPTH = 32
_MOST_NUMBERS = 1 << 16
"""In an input that decides a shape."""

Expansion = Callable[["GraphReader", FileNode], list[Step]]

EXPANSIONS: dict[int, tuple[str, Expansion]] = {}
"""The operators that are more than one plain step, with their names, by their numbers."""


def expansion(**codes: int) -> Callable[[Expansion], Expansion]:
    def enter(function: Expansion) -> Expansion:
        EXPANSIONS.update({code: (name, function) for name, code in codes.items()})
        return function

    return enter


@dataclass(frozen=True)
class FileGraph:
    """One use of a subgraph. The names of its tensors begin with a prefix that no others have."""

    name: str
    prefix: str
    inputs: tuple[str, ...]
    nodes: Sequence[FileNode]
    """Those that its outputs need, in order."""

    outputs: tuple[str, ...]


class GraphReader:
    """Reads one model's nodes. Those that cannot run give no steps, and go among `problems`."""

    def __init__(
        self,
        net: Fields,
        external: ExternalWeights,
        custom: Mapping[str, CustomOperator],
        seed: int | None,
    ) -> None:
        self.problems: list[Problem] = []
        self.facts: dict[str, facts.Facts] = {}
        self.generator = np.random.default_rng(seed)
        """For the random operators that have no seed of their own."""

        self._external, self._custom = external, custom
        self.is_static = net.byte(9) == _STATIC
        # Of subgraphs with one name, MNN takes the first.
        self._subgraphs = {graph.text(0): graph for graph in reversed(net.tables(10))}
        self._numbers, self._depth = itertools.count(), 0
        names = _distinct(net.texts(7))
        self._taken = set(names)
        self._rounded: set[str] = set()
        self.nodes = self._nodes(net.tables(3), names, net.tables(1))

    def fresh_name(self, stem: str) -> str:
        names = (f"{stem}#{number}/" for number in self._numbers)
        return next(name for name in names if name not in self._taken)

    def subgraph(self, name: str) -> FileGraph:
        if name not in self._subgraphs:
            raise DamagedFileError(f"it has no subgraph {name!r}")
        graph, prefix = self._subgraphs[name], self.fresh_name("")
        names = [prefix + each for each in _distinct(graph.texts(3))]
        inputs, outputs = (_named(graph.integers(field), names) for field in (1, 2))
        nodes = self._nodes(graph.tables(4), names, graph.tables(5))
        others = [node for node in nodes if node.code != INPUT]
        ordered, problems = needed_in_order(others, inputs, outputs)
        if problems:
            raise DamagedFileError(f"in its subgraph {name!r}, {problems[0]}")
        return FileGraph(name, prefix, inputs, ordered, outputs)

    def read(self, nodes: Iterable[FileNode]) -> list[Step]:
        """The nodes come in order, and the facts of what they read from outside are known."""
        if self._depth > _MAX_DEPTH:
            raise DamagedFileError(f"its subgraphs nest more than {_MAX_DEPTH} deep")
        self._depth += 1
        steps = []
        for node in nodes:
            try:
                self._note_facts(node)
                steps += self._steps(node)
            except DamagedFileError as error:
                if self._depth > 1:
                    raise
                raise DamagedFileError(printable(f"{node.label}: {error}")) from None
            except ValueError as error:
                self.problems.append(Problem(node.type, node.label, str(error)))
        self._depth -= 1
        return steps

    def renaming(self, node: FileNode, inputs: Sequence[str], outputs: Sequence[str]) -> Step:
        """A step that gives tensors, or sequences, further names."""
        if len(inputs) < len(outputs):
            raise ValueError(f"it cannot give {len(outputs)} outputs")
        known = [(new, old) for new, old in zip(outputs, inputs, strict=False) if old in self.facts]
        self.facts.update({new: self.facts[old] for new, old in known})
        return node.step(inputs, outputs, _same)

    def bind(self, node: FileNode, row: TableRow) -> Step:
        apply = row.read(node)
        try:
            inspect.signature(apply).bind("builder", *node.inputs)
        except TypeError:
            raise ValueError(f"it cannot take {len(node.inputs)} inputs") from None
        if runs_on_bytes(node):
            apply = on_steps(node, apply, self._rounded)
            self._rounded.update(() if broadcasts_floats(node) else node.outputs)
        deciders = tuple(name for place, name in enumerate(node.inputs) if place in row.deciders)
        call = partial(_call, apply, row, node.static_shape)
        return node.step(node.inputs, node.outputs, call, deciders=deciders)

    def _note_facts(self, node: FileNode) -> None:
        inputs = [self.facts.get(name, facts.Facts(node.default_format)) for name in node.inputs]
        results = facts.of_results(node, inputs)
        self.facts.update(zip(node.outputs, results, strict=True))
        node.format = (results[0] if node.code == INPUT else facts.of_data(node, inputs)).format

    def _steps(self, node: FileNode) -> list[Step]:
        if node.code == INPUT:
            return []
        if node.type in self._custom:
            function = partial(self._custom[node.type], **_attributes(node))
            apply = partial(call_custom, function, node.label, node.outputs)
            return [node.step(node.inputs, node.outputs, apply, EagerStep)]
        if node.code in EXPANSIONS:
            return EXPANSIONS[node.code][1](self, node)
        if node.code in OPERATORS:
            return [self.bind(node, OPERATORS[node.code])]
        fused = node.code in _OF_TRANSFORMER_FUSE
        advice = "; convert the model without --transformerFuse" if fused else ""
        raise ValueError(f"the operator is not supported{advice}")

    def _nodes(
        self, ops: Iterable[Fields], names: Sequence[str], descriptions: Iterable[Fields]
    ) -> list[FileNode]:
        described = {each.integer(1): each for each in descriptions}
        calibrations = {
            name: calibration
            for number, name in enumerate(names)
            if number in described and (calibration := _calibration(described[number]))
        }
        nodes = []
        for op in ops:
            code, inputs, outputs = op.integer(5), op.integers(0), op.integers(4)
            description = described.get(outputs[0], op.absent()) if outputs else op.absent()
            blob = description.table(0)
            nodes.append(
                FileNode(
                    code=code,
                    type=_type_name(code, op.table(2)),
                    name=op.text(3) or ", ".join(_named(outputs[:1], names)),
                    inputs=_named(inputs, names),
                    outputs=_named(outputs, names),
                    parameters=op.table(2),
                    parameters_code=op.byte(1),
                    default_format=Format.of(op.byte(6, Format.NHWC.value)),
                    external=self._external,
                    calibrations=calibrations,
                    description=description,
                    static_shape=blob.integers(0) if self.is_static and blob else None,
                )
            )
        return nodes


@expansion(Identity=262)
def identity(reader: GraphReader, node: FileNode) -> list[Step]:
    return [reader.renaming(node, node.inputs, node.outputs)]


def _same(g: Builder, *items: Item) -> list[Item]:
    return list(items)


def _type_name(code: int, parameters: Fields) -> str:
    if code in (_PLUGIN, _EXTRA):  # An operator that the converter did not know.
        return parameters.text(0) or _OTHER_TYPES[code]
    if code in EXPANSIONS:
        return EXPANSIONS[code][0]
    return OPERATORS[code].name if code in OPERATORS else _OTHER_TYPES.get(code, f"Type {code}")


def _named(numbers: Sequence[int], names: Sequence[str]) -> tuple[str, ...]:
    if not all(0 <= number < len(names) for number in numbers):
        raise DamagedFileError("it refers to a tensor that it does not have")
    return tuple(names[number] for number in numbers)


def _distinct(names: Sequence[str]) -> list[str]:
    """Operators refer to tensors by number, so names may be empty or repeat."""
    taken: dict[str, None] = {}
    for index, name in enumerate(names):
        while not name or name in taken:
            name = f"{name}#{index}"
        taken[name] = None
    return list(taken)


def _calibration(description: Fields) -> Calibration | None:
    fields = description.table(4)
    scale, limits = fields.number(0), (fields.number(2, -128), fields.number(3, 127))
    return Calibration(scale, fields.number(1), *limits) if scale > 0 else None


def _attributes(node: FileNode) -> dict[str, Any]:
    """For a user's function. The file does not tell a number's type, so zero is an integer."""
    field = {_PLUGIN: 1, _EXTRA: 3}.get(node.code)
    attributes: dict[str, Any] = {}
    for each in node.parameters.tables(field) if field else ():
        if tensor := each.table(6):
            value: Any = read_blob(tensor, node.external)
        elif items := each.table(7):
            floats = items.array(2, "f4")
            value = items.texts(0) or (floats if floats.size else items.array(1, "i4"))
        else:
            value = each.text(0) or each.number(5) or each.integer(1) or each.byte(2)
        attributes[each.text(3)] = value
    attributes.pop("onnx_opset_version", None)
    return attributes


def _call(
    apply: Apply, row: TableRow, static_shape: Sequence[int] | None, g: Builder, *inputs: Item
) -> object:
    given: list[object] = []
    for place, x in enumerate(inputs):
        if isinstance(x, tuple) != (place in row.sequences):
            raise ValueError(f"its input {place} mistakes a tensor for a sequence, or the reverse")
        if isinstance(x, Value) and x.size >= 2**31:
            raise ValueError(f"the shape {x.shape} has more elements than MNN can count")
        if isinstance(x, Value) and place in row.deciders:
            given.append(_numbers(x, whole=place not in row.fractions))
        else:
            given.append(x)
    result = apply(g, *given)
    if static_shape is not None and isinstance(result, Value):
        return g.reshape(result, static_shape)
    return result


def _numbers(value: Value, whole: bool) -> tuple[float, ...]:
    if value.size > _MOST_NUMBERS:
        raise ValueError(f"expected a few numbers, and got the shape {value.shape}")
    numbers = tuple(constant_of(value).array().ravel().tolist())
    if whole and not all(float(number).is_integer() and abs(number) <= 2**31 for number in numbers):
        raise ValueError(f"expected whole numbers, and got {numbers[:8]}")
    return tuple(map(int, numbers)) if whole else numbers
