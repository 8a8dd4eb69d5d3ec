"""onnxruntime's WebGPU provider. It chooses its adapter itself: the fastest that it sees."""

import os
from functools import cache
from importlib.metadata import version

import numpy as np
import onnxruntime
import onnxruntime_ep_webgpu as provider

from tools.benchmark.model import Model
from tools.benchmark.onnx_writer import to_onnx

ERRORS_ONLY = 3


def describe(adapter: str) -> str:
    _devices()
    return f"{onnxruntime.__version__} with its provider {version('onnxruntime-ep-webgpu')}"


def load(model: Model, precision: str, setting: str, adapter: str):
    layout, *capture = setting.split()
    dtype = np.float16 if precision == "fp16" else np.float32
    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices(
        _devices(),
        {
            "preferredLayout": layout,
            "enableGraphCapture": "1" if capture else "0",
            "validationMode": "disabled",
            "enableRobustness": "0",
        },
    )
    session = onnxruntime.InferenceSession(to_onnx(model, dtype).SerializeToString(), options)
    session.disable_fallback()
    if session.get_providers()[0] != provider.get_ep_name():
        raise RuntimeError("onnxruntime fell back to the CPU")
    # A program that runs in fp16 would hold its data so: the conversion is not timed.
    x = model.sample().astype(dtype)
    if not capture:
        return lambda _: session.run(None, {"input": x})[0]

    # A captured graph is replayed on the same device buffers.
    source = session.create_ortvalue_from_shape_and_type(x.shape, dtype, "webgpu")
    result = session.create_ortvalue_from_shape_and_type(model.output.shape, dtype, "webgpu")
    binding = session.io_binding()
    binding.bind_ortvalue_input("input", source)
    binding.bind_ortvalue_output("output", result)

    def run(_: np.ndarray) -> np.ndarray:
        source.update_inplace(x)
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
