"""What can be said of an MNN model's inputs and outputs.

MNN takes an input's sizes as a hint, and its converter writes 1 for a batch that was open. So the
batch, and a picture's sides, are open here if the outputs turn out to grow with them.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from wgconv.execution.ports import Port
from wgconv.frontends.imported import ImportedModel, Trial
from wgconv.ir import Shape

_TRIAL_SIZE = 224

Axes = Mapping[str, Collection[int]]
"""Some axes of each input, by its name."""


def with_ports(model: ImportedModel, sides: Axes, is_static: bool) -> ImportedModel:
    """With what builds tell: the ports, and further problems. `sides` are heights and widths."""
    declared = {port.name: port.shape for port in model.inputs if port.shape}
    shapes = {
        name: tuple(int(size or (_TRIAL_SIZE if axis else 1)) for axis, size in enumerate(dims))
        for name, dims in declared.items()
    }
    first, is_fixed = model.trial(shapes), shapes == declared
    problems = [*model.problems, *first.unsupported, *(first.misfits if is_fixed else ())]
    if problems:
        return replace(model, problems=problems)
    batches = {name: [0] for name, shape in shapes.items() if shape[0] == 1}
    if first.misfits:  # Only a call can tell which sizes fit.
        return replace(model, inputs=[_opened(port, batches) for port in model.inputs])

    trials, inputs = [first], list(model.inputs)

    def open_if(grows: Callable[[Shape, Shape], bool], axes: Axes) -> bool:
        trial = model.trial(_doubled(shapes, axes))
        if trial.misfits or trial.unsupported or trial.outputs.keys() != first.outputs.keys():
            return False
        # Where data decides an output's shape, it is enough that the layers before take the size.
        is_complete = len(first.outputs) == len(model.outputs)
        if is_complete and not any(map(grows, first.outputs.values(), trial.outputs.values())):
            return False
        trials.append(trial)
        inputs[:] = [_opened(port, axes) for port in inputs]
        return True

    if not is_static:
        # The others may be states, whose first axis is no batch.
        if not open_if(_has_second_item, batches) and len(batches) > 1:
            open_if(_has_second_item, {next(iter(batches)): [0]})
        open_if(operator.ne, sides)
    outputs = [
        _output(port.name, trials, is_fixed) if port.name in first.outputs else port
        for port in model.outputs
    ]
    return replace(model, inputs=inputs, outputs=outputs, problems=problems)


def _has_second_item(before: Shape, after: Shape) -> bool:
    """A batch may be merged into an output's rows, or not come first, as in a recurrent layer's."""
    pairs = list(zip(before, after, strict=False))
    return (1, 2) in pairs or any(new == 2 * old > 0 for old, new in pairs[:1])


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
