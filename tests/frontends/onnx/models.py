"""Small ONNX models from text, and onnxruntime's answers for them."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime

from tests.compare import assert_close


def parse(text, opset=17, **weights):
    """A model from a graph in ONNX's text syntax, with arrays as its initializers."""
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> model {text}')
    tensors = (onnx.numpy_helper.from_array(np.asarray(a), name) for name, a in weights.items())
    model.graph.initializer.extend(tensors)
    return model


def save(folder, text, opset=17, **weights):
    path = folder / "model.onnx"
    onnx.save(parse(text, opset, **weights), path)
    return path


def run_onnxruntime(path, *inputs):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    feeds = {port.name: x for port, x in zip(session.get_inputs(), inputs, strict=True)}
    return session.run(None, feeds)


def assert_agrees(model, path, *inputs, tolerance=1e-4):
    result = model(*inputs)
    got = list(result.values()) if isinstance(result, dict) else [result]
    for ours, theirs in zip(got, run_onnxruntime(path, *inputs), strict=True):
        assert_close(ours, theirs, tolerance)
