"""The onnx package's own test cases of single operators.

`python -m tests.frontends.onnx.node_cases [PATTERN]` runs those whose operator or name matches,
says why each one does not pass, and prints the counts that the docs give.
"""

import functools
import re
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests

import wgconv

DISPUTED_POOLING = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
"""It counts the last window's overhang as padding, which onnxruntime and PyTorch do not.

It runs, does not give what it expects, and never counts as passed.
"""

INVERSE_TRANSFORMS = ("test_dft_inverse", "test_dft_inverse_opset19")
"""Their stored results have rounding errors beyond their own tolerance, so they are made anew."""

EXPANDED = "several operators"
"""Stands for the operator in the cases that spell one out as the function that defines it."""

_ORDINARY_TYPE = re.compile(r"FLOAT|B?FLOAT16|DOUBLE|BOOL|U?INT(8|16|32|64)")
_TRAINING_OR_RANDOM = re.compile(r"training|adagrad|adam|momentum|gradient|bernoulli|random")


@functools.cache
def cases_by_operator():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = load_model_tests(kind="node")
    found = defaultdict(list)
    for case in cases:
        node, *others = case.model.graph.node
        found[EXPANDED if others or "_expanded" in case.name else node.op_type].append(case)
    return found


def is_ordinary(case):
    """Whether it is inference on tensors of numbers, with no 4- or 8-bit float among them."""
    graph = case.model.graph
    codes = (value.type.tensor_type.elem_type for value in (*graph.input, *graph.output))
    names = map(onnx.TensorProto.DataType.Name, codes)
    return all(map(_ORDINARY_TYPE.fullmatch, names)) and not _TRAINING_OR_RANDOM.search(case.name)


def is_refusal(error):
    """Whether wgconv said that it cannot, and did not just trip."""
    return isinstance(error, wgconv.ModelError) and "bug in wgconv" not in str(error)


def load_case(case, folder, device):
    path = folder / f"{case.name}.onnx"
    onnx.save(case.model, path)
    return wgconv.load(path, device=device)


def data_sets(case):
    """Its inputs, each with the results that they must give."""
    if case.name not in INVERSE_TRANSFORMS:
        return case.data_sets
    ((inputs, _),) = case.data_sets
    exact = np.fft.ifft(inputs[0].astype(np.float64) @ [1, 1j], axis=1)
    return [(inputs, [np.stack([exact.real, exact.imag], -1)])]


def check_case(case, folder, device):
    """Raises ModelError if the case is refused, and something else if its result is wrong."""
    model = load_case(case, folder, device)
    for inputs, expected in data_sets(case):
        result = model(*map(_array, inputs))
        got = list(result.values()) if isinstance(result, dict) else [result]
        for ours, theirs in zip(got, map(_array, expected), strict=True):
            _compare(case, ours, theirs)


def _compare(case, ours, theirs):
    if isinstance(theirs, list):
        assert isinstance(ours, list), f"{case.name}: no sequence"
        for own, other in zip(ours, theirs, strict=True):
            _compare(case, own, _array(other))
        return
    assert ours.shape == theirs.shape, f"{case.name}: shape {ours.shape}, not {theirs.shape}"
    if "float" not in theirs.dtype.name:
        np.testing.assert_array_equal(ours, theirs, case.name, strict=True)
    elif re.search(r"random|bernoulli", case.name):
        assert np.isfinite(ours).all(), case.name  # The expected values are one generator's.
    else:
        # The reference rounds each step to the declared type, where wgconv keeps float32.
        # For bfloat16, this is what the package's own runner allows.
        rtols = {"float16": case.rtol + 2**-10, "bfloat16": max(case.rtol, 2**-6)}
        rtol = rtols.get(theirs.dtype.name, case.rtol)
        wanted = theirs.astype(np.float32)
        np.testing.assert_allclose(ours, wanted, rtol, case.atol, err_msg=case.name)


def _array(value):
    if isinstance(value, list) or value is None:
        return value
    is_proto = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_proto else np.asarray(value)


def main(pattern=""):
    counts, device = Counter(), wgconv.Device()
    with tempfile.TemporaryDirectory() as folder:
        for operator, cases in cases_by_operator().items():
            for case in (c for c in cases if re.search(pattern, f"{operator} {c.name}")):
                try:
                    check_case(case, Path(folder), device)
                    verdict = "passed"
                except Exception as error:
                    verdict = "refused" if is_refusal(error) else "WRONG"
                    verdict = "excepted" if case.name == DISPUTED_POOLING else verdict
                    if verdict == "WRONG" or is_ordinary(case):
                        reason = " ".join(str(error).replace(folder, "").split())[:300]
                        print(verdict, case.name, type(error).__name__, reason, flush=True)
                counts["ordinary" if is_ordinary(case) else "other", verdict] += 1
    print(f"onnx {onnx.__version__} on {device.name}")
    for (kind, verdict), count in sorted(counts.items()):
        print(f"{count:5} {kind} cases {verdict}")


if __name__ == "__main__":
    main(*sys.argv[1:])
