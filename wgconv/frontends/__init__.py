"""Readers of other frameworks' model files."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from wgconv.errors import ModelError
from wgconv.execution.network import Network
from wgconv.frontends.files import open_model_file
from wgconv.frontends.imported import ImportedModel

if TYPE_CHECKING:
    from wgconv.runtime import Device


def load(
    path: str | os.PathLike[str],
    precision: str = "fp32",
    device: Device | None = None,
    *,
    memory_budget: int | None = None,
    autotune: bool = False,
) -> Network:
    """Read an .onnx file, or an ncnn .param with its .bin beside it, as a callable network.

    Call the result with its inputs, by position or by name; several outputs come as a dict.
    `memory_budget` is the device memory, in bytes, that it keeps within by tiling.
    Raises ModelError, naming all that is damaged or unsupported.
    """
    path = Path(path)
    program = _read(path)
    return Network(
        program.inputs,
        program.outputs,
        [step.summary for step in program.steps],
        program.build,
        name=path.name,
        precision=precision,
        device=device,
        memory_budget=memory_budget,
        autotune=autotune,
    )


def _read(path: Path) -> ImportedModel:
    match path.suffix.lower():
        case ".param":
            from wgconv.frontends.ncnn import read_ncnn

            return read_ncnn(path)
        case ".onnx":
            from wgconv.frontends.onnx import read_onnx

            return read_onnx(path)
    with open_model_file(path):
        raise ModelError(
            f"{path}: expected an .onnx file, or an ncnn .param with its .bin beside it"
        )
