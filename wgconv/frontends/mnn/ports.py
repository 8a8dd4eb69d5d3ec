"""What can be said of an MNN model's inputs and outputs.

MNN takes an input's sizes as a hint, and its converter writes 1 for a batch that was open. So the
batch, and a picture's sides, are open here if the outputs turn out to grow with them.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from wgconv.execution.ports import Port
from wgconv.frontends.imported import ImportedModel, Trial
from wgconv.ir import Shape

_TRIAL_SIZE = 224

Axes = Mapping[str, Collection[int]]
"""Some axes of each input, by its name."""


def with_ports(model: ImportedModel, sides: Axes) -> ImportedModel:
    """With what builds tell: the ports, and further problems. `sides` are heights and widths."""
    declared = {port.name: port.shape for port in model.inputs if port.shape}
    shapes = {
        name: tuple(int(size or (_TRIAL_SIZE if axis else 1)) for axis, size in enumerate(dims))
        for name, dims in declared.items()
    }
    first, is_fixed = model.trial(shapes), shapes == declared
    problems = [*model.problems, *first.unsupported, *(first.misfits if is_fixed else ())]
    if len(first.outputs) < len(model.outputs):
        return replace(model, problems=problems)

    trials, inputs = [first], list(model.inputs)
    batches = {name: [0] for name, shape in shapes.items() if shape[0] == 1}
    batched, larger = (model.trial(_doubled(shapes, axes)) for axes in (batches, sides))
    if batched.outputs == _doubled(first.outputs, dict.fromkeys(first.outputs, (0,))):
        trials.append(batched)
        inputs = [_opened(port, batches) for port in inputs]
    if larger.outputs.keys() == first.outputs.keys() and larger.outputs != first.outputs:
        trials.append(larger)
        inputs = [_opened(port, sides) for port in inputs]
    outputs = [_output(port.name, trials, is_fixed) for port in model.outputs]
    return replace(model, inputs=inputs, outputs=outputs, problems=problems)


def _doubled(shapes: Mapping[str, Shape], axes: Axes) -> dict[str, Shape]:
    return {
        name: tuple(2 * n if axis in axes.get(name, ()) else n for axis, n in enumerate(shape))
        for name, shape in shapes.items()
    }


def _opened(port: Port, axes: Axes) -> Port:
    opened = axes.get(port.name, ())
    dims = tuple(None if axis in opened else size for axis, size in enumerate(port.shape or ()))
    return replace(port, shape=dims or None)


def _output(name: str, trials: list[Trial], is_fixed: bool) -> Port:
    """Its sizes are those that the trials agree on, if nothing but those trials can change them."""
    by_axis = zip(*(trial.outputs[name] for trial in trials), strict=False)
    dims = tuple(sizes[0] if is_fixed and len(set(sizes)) == 1 else None for sizes in by_axis)
    return Port(name, dims, dtype=trials[0].dtypes[name])
