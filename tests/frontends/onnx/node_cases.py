"""The onnx package's own test cases of single operators, and which of them apply.

`python -m tests.frontends.onnx.node_cases` runs them all and prints the counts that the docs give.
"""

import functools
import re
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests

import wgconv
from wgconv.frontends.onnx.table import find_operator, operator_names

OPERATORS = sorted([*operator_names(), "Constant"])

# Cases in float32 that wgconv refuses, by a pattern for their names.
REFUSED = {
    "training": r"test_batchnorm_.*_training_mode|test_training_dropout(_default)?(_mask)?$",
    "MaxPool's indices": r"test_maxpool_with_argmax",
    "rarer options of LSTM and ScatterND": r"test_lstm_(batchwise|with_peep)|test_scatternd_",
}
# Cases whose expected values onnxruntime contradicts, as wgconv does.
DISPUTED = {
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "it counts the last window's overhang as padding"
    ),
}
OTHER_TYPES = "data that is not float32"
HOST_ONLY = "run-time data for an operator that only serves shape arithmetic"


@functools.cache
def cases_by_operator():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = load_model_tests(kind="node")
    found = {name: [] for name in OPERATORS}
    for case in cases:
        node, *others = case.model.graph.node
        if not others and node.op_type in found and not node.domain:
            found[node.op_type].append(case)
    return found


def why_left_out(case):
    graph = case.model.graph
    name = graph.node[0].op_type
    inputs, outputs = (
        [value.type.tensor_type.elem_type for value in values]
        for values in (graph.input, graph.output)
    )
    if name in ("Shape", "Size"):
        data = inputs
    elif name == "ConstantOfShape":
        data = outputs
    elif name == "Where":
        data = inputs[1:]
    else:
        data = inputs[: 2 if name in ("Pow", "CastLike") else 1] + outputs[:1]
    row = find_operator(name, onnx.defs.onnx_opset_version())
    if row and row.host_only and name != "ConstantOfShape":
        return HOST_ONLY
    if set(data) != {onnx.TensorProto.FLOAT}:
        return OTHER_TYPES
    if case.name in DISPUTED:
        return DISPUTED[case.name]
    return next((why for why, names in REFUSED.items() if re.match(names, case.name)), None)


def load_case(case, folder, device):
    path = folder / f"{case.name}.onnx"
    onnx.save(case.model, path)
    return wgconv.load(path, device=device)


def check_case(case, folder, device):
    model = load_case(case, folder, device)
    for inputs, expected in case.data_sets:
        result = model(*map(_array, inputs))
        got = list(result.values()) if isinstance(result, dict) else [result]
        for ours, theirs in zip(got, map(_array, expected), strict=True):
            assert ours.shape == theirs.shape, case.name
            np.testing.assert_allclose(ours, theirs, case.rtol, case.atol, err_msg=case.name)


def _array(value):
    is_proto = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_proto else np.asarray(value)


def main():
    counts, device = Counter(), wgconv.Device()
    with tempfile.TemporaryDirectory() as folder:
        for case in (case for cases in cases_by_operator().values() for case in cases):
            verdict = why_left_out(case)
            if verdict is None:
                try:
                    check_case(case, Path(folder), device)
                    verdict = "passed"
                except Exception as error:
                    print(case.name, " ".join(str(error).split())[:300], flush=True)
                    verdict = "FAILED"
            counts[verdict] += 1
    print(f"onnx {onnx.__version__} on {device.name}")
    for verdict, count in counts.most_common():
        print(f"{count:5} {verdict}")


if __name__ == "__main__":
    main()
