"""Quantised networks beside their float32 forms: their time, and how far their results differ.

python -m tools.benchmark.quantized [--profile] [NETWORK-BATCH...]
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import NamedTuple

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime import quantization

import wgconv
from tools.benchmark import networks
from tools.benchmark.hardware import hold_clock
from tools.benchmark.ncnn_writer import write_ncnn
from tools.benchmark.onnx_writer import to_onnx
from tools.benchmark.workers import Record, run_tasks
from wgconv.runtime import tensor_core_device

CASES = (
    *("resnet18-1", "resnet18-8", "resnet18-32", "resnet50-1", "resnet50-32"),
    *("mobilenet_v2-1", "mobilenet_v2-32", "bert-1", "bert-16", "token-1", "minilm-1"),
)
FORMS = ("fp32", "QDQ", "QOperator", "ncnn int8", "dynamic", "weights only")


class Encoder(NamedTuple):
    layers: int
    width: int
    tokens: int


ENCODERS = {
    "bert": Encoder(4, 768, 128),
    "token": Encoder(4, 768, 1),
    "minilm": Encoder(6, 384, 16),
}
"""The other networks are those of networks.py."""

HEADS = 12
TURNS, CALLS = 16, 8

_ENCODER_LAYER = """
    q# = MatMul(x#, wq#)  qb# = Add(q#, bq#)  qs# = Reshape(qb#, by_head)
    k# = MatMul(x#, wk#)  kb# = Add(k#, bk#)  ks# = Reshape(kb#, by_head)
    v# = MatMul(x#, wv#)  vb# = Add(v#, bv#)  vs# = Reshape(vb#, by_head)
    qt# = Transpose<perm = [0, 2, 1, 3]>(qs#)  kt# = Transpose<perm = [0, 2, 3, 1]>(ks#)
    vt# = Transpose<perm = [0, 2, 1, 3]>(vs#)
    s# = MatMul(qt#, kt#)  ss# = Mul(s#, eighth)  p# = Softmax(ss#)  m# = MatMul(p#, vt#)
    mt# = Transpose<perm = [0, 2, 1, 3]>(m#)  ms# = Reshape(mt#, by_token)
    o# = MatMul(ms#, wo#)  ob# = Add(o#, bo#)  or# = Add(ob#, x#)
    n# = LayerNormalization(or#, ones)
    u# = MatMul(n#, wu#)  ub# = Add(u#, bu#)  g# = Gelu(ub#)
    d# = MatMul(g#, wd#)  db# = Add(d#, bd#)  dr# = Add(db#, n#)
    x@ = LayerNormalization(dr#, ones)
"""


def bert(layers: int, width: int, tokens: int) -> onnx.ModelProto:
    """BERT's encoder layers."""
    random = np.random.default_rng(0)
    arrays = {
        "by_head": np.int64([0, 0, HEADS, -1]),
        "by_token": np.int64([0, 0, -1]),
        "eighth": np.float32(0.125),
        "ones": np.ones(width, np.float32),
    }
    shapes = dict.fromkeys("qkvo", (width, width)) | {
        "u": (width, 4 * width),
        "d": (4 * width, width),
    }
    body = "x0 = Identity(input)"
    for layer in range(layers):
        body += _ENCODER_LAYER.replace("#", str(layer)).replace("@", str(layer + 1))
        for name, shape in shapes.items():
            arrays[f"w{name}{layer}"] = random.standard_normal(shape, np.float32) / shape[0] ** 0.5
            arrays[f"b{name}{layer}"] = random.standard_normal(shape[1], np.float32) / 10
    port = f"float[1, {tokens}, {width}]"
    graph = f"bert ({port} input) => ({port} x{layers}) {{{body}}}"
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> {graph}')
    model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in arrays.items())
    return model


def float_model(name: str) -> onnx.ModelProto:
    """With batch norms folded, as exporters leave them, and for one item."""
    if name in ENCODERS:
        return bert(*ENCODERS[name])
    network = getattr(networks, name)()
    for layer in network.layers:
        if layer.norm:
            (layer.weight, layer.bias), layer.norm = layer.folded(), {}
    return to_onnx(network)


def quantize_weights(model: onnx.ModelProto) -> None:
    """Matrices get 4 bits in blocks of 32, as for MatMulNBits, and filters a byte each."""
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in list(model.graph.node):
        if node.op_type not in ("Conv", "Gemm", "MatMul") or node.input[1] not in stored:
            continue
        name = node.input[1]
        weight = numpy_helper.to_array(stored[name])
        if node.op_type == "MatMul":
            blocks, axis, largest = weight.reshape(-1, 32, weight.shape[1]), 1, 7
            dtype, attributes = onnx.TensorProto.INT4, {"block_size": 32}
        else:
            blocks, axis, largest = weight.reshape(len(weight), -1), 1, 127
            dtype, attributes = onnx.TensorProto.INT8, {}
        scale = np.abs(blocks).max(axis) / largest
        integers = np.round(blocks / np.expand_dims(scale, axis)).astype(np.int8)
        integers = integers.reshape(weight.shape).astype(helper.tensor_dtype_to_np_dtype(dtype))
        stored[name].CopyFrom(numpy_helper.from_array(integers, f"{name}/q"))
        model.graph.initializer.append(numpy_helper.from_array(scale, f"{name}/s"))
        inputs = [f"{name}/q", f"{name}/s"]
        decode = helper.make_node("DequantizeLinear", inputs, [name], axis=0, **attributes)
        model.graph.node.insert(0, decode)


