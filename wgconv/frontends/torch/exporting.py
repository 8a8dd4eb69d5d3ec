"""Exports a module to ONNX in memory, and keeps what ONNX forgets about how it is called."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind

from wgconv.errors import ModelError
from wgconv.frontends.torch.results import ResultTemplate, split_result

_SMALLEST_SYMBOLIC_SIZE = 2
"""PyTorch reasons as if no dynamic size were 0 or 1, and lets its programs run on those too."""


@dataclass(frozen=True)
class FixedArgument:
    """An argument that is no tensor, and that the export has built in."""

    value: object


@dataclass(frozen=True)
class InputArgument:
    """An argument that is an input of the ONNX model."""

    sizes: Sequence[tuple[float, float]]
    """The least and the most of each axis. Outside them the module may take another branch."""


@dataclass(frozen=True)
class CallSignature:
    """How a call's arguments and result nest."""

    argument_tree: Any
    arguments: Sequence[FixedArgument | InputArgument]
    """The leaves of that tree."""

    result: ResultTemplate


def export(
    module: torch.nn.Module, args: tuple[Any, ...], kwargs: Mapping[str, Any], dynamic_shapes: Any
) -> tuple[bytes, CallSignature]:
    """Raises ModelError for a module that is no pure function of tensors."""
    templates = []

    def flatten_result(module: torch.nn.Module, args: Any, result: Any) -> list[torch.Tensor]:
        template, tensors = split_result(result)
        templates.append(template)
        return tensors

    try:
        with (
            module.register_forward_hook(flatten_result),
            torch.no_grad(),
            warnings.catch_warnings(action="ignore"),  # They are about PyTorch's own insides.
        ):
            exported = torch.onnx.export(
                module,
                args,
                kwargs=dict(kwargs),
                dynamic_shapes=dynamic_shapes,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise ModelError(f"PyTorch cannot export the module: {_root_cause(error)}") from error
    program = exported.exported_program
    for spec in program.graph_signature.output_specs:
        if spec.kind != OutputKind.USER_OUTPUT:
            raise ModelError(f"the module changes {spec.target} in place, which wgconv cannot do")
    signature = CallSignature(program.call_spec.in_spec, _arguments(program), templates[-1])
    return exported.model_proto.SerializeToString(), signature


def _root_cause(error: BaseException) -> str:
    """The exporter wraps the reason in pages of advice."""
    while error.__cause__:
        error = error.__cause__
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


def _arguments(program: torch.export.ExportedProgram) -> list[FixedArgument | InputArgument]:
    examples = {node.name: node.meta.get("val") for node in program.graph.nodes}

    def sizes(size: Any) -> tuple[float, float]:
        if isinstance(size, int):
            return size, size
        if (allowed := program.range_constraints.get(size.node.expr)) is None:
            return 0, math.inf
        least = float(allowed.lower)
        return least if least > _SMALLEST_SYMBOLIC_SIZE else 0, float(allowed.upper)

    def leaf(argument: Any) -> FixedArgument | InputArgument:
        if isinstance(argument, ConstantArgument):
            return FixedArgument(argument.value)
        shape = getattr(examples[argument.name], "shape", ())  # A dynamic integer has none.
        return InputArgument([sizes(size) for size in shape])

    specs = program.graph_signature.input_specs
    return [leaf(spec.arg) for spec in specs if spec.kind == InputKind.USER_INPUT]
