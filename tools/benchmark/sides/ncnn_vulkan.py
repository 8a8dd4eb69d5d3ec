"""ncnn's Vulkan path."""

import tempfile
from pathlib import Path

import ncnn
import numpy as np

from tools.benchmark.model import Model
from tools.benchmark.ncnn_writer import write_ncnn

CHANNEL_ALIGNMENT = 16
"""ncnn's upload takes it for granted, and scrambles an array that is wrapped without it."""


def describe(adapter: str) -> str:
    return f"{ncnn.__version__} on {ncnn.get_gpu_info(_index(adapter)).device_name()}"


def load(model: Model, precision: str, setting: str, adapter: str):
    words, half = setting.split(), precision == "fp16"
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = half
    net.opt.use_fp16_arithmetic = half and "fp32-sums" not in words
    net.opt.use_winograd43_convolution = "winograd23" not in words
    net.opt.use_winograd_convolution = "no-winograd" not in words
    net.opt.use_sgemm_convolution = "direct" not in words
    net.set_vulkan_device(_index(adapter))
    # Many models load at once, and teams of threads that spin for each other would crawl.
    threads, net.opt.num_threads = net.opt.num_threads, 1
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.param")
        write_ncnn(model, path)
        if net.load_param(str(path)) or net.load_model(str(path.with_suffix(".bin"))):
            raise RuntimeError("ncnn refused the model")
    net.opt.num_threads = threads
    if not net.opt.use_vulkan_compute:
        raise RuntimeError("ncnn fell back to the CPU")

    def run(x: np.ndarray) -> np.ndarray:
        batched = len(x) > 1
        mat = ncnn.Mat(x, 0) if batched else ncnn.Mat(x[0])
        if x[0, 0].nbytes % CHANNEL_ALIGNMENT:
            mat = mat.clone()
        with net.create_extractor() as extractor:
            extractor.input("input", mat)
            status, y = extractor.extract("output")
        if status:
            raise RuntimeError(f"ncnn failed with status {status}")
        return y.numpy(batch_index=0) if batched else np.asarray(y)

    return run


def _index(adapter: str) -> int:
    for index in range(ncnn.get_gpu_count()):
        if adapter.lower() in ncnn.get_gpu_info(index).device_name().lower():
            return index
    raise RuntimeError(f"ncnn does not see {adapter}")