def write_int8_ncnn(name: str, sample: np.ndarray, path: Path) -> None:
    """With each input's scale from its largest magnitude on the sample."""
    network = getattr(networks, name)()
    layers = [layer for layer in network.layers if layer.kind in ("conv", "linear")]
    model = to_onnx(network)
    names = [layer.inputs[0].name for layer in layers]
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, set(names)))
    inputs = onnxruntime.InferenceSession(model.SerializeToString()).run(names, {"input": sample})
    write_ncnn(network, path, dict(zip(layers, (np.abs(x).max() for x in inputs), strict=True)))


def in_form(model: onnx.ModelProto, form: str, sample: np.ndarray, path: Path) -> onnx.ModelProto:
    """For any batch size."""

    class Samples(quantization.CalibrationDataReader):
        feeds = iter([{"input": sample}])

        def get_next(self):
            return next(self.feeds, None)

    if form == "weights only":
        quantize_weights(model)
    elif form == "dynamic":
        quantization.quantize_dynamic(model, path)
    elif form != "fp32":
        unsigned = quantization.QuantType.QUInt8  # As onnxruntime advises for this form.
        options = {"activation_type": unsigned} if form == "QOperator" else {}
        quantization.quantize_static(
            model, path, Samples(), quantization.QuantFormat[form], **options
        )
    model = onnx.load(path) if path.exists() else model
    del model.graph.value_info[:]
    for port in (*model.graph.input, *model.graph.output):
        port.type.tensor_type.shape.dim[0].dim_param = "batch"
    return model


def sample(case: str) -> np.ndarray:
    name, batch = case.split("-")
    shape = (encoder.tokens, encoder.width) if (encoder := ENCODERS.get(name)) else (3, 224, 224)
    return np.random.default_rng(1).standard_normal((int(batch), *shape), np.float32)


def forms(name: str) -> list[str]:
    return [form for form in FORMS if form != "ncnn int8" or name not in ENCODERS]


def model_path(folder: Path, name: str, form: str) -> Path:
    return folder / f"{name} {form}.{'param' if form == 'ncnn int8' else 'onnx'}"


def write(folder: Path, name: str, form: str) -> Iterator[Record]:
    path, x = model_path(folder, name, form), sample(f"{name}-1")
    if form == "ncnn int8":
        write_int8_ncnn(name, x, path)
    else:
        onnx.save(in_form(float_model(name), form, x, path), path)
    yield from ({}, {})


def measure(folder: Path, case: str) -> Iterator[Record]:
    """The forms take turns in one process, so that they meet the same clocks and the same core."""
    name, device = case.split("-")[0], wgconv.Device(engine="wgpu")
    runs = {form: (form, device) for form in forms(name)}
    if dawn := tensor_core_device():
        runs |= {f"{form}, Dawn": (form, dawn) for form in forms(name)}
    calls = {
        label: (wgconv.load(model_path(folder, name, form)), wgconv.tensor(sample(case), device))
        for label, (form, device) in runs.items()
    }
    yield {"results": {label: model(x).numpy() for label, (model, x) in calls.items()}}
    times: dict[str, list[float]] = {label: [] for label in calls}
    for _ in range(TURNS):
        for label, (model, x) in calls.items():
            for _ in range(CALLS):
                start = perf_counter()
                model(x)
                x.device.wait()
                times[label].append(perf_counter() - start)
    yield {
        "milliseconds": {label: 1000 * median(each) for label, each in times.items()},
        "profiles": {label: model.profile(x) for label, (model, x) in calls.items()},
    }


def report(case: str, record: Record, with_profiles: bool) -> None:
    for form, time in record["milliseconds"].items():
        wanted = record["results"]["fp32"]
        error = np.linalg.norm(record["results"][form] - wanted) / np.linalg.norm(wanted)
        ratio = time / record["milliseconds"]["fp32"]
        print(f"{case:16} {form:18} {time:7.3f} ms, {ratio:.2f} of fp32's, off by {error:.1%}")
        for row in record["profiles"][form] if with_profiles else ():
            print(f"    {1000 * row.milliseconds:7.1f} us {row.operator} {row.shape} {row.name}")


def main(*arguments: str) -> None:
    cases = [argument for argument in arguments if argument != "--profile"] or CASES
    names = dict.fromkeys(case.split("-")[0] for case in cases)
    log = Path(tempfile.gettempdir(), "quantized.log")
    hold_clock()
    with tempfile.TemporaryDirectory() as folder:
        writing = [
            partial(write, Path(folder), name, form) for name in names for form in forms(name)
        ]
        for record in run_tasks(writing, os.cpu_count(), 600, log):
            if "failure" in record:
                sys.exit(record["failure"])
        measuring = [partial(measure, Path(folder), case) for case in cases]
        for case, record in zip(cases, run_tasks(measuring, os.cpu_count(), 600, log), strict=True):
            if "failure" in record:
                print(case, record["failure"])
            else:
                report(case, record, "--profile" in arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
