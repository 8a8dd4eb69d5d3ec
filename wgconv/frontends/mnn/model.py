"""From an .mnn file to a model: its operators, their wiring, and its ports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from wgconv.errors import ModelError
from wgconv.execution.custom import CustomOperator
from wgconv.execution.ports import Port
from wgconv.frontends.files import open_model_file, refuse
from wgconv.frontends.imported import ImportedModel
from wgconv.frontends.mnn.external import ExternalWeights
from wgconv.frontends.mnn.fields import DamagedFileError, Fields
from wgconv.frontends.mnn.ports import with_ports
from wgconv.frontends.mnn.reader import INPUT, GraphReader
from wgconv.frontends.mnn.table import FileNode, Format, element_type
from wgconv.frontends.wiring import needed_in_order
from wgconv.text import printable


def read_mnn(
    path: Path,
    wanted: Sequence[str] | None = None,
    custom: Mapping[str, CustomOperator] | None = None,
    seed: int | None = None,
) -> ImportedModel:
    with open_model_file(path) as file:
        net = Fields.root(file.read())
    try:
        try:
            reader = GraphReader(net, ExternalWeights(path), custom or {}, seed)
            sources = [node for node in reader.nodes if node.code == INPUT]
            inputs = [_input_port(node) for node in sources]
        except ValueError as error:
            raise DamagedFileError(printable(str(error))) from None
        return _imported(path, reader, inputs, wanted or net.texts(4), cuts=bool(wanted))
    except DamagedFileError as error:
        raise ModelError(f"{path} is damaged, or is no MNN model: {error}") from None


def _imported(
    path: Path, reader: GraphReader, inputs: list[Port], named: Sequence[str], cuts: bool
) -> ImportedModel:
    """With `cuts`, inputs that the `named` outputs do not need are left out."""
    sources = [node for node in reader.nodes if node.code == INPUT]
    others = [node for node in reader.nodes if node.code != INPUT]
    results = list(dict.fromkeys(named or _loose_ends(others)))
    if reader.is_static and not results:
        raise ModelError(
            f"{path} is empty: MNN's converter cannot save a static model whose inputs have open "
            "sizes, unless --inputConfigFile gives them"
        )
    if not inputs or not results:
        raise DamagedFileError("it has no input or no output")
    ordered, wiring = needed_in_order(others, {port.name for port in inputs}, results)
    if wiring and reader.is_static:
        wiring.append("a static model that changes a tensor in place is not supported")
    refuse(path, wiring)
    steps = reader.read([*sources, *ordered])
    if cuts:
        read = {name for node in ordered for name in node.inputs} | set(results)
        inputs = [port for port in inputs if port.name in read]
    if any(name not in reader.facts for name in results):
        refuse(path, reader.problems)
    outputs = [Port(name, dtype=reader.facts[name].dtype) for name in results]
    sides = {
        node.outputs[0]: (1, 2) if node.format is Format.NHWC else (2, 3)
        for node in sources
        if len(node.parameters.integers(0)) == 4
    }
    model = ImportedModel(path, inputs, outputs, steps, problems=reader.problems)
    return with_ports(model, sides, reader.is_static)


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
