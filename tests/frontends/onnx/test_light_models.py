"""The nine classifiers that ship with onnx, whose weights are all one number, given random ones."""

import math
from pathlib import Path

import numpy as np
import onnx
import pytest

import wgconv
from tests.compare import assert_close, noise
from tests.frontends.onnx.models import run_onnxruntime

FOLDER = Path(onnx.__file__).parent / "backend/test/data/light"
HEAVY = "bvlc_alexnet densenet121 inception_v1 inception_v2 resnet50 shufflenet vgg19 zfnet512"
NAMES = ["squeezenet", *(pytest.param(name, marks=pytest.mark.slow) for name in HEAVY.split())]


def with_random_weights(name):
    """The model, with its logits as a further output: a softmax would hide most errors."""
    model = onnx.load(FOLDER / f"light_{name}.onnx")
    graph, random = model.graph, np.random.default_rng(0)
    stored = {tensor.name: tensor for tensor in graph.initializer}
    roles = {n: (node.op_type, i) for node in graph.node for i, n in enumerate(node.input)}
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        shape = onnx.numpy_helper.to_array(stored[node.input[0]]).tolist()
        values = random.random(shape, np.float32) - 0.5
        if roles[node.output[0]] in {("BatchNormalization", 1), ("BatchNormalization", 4)}:
            values += 1
        elif len(shape) > 1:
            values *= math.sqrt(24 / math.prod(shape[-1:] if shape[:2] == [1, 1] else shape[1:]))
        graph.initializer.append(onnx.numpy_helper.from_array(values, node.output[0]))
        graph.node.remove(node)
    if graph.node[-1].op_type == "Softmax":
        graph.output.insert(0, onnx.ValueInfoProto(name=graph.node[-1].input[0]))
    model.ir_version = 7
    return model


@pytest.mark.parametrize("name", NAMES)
def test_a_light_model_agrees_with_onnxruntime(name, tmp_path, device):
    path = tmp_path / "model.onnx"
    onnx.save(with_random_weights(name), path)
    x = noise(1, 3, 224, 224)
    logits, *probabilities = run_onnxruntime(path, x)
    result = wgconv.load(path, device=device)(x)
    path.unlink()
    got = list(result.values()) if probabilities else [result]
    assert logits.std() > 0.01 * np.abs(logits).max()
    assert_close(got[0], logits, 1e-4)
    for ours, theirs in zip(got[1:], probabilities, strict=True):
        assert_close(ours, theirs, 1e-3)
