"""Small MNN models, written by MNN's converter, and MNN's own answers for them on the CPU."""

import json
from typing import NamedTuple

import numpy as np
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.onnx import models as onnx_models

peer = pytest.importorskip("tests.frontends.mnn.peer")

_TYPES = {"f": ("DT_FLOAT", "float32s"), "i": ("DT_INT32", "int32s")}


def convert(source, framework, *options):
    path = source.with_suffix(".mnn")
    peer.apart(peer.convert, "-f", framework, "--modelFile", source, "--MNNModel", path, *options)
    return path


def from_onnx(folder, text, *options, opset=17, **weights):
    return convert(onnx_models.save(folder, text, opset, **weights), "ONNX", *options)


class Given(NamedTuple):
    """An array that is an input of the model. Any other operand is stored in it."""

    array: np.ndarray
    format: str = "NCHW"


def from_operator(folder, type, parameters, operands, outputs=1):
    """One operator. `parameters` are the name of their table and its fields, or None."""
    operators = [_source(operand) | {"outputIndexes": [i]} for i, operand in enumerate(operands)]
    count = len(operands)
    wiring = {"inputIndexes": [*range(count)], "outputIndexes": [*range(count, count + outputs)]}
    operators.append({"type": type, "defaultDimentionFormat": "NCHW", **wiring})
    if parameters:
        operators[-1] |= {"main_type": parameters[0], "main": parameters[1]}
    names = [f"t{index}" for index in range(count + outputs)]
    named = [each | {"name": name} for each, name in zip(operators, names, strict=False)]
    source = folder / "model.json"
    net = {"oplists": named, "tensorName": names, "outputName": names[count:], "bizCode": "test"}
    source.write_text(json.dumps(net, default=lambda array: array.ravel().tolist()))
    return convert(source, "JSON")


def _source(operand):
    array = np.asarray(operand.array if isinstance(operand, Given) else operand)
    dtype, field = _TYPES[array.dtype.kind]
    if isinstance(operand, Given):
        main = {"dims": array.shape, "dtype": dtype, "dformat": operand.format}
        return {"type": "Input", "main_type": "Input", "main": main}
    main = {"dims": array.shape, "dataType": dtype, "dataFormat": "NCHW", field: array}
    return {"type": "Const", "main_type": "Blob", "main": main}


def assert_agrees(path, device, *inputs, tolerance=1e-4):
    inputs = [each if isinstance(each, Given) else Given(each) for each in inputs]
    model = wgconv.load(path, device=device)
    result = model(*(given.array for given in inputs))
    got = list(result.values()) if isinstance(result, dict) else [result]
    names = ([port.name for port in ports] for ports in (model.inputs, model.outputs))
    wanted = peer.apart(peer.run, path, *names, list(map(tuple, inputs)))
    for port, ours, theirs in zip(model.outputs, got, wanted, strict=True):
        assert port.dtype == theirs.dtype
        assert_close(ours, theirs, tolerance)


def small_network(folder, *options):
    """Convolutions and then a block of a transformer, for pictures of any size."""
    text = """(float[n, 3, h, w] x) => (float[n, 40] y) {
        a = Conv <pads = [1, 1, 1, 1]> (x, first, bias)
        b = Relu(a)
        c = Conv <group = 32, pads = [1, 1, 1, 1]> (b, depthwise)
        pooled = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (c)
        d = Reshape(pooled, flat)
        e = Transpose <perm = [0, 2, 1]> (d)
        tokens = LayerNormalization(e, scale, bias)
        scores = MatMul(tokens, d)
        shares = Softmax(scores)
        mixed = MatMul(shares, tokens)
        wide = MatMul(mixed, up)
        f = Mul(wide, gains)
        g = MatMul(f, down)
        y = ReduceMean <axes = [1], keepdims = 0> (g) }"""
    shapes = {"first": (32, 3, 3, 3), "depthwise": (32, 1, 3, 3), "bias": (32,), "scale": (32,)}
    shapes |= {"up": (32, 1088), "gains": (1088,), "down": (1088, 40)}
    weights = {name: noise(*shape, seed=len(name)) / 4 for name, shape in shapes.items()}
    return from_onnx(folder, text, *options, flat=np.int64([0, 32, -1]), **weights)
