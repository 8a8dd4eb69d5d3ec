"""PyTorch on CUDA, with cudnn.benchmark and without TF32, replayed as a CUDA graph."""

from functools import cache

import numpy as np
import torch

from tools.benchmark.exported import ExportedNetwork, cast_floats
from tools.benchmark.sides import cudnn


def describe(adapter: str) -> str:
    return f"cuDNN {cudnn.describe(adapter)}"


def load_exported(network: ExportedNetwork, precision: str, setting: str, adapter: str):
    """Inputs and the output cross as float32, as they do for wgconv."""
    dtype = torch.float16 if precision == "fp16" else torch.float32
    layout = torch.channels_last if setting == "NHWC" else torch.contiguous_format
    module = network.build()[0].to("cuda", dtype).to(memory_format=layout)
    on_host = [torch.from_numpy(array) for array in network.inputs().values()]
    on_device = [x.cuda() for x in on_host]

    def forward() -> torch.Tensor:
        inputs = (cast_floats(x, dtype) for x in on_device)
        inputs = (x.contiguous(memory_format=layout) if x.dim() == 4 else x for x in inputs)
        return module(*inputs).float().contiguous()

    capture = cache(lambda: cudnn.captured(forward))

    def run() -> np.ndarray:
        graph, y = capture()
        for x, source in zip(on_device, on_host, strict=True):
            x.copy_(source)
        graph.replay()
        return y.cpu().numpy()

    return run
