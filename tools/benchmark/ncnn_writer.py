"""A description as ncnn's .param and .bin, as its own optimiser would leave them.

Batch norms are folded, activations fused, and every blob has the shape hint with which ncnn
specialises its pipelines.
"""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tools.benchmark.model import Layer, Model

MAGIC = 7767517
FLOAT32_TAG = bytes(4)
FUSED = {None: "", "relu": "9=1", "relu6": "9=3 -23310=2,0.0,6.0"}
UNFUSED = {"relu": ("ReLU", ""), "relu6": ("Clip", "0=0.0 1=6.0")}


def write_ncnn(model: Model, path: Path, peaks: Mapping[Layer, float] | None = None) -> None:
    """Write `path` and the .bin beside it. The blobs at the ends are "input" and "output".

    The layers in `peaks` become int8, with that as the largest magnitude of their input.
    """
    peaks = peaks or {}
    uses = Counter(source for layer in model.layers for source in layer.inputs)
    unread: dict[Layer, list[str]] = {}
    rows, blobs = [], 0

    def row(kind: str, inputs: list[str], outputs: list[str], fields: str, layer: Layer) -> None:
        nonlocal blobs
        blobs += len(outputs)
        hints = _hint(layer) * len(outputs)
        head = [kind, f"{kind}{len(rows)}", len(inputs), len(outputs), *inputs, *outputs]
        hint = ",".join(map(str, [len(hints), *hints]))
        rows.append(" ".join([*map(str, head), f"-23330={hint}", *fields.split()]))

    for layer in model.layers:
        name = "output" if layer is model.output else layer.name
        inputs = [unread[source].pop() for source in layer.inputs]
        kind, fields = _row(layer)
        fields += " 8=1" if layer in peaks else ""
        if layer.activation and layer.kind != "conv":
            row(kind, inputs, [f"{name}.raw"], fields, layer)
            inputs = [f"{name}.raw"]
            kind, fields = UNFUSED[layer.activation]
        row(kind, inputs, [name], fields, layer)
        unread[layer] = [name]
        if uses[layer] > 1:
            unread[layer] = [f"{name}.{copy}" for copy in range(uses[layer])]
            row("Split", [name], unread[layer], "", layer)

    path.write_text("\n".join([str(MAGIC), f"{len(rows)} {blobs}", *rows, ""]), encoding="ascii")
    weights = (_weights(layer, peaks.get(layer)) for layer in model.layers)
    path.with_suffix(".bin").write_bytes(b"".join(weights))


def _hint(layer: Layer) -> list[int]:
    """The rank, width, height and channels of a layer's blob."""
    if layer.kind in ("linear", "average"):
        return [1, layer.shape[1], 1, 1]
    return [3, *layer.shape[:0:-1]]


def _row(layer: Layer) -> tuple[str, str]:
    channels = layer.shape[1]
    match layer.kind:
        case "input":
            return "Input", f"0={layer.shape[3]} 1={layer.shape[2]} 2={channels}"
        case "conv" | "deconv":
            bias = int(layer.bias is not None or bool(layer.norm))
            fields = (
                f"0={channels} 1={layer.kernel} 2={layer.dilation} 3={layer.stride} "
                f"4={layer.padding} 5={bias} 6={layer.weight.size} {FUSED[layer.activation]}"
            )
            if layer.groups > 1:
                return "ConvolutionDepthWise", f"{fields} 7={layer.groups}"
            return "Convolution" if layer.kind == "conv" else "Deconvolution", fields
        case "linear":
            return "InnerProduct", f"0={channels} 1=1 2={layer.weight.size}"
        case "prelu":
            return "PReLU", f"0={channels}"
        case "max_pool":
            return "Pooling", f"0=0 1={layer.kernel} 2={layer.stride} 3={layer.padding} 5=1"
        case "average":
            return "Pooling", "0=1 4=1"
        case "add":
            return "BinaryOp", "0=0"
        case "maximum":
            return "BinaryOp", "0=4"
        case "pixel_shuffle":
            return "PixelShuffle", f"0={layer.stride}"
        case "upsample":
            return "Interp", f"0=1 1={layer.stride}.0 2={layer.stride}.0"
    raise ValueError(f"no ncnn layer for {layer.kind}")


def _weights(layer: Layer, peak: float | None) -> bytes:
    if layer.weight is None:
        return b""
    weight, bias = layer.folded()
    if layer.kind == "deconv":
        weight = weight.swapaxes(0, 1)
    tag = b"" if layer.kind == "prelu" else FLOAT32_TAG
    arrays = [weight, bias]
    if peak is not None:  # ncnn rounds the weights as it loads them.
        scales = layer.groups if layer.groups > 1 else len(weight)
        arrays += [127 / np.abs(weight).reshape(scales, -1).max(1), 127 / peak]
    return tag + b"".join(np.asarray(a, "<f4").tobytes() for a in arrays if a is not None)
