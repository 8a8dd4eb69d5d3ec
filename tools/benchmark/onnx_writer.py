"""A description as an ONNX model, with batch norms and activations left for its reader to fuse."""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tools.benchmark.model import NORM_EPSILON, Layer, Model

Step = tuple[str, dict[str, np.ndarray | None], dict]
"""An operator, the constants that follow its running input, and its attributes."""


def to_onnx(model: Model, dtype: type = np.float32) -> onnx.ModelProto:
    """The model with one input, "input", and one output, "output"."""
    names = {layer: layer.name for layer in model.layers} | {model.output: "output"}
    nodes, constants = [], []
    for layer in model.layers[1:]:
        inputs = [names[source] for source in layer.inputs]
        steps = list(_steps(layer, dtype))
        for number, (operator, arrays, attributes) in enumerate(steps, 1):
            label = f"{layer.name}/{operator}"
            output = names[layer] if number == len(steps) else label
            for name, array in arrays.items():
                inputs.append("" if array is None else name)
                if array is not None:
                    constants.append(numpy_helper.from_array(array, name))
            nodes.append(helper.make_node(operator, inputs, [output], label, **attributes))
            inputs = [output]
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    source = helper.make_tensor_value_info("input", element, model.input.shape)
    result = helper.make_tensor_value_info("output", element, model.output.shape)
    graph = helper.make_graph(nodes, "model", [source], [result], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)


def _steps(layer: Layer, dtype: type) -> Iterator[Step]:
    name = layer.name
    weights = {
        f"{name}.{part}": array.astype(dtype)
        for part, array in (("weight", layer.weight), ("bias", layer.bias))
        if array is not None
    }
    window = {
        "kernel_shape": [layer.kernel] * 2,
        "strides": [layer.stride] * 2,
        "pads": [layer.padding] * 4,
    }
    match layer.kind:
        case "conv":
            yield (
                "Conv",
                weights,
                window | {"dilations": [layer.dilation] * 2, "group": layer.groups},
            )
        case "deconv":
            yield "ConvTranspose", weights, window
        case "linear":
            yield "Flatten", {}, {}
            yield "Gemm", weights, {"transB": 1}
        case "prelu":
            yield "PRelu", {key: slopes[:, None, None] for key, slopes in weights.items()}, {}
        case "max_pool":
            yield "MaxPool", {}, window
        case "average":
            yield "GlobalAveragePool", {}, {}
        case "add":
            yield "Add", {}, {}
        case "maximum":
            yield "Max", {}, {}
        case "pixel_shuffle":
            yield "DepthToSpace", {}, {"blocksize": layer.stride, "mode": "CRD"}
        case "upsample":
            scales = np.array([1, 1, layer.stride, layer.stride], np.float32)
            rule = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            yield "Resize", {f"{name}.roi": None, f"{name}.scales": scales}, rule
    if layer.norm:
        arrays = {key: array.astype(dtype) for key, array in layer.norm.items()}
        yield "BatchNormalization", arrays, {"epsilon": NORM_EPSILON}
    if layer.activation == "relu":
        yield "Relu", {}, {}
    elif layer.activation == "relu6":
        yield "Clip", {f"{name}.min": np.array(0, dtype), f"{name}.max": np.array(6, dtype)}, {}
