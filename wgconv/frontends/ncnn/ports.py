"""What can be said of an ncnn model's inputs and outputs, which its file hardly describes.

The sizes on an Input layer are optional, and ncnn itself takes them as a hint only. So they bind
here only where the layers turn out to work at that size and not at a larger one.
"""

from __future__ import annotations

from collections.abc import Sequence

from wgconv.execution.network import Dims, Port
from wgconv.frontends.files import refuse
from wgconv.frontends.imported import ImportedModel
from wgconv.frontends.ncnn.convolution import PLANAR_CONVOLUTIONS, Filters
from wgconv.frontends.ncnn.param import Layer
from wgconv.ir import Shape

_TRIAL_SIZE = 256
_KEEP_CHANNELS = ("Split", "Noop", "Interp")


def declare_ports(program: ImportedModel, layers: Sequence[Layer]) -> tuple[list[Port], list[Port]]:
    sources = {name: layer for layer in layers if layer.type == "Input" for name in layer.outputs}
    hints = {name: _hint(layer) for name, layer in sources.items()}
    channels = {name: _channels(name, layers) for name in sources}
    shapes: dict[str, Shape] = {}
    for name, hint in hints.items():
        if count := channels[name]:
            shapes[name] = (1, count, *(hint[-2:] if len(hint) == 3 else [_TRIAL_SIZE] * 2))
        elif hint:
            shapes[name] = (1, *hint)
    small = program.trial(shapes)
    refuse(program.path, small.unsupported)
    large = program.trial({name: _doubled(shape) for name, shape in shapes.items()})
    works = len(small.outputs) == len(program.outputs)
    fixed = works and bool(large.misfits) and all(len(hint) == 3 for hint in hints.values())

    inputs = []
    for name in sources:
        dims: Dims | None = None
        if len(shapes.get(name, ())) == 4 and (works or channels[name]):
            sizes = shapes[name][2:] if fixed else ("height", "width")
            dims = ("batch", shapes[name][1] if fixed or channels[name] else "channels", *sizes)
        inputs.append(Port(name, dims))
    outputs = []
    for port in program.outputs:
        first = small.outputs.get(port.name)
        second = first if fixed else large.outputs.get(port.name)
        outputs.append(Port(port.name, _common(first, second)))
    return inputs, outputs


def _hint(layer: Layer) -> Shape:
    sizes = [layer.settings.integer(key) for key in (2, 11, 1, 0)]
    return tuple(size for size in sizes if size) if min(sizes) >= 0 else ()


def _channels(blob: str, layers: Sequence[Layer]) -> int | None:
    """The channels that the first convolution to see the blob expects."""
    alike = {blob}
    for layer in layers:
        if layer.inputs and layer.inputs[0] in alike:
            if layer.type in PLANAR_CONVOLUTIONS:
                return Filters(layer).in_channels
            if layer.type in _KEEP_CHANNELS:
                alike.update(layer.outputs)
    return None


def _doubled(shape: Shape) -> Shape:
    return shape[:2] + tuple(2 * size for size in shape[2:])


def _common(first: Shape | None, second: Shape | None) -> Dims | None:
    """The sizes that two trials agree on."""
    if first is None or second is None or len(first) != len(second):
        return None
    return ("batch", *(a if a == b else None for a, b in zip(first[1:], second[1:], strict=True)))
