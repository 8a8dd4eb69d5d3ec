"""`load`, and the network that it gives."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from wgconv.errors import ModelError
from wgconv.execution.custom import CustomOperator
from wgconv.execution.network import Network, Progress
from wgconv.execution.ports import in_order
from wgconv.execution.steps import EagerStep, walk
from wgconv.frontends.doubles import DoubleCall, takes_doubles
from wgconv.frontends.files import ModelFiles, open_model_file, refuse
from wgconv.frontends.imported import ImportedModel
from wgconv.runtime import Device, DeviceLike

PICKLE_VERSION = 1


@runtime_checkable
class Serializable(Protocol):
    """An onnx.ModelProto, without importing onnx."""

    def SerializeToString(self) -> bytes: ...


ModelSource = str | os.PathLike[str] | bytes | bytearray | memoryview | Serializable


class Model(Network):
    """A network that `load` has read. `metadata` has the texts that its author stored in it.

    A pickle holds the model's files and the options of `load`, and opens a device where it lands.
    """

    def __init__(
        self,
        imported: ImportedModel,
        source: bytes | ModelFiles,
        reading: Mapping[str, Any],
        options: Mapping[str, Any],
    ) -> None:
        layers = [step.summary for step in imported.steps]
        ports = imported.inputs, imported.outputs
        super().__init__(*ports, layers, imported.program, name=imported.path.name, **options)
        self.metadata = dict(imported.metadata)
        self._description = imported.description
        self._source, self._arguments = source, {**reading, **options}
        # Who chooses fp16 has given up far more, and gets a check of its own.
        self._checks_doubles = self.precision == "fp32" and any(map(takes_doubles, self.inputs))
        # Only the key of a random operator is made from no inputs.
        steps = walk(imported.steps)
        self._random = any(isinstance(step, EagerStep) and not step.inputs for step in steps)

    def __call__(
        self, /, *args: Any, out: Any = None, progress: Progress | None = None, **named: Any
    ) -> Any:
        run = super().__call__
        if not self._checks_doubles:
            return run(*args, out=out, progress=progress, **named)
        call = DoubleCall(self._name, self.inputs, in_order(self.inputs, args, named))
        others = [] if self._random else [run(*inputs) for inputs in call.other_roundings()]
        result = run(*call.nearer, out=out, progress=progress)
        call.check(result, others)
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = dict(self._arguments)
        if isinstance(arguments["device"], Device):
            arguments["device"] = None  # Another machine has other adapters.
        source = self._source if isinstance(self._source, bytes) else self._source.contents()
        return restore, (PICKLE_VERSION, source, arguments)


def load(
    path: ModelSource,
    precision: str = "fp32",
    device: DeviceLike = None,
    *,
    memory_budget: int | str | None = None,
    autotune: bool = False,
    outputs: Sequence[str] | None = None,
    operators: Mapping[str, CustomOperator] | None = None,
    seed: int | None = None,
) -> Model:
    """Read a model as a callable network. Raises ModelError, naming all that cannot be run.

    path           an .onnx or .mnn file, an ncnn .param with its .bin beside it, or ONNX bytes
                   or a ModelProto
    device         a Device, or an adapter's name or index
    memory_budget  the device memory that it keeps within by tiling, in bytes or as in "2G"
    outputs        names of any values in the model; what they do not need is ignored
    operators      functions of device tensors to run in place of operators, by their names
    seed           makes random operators give the same numbers, call by call, after each load

    Call the result with its inputs, by position or by name; several outputs come as a dict.
    """
    source = _path_or_bytes(path)
    with ModelFiles.recording() as files:
        imported = read(source, outputs, operators, seed)
    refuse(imported.path, imported.problems)
    return Model(
        imported,
        source if isinstance(source, bytes) else files,
        {
            "outputs": outputs and list(outputs),
            "operators": operators and dict(operators),
            "seed": seed,
        },
        {
            "precision": precision,
            "device": device,
            "memory_budget": memory_budget,
            "autotune": autotune,
        },
    )


def read(
    source: Path | bytes,
    outputs: Sequence[str] | None = None,
    operators: Mapping[str, CustomOperator] | None = None,
    seed: int | None = None,
) -> ImportedModel:
    """A model's steps, with what is unsupported among its `problems`. It needs no device."""
    _check_arguments(outputs, operators)
    if isinstance(source, bytes) or _is_onnx(source):
        from wgconv.frontends.onnx.model import read_onnx

        return read_onnx(source, outputs, operators, seed)
    match source.suffix.lower():
        case ".param":
            from wgconv.frontends.ncnn import read_ncnn

            return read_ncnn(source, outputs, operators)
        case ".mnn":
            from wgconv.frontends.mnn.model import read_mnn

            return read_mnn(source, outputs, operators, seed)
    raise ModelError(
        f"{source}: expected an .onnx or .mnn file, or an ncnn .param with its .bin beside it"
    )


def restore(version: int, source: bytes | dict[str, bytes], arguments: dict[str, Any]) -> Model:
    """Unpickle a model. Stored pickles name this function, so it has to stay where it is."""
    if version > PICKLE_VERSION:
        raise ModelError("the model was pickled by a newer wgconv")
    if isinstance(source, bytes):
        return load(source, **arguments)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in source]
        for path, data in zip(paths, source.values(), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        model = load(paths[0], **arguments)
        assert isinstance(model._source, ModelFiles)
        model._source.keep()
    return model


def _is_onnx(path: Path) -> bool:
    """By its suffix, or else by its start: an IR version, and the tag of a model's next field."""
    if path.suffix.lower() in (".onnx", ".param", ".mnn"):
        return path.suffix.lower() == ".onnx"
    with open_model_file(path) as file:
        return re.fullmatch(rb"\x08[\x01-\x3f][\x12\x1a\x22\x28\x32\x3a]", file.read(3)) is not None


def _path_or_bytes(source: ModelSource) -> Path | bytes:
    if isinstance(source, str | os.PathLike):
        return Path(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, Serializable):
        return source.SerializeToString()
    raise TypeError(f"expected a path, ONNX bytes or a ModelProto, got {type(source).__name__}")


def _check_arguments(outputs: object, operators: object) -> None:
    if outputs is not None:
        if not isinstance(outputs, list | tuple) or not all(isinstance(n, str) for n in outputs):
            raise TypeError(f"expected a list of names for outputs, got {outputs!r}")
        if not outputs or len(set(outputs)) < len(outputs):
            raise ValueError(f"expected one or more distinct names for outputs, got {outputs!r}")
    if operators is not None and not (
        isinstance(operators, Mapping) and all(map(callable, operators.values()))
    ):
        raise TypeError(f"expected a dict of functions by name for operators, got {operators!r}")
