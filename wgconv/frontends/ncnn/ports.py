"""What can be said of an ncnn model's inputs and outputs, which its file hardly describes.

The sizes on an Input layer are optional, and ncnn itself takes them as a hint only. So they bind
here only where the layers turn out to work at that size and not at a larger one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wgconv.execution.network import Dims, Port
from wgconv.frontends.imported import ImportedModel
from wgconv.frontends.ncnn.convolution import PLANAR_CONVOLUTIONS, Filters
from wgconv.frontends.ncnn.param import ParamLayer
from wgconv.ir import FLOAT, INT32, Shape

_TRIAL_SIZE = 256
_KEEP_CHANNELS = ("Split", "Noop", "Interp")
_TAKE_INTEGERS = ("Embed", "Dequantize", "Requantize")
_MOVE_ELEMENTS = ("Split", "Noop", "Reshape", "Flatten", "Squeeze", "ExpandDims", "Crop", "Slice")


def with_ports(program: ImportedModel, layers: Sequence[ParamLayer]) -> ImportedModel:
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
    large = program.trial({name: _doubled(shape) for name, shape in shapes.items()})
    works = len(small.outputs) == len(program.outputs)
    fixed = works and bool(large.misfits) and all(len(hint) == 3 for hint in hints.values())

    inputs = []
    for name in sources:
        dims: Dims | None = None
        if len(shapes.get(name, ())) == 4 and (works or channels[name]):
            sizes = shapes[name][2:] if fixed else ("height", "width")
            dims = ("batch", shapes[name][1] if fixed or channels[name] else "channels", *sizes)
        inputs.append(Port(name, dims, dtype=INT32 if _holds_words(name, layers) else FLOAT))
    outputs = []
    for port in program.outputs:
        first = small.outputs.get(port.name)
        second = first if fixed else large.outputs.get(port.name)
        outputs.append(Port(port.name, _common(first, second)))
    return replace(program, inputs=inputs, outputs=outputs, problems=small.unsupported)


def _hint(layer: ParamLayer) -> Shape:
    sizes = [layer.settings.integer(key) for key in (2, 11, 1, 0)]
    return tuple(size for size in sizes if size) if min(sizes) >= 0 else ()


def _channels(blob: str, layers: Sequence[ParamLayer]) -> int | None:
    """The channels that the first convolution to see the blob expects."""
    for layer in _readers(blob, layers, _KEEP_CHANNELS):
        if layer.type in PLANAR_CONVOLUTIONS and len(layer.inputs) == 1:
            return Filters(layer).in_channels
    return None


def _holds_words(blob: str, layers: Sequence[ParamLayer]) -> bool:
    """ncnn's blobs have no type: some layers read the bits of their input as integers."""
    return any(layer.type in _TAKE_INTEGERS for layer in _readers(blob, layers, _MOVE_ELEMENTS))


def _readers(
    blob: str, layers: Sequence[ParamLayer], through: Sequence[str]
) -> Iterator[ParamLayer]:
    """The layers that take the blob first, at once or after layers of the types `through`."""
    alike = {blob}
    for layer in layers:
        if layer.inputs and layer.inputs[0] in alike:
            yield layer
            if layer.type in through:
                alike.update(layer.outputs)


def _doubled(shape: Shape) -> Shape:
    return shape[:2] + tuple(2 * size for size in shape[2:])


def _common(first: Shape | None, second: Shape | None) -> Dims | None:
    """The sizes that two trials agree on."""
    if first is None or second is None or len(first) != len(second):
        return None
    return ("batch", *(a if a == b else None for a, b in zip(first[1:], second[1:], strict=True)))
