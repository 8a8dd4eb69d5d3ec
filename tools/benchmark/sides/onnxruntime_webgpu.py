"""onnxruntime's WebGPU provider. It chooses its adapter itself: the fastest that it sees."""

import os
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import onnxruntime
import onnxruntime_ep_webgpu as provider

from tools.benchmark.exported import ExportedNetwork
from tools.benchmark.model import Model
from tools.benchmark.onnx_writer import to_onnx

ERRORS_ONLY = 3
FLOATS = {"fp32": np.float32, "fp16": np.float16}


def describe(adapter: str) -> str:
    _devices()
    return f"{onnxruntime.__version__} with its provider {version('onnxruntime-ep-webgpu')}"


def load(model: Model, precision: str, setting: str, adapter: str):
    source = to_onnx(model, FLOATS[precision]).SerializeToString()
    run = prepared(source, {"input": model.sample()}, precision, setting)
    return lambda _: run()


def load_exported(network: ExportedNetwork, precision: str, setting: str, adapter: str):
    return prepared(network.onnx_path(precision), network.inputs(), precision, setting)


def prepared(
    source: bytes | Path,
    inputs: dict[str, np.ndarray],
    precision: str,
    setting: str,
    checks: bool = False,
):
    """A function that runs the model. `checks` are a browser's: validation and robustness."""
    layout, *capture = setting.split()
    dtype = FLOATS[precision]
    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices(
        _devices(),
        {
            "preferredLayout": layout,
            "enableGraphCapture": "1" if capture else "0",
            "validationMode": "wgpuOnly" if checks else "disabled",
            "enableRobustness": "1" if checks else "0",
        },
    )
    session = onnxruntime.InferenceSession(source, options)
    session.disable_fallback()
    if session.get_providers()[0] != provider.get_ep_name():
        raise RuntimeError("onnxruntime fell back to the CPU")
    # A program that runs in fp16 would hold its data so: the conversion is not timed.
    inputs = {name: x.astype(dtype) if x.dtype.kind == "f" else x for name, x in inputs.items()}
    if not capture:
        return lambda given=inputs: session.run(None, given)[0]

    # A captured graph is replayed on the same device buffers.
    allocate = session.create_ortvalue_from_shape_and_type
    sources = {name: allocate(x.shape, x.dtype.type, "webgpu") for name, x in inputs.items()}
    [output] = session.get_outputs()
    binding = session.io_binding()
    for name, source in sources.items():
        binding.bind_ortvalue_input(name, source)
    binding.bind_ortvalue_output(output.name, allocate(output.shape, dtype, "webgpu"))

    def run() -> np.ndarray:
        for name, source in sources.items():
            source.update_inplace(inputs[name])
        session.run_with_iobinding(binding)
        return binding.copy_outputs_to_cpu()[0]

    return run


@cache
def _devices() -> list:
    # Without this the provider is not offered where the system lists no graphics card.
    os.environ["ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"] = "1"
    onnxruntime.set_default_logger_severity(ERRORS_ONLY)
    onnxruntime.register_execution_provider_library("webgpu", provider.get_library_path())
    return [d for d in onnxruntime.get_ep_devices() if d.ep_name == provider.get_ep_name()][:1]
