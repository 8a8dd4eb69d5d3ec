"""cuDNN through PyTorch, without TF32, replayed as a CUDA graph. It runs chains of layers only."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch.nn.functional import conv2d

from tools.benchmark.model import Model

WITHOUT_BIAS = True
"""PyTorch adds a bias in a kernel of its own, which is not cuDNN's time."""


@cache
def describe(adapter: str) -> str:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    # Loads the libraries, which takes seconds, while the other workers are starting too.
    conv2d(torch.ones(1, 8, 8, 8, device="cuda"), torch.ones(8, 8, 3, 3, device="cuda")).cpu()
    version = torch.backends.cudnn.version()
    return f"{version} through PyTorch {torch.__version__} on {torch.cuda.get_device_name()}"


def load(model: Model, precision: str, setting: str, adapter: str):
    layout = torch.channels_last if setting == "NHWC" else torch.contiguous_format

    def upload(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).cuda().contiguous(memory_format=layout)

    x = upload(model.sample())
    layers = [(layer, upload(layer.weight)) for layer in model.layers if layer.kind == "conv"]

    def forward() -> torch.Tensor:
        y = x
        for layer, weight in layers:
            y = conv2d(y, weight, None, layer.stride, layer.padding, layer.dilation, layer.groups)
        return y.mean((2, 3))

    capture = cache(lambda: captured(forward))

    def run(_: np.ndarray) -> np.ndarray:
        graph, y = capture()
        graph.replay()
        return y.cpu().numpy()

    return run


def captured(forward: Callable[[], torch.Tensor]) -> tuple[torch.cuda.CUDAGraph, torch.Tensor]:
    """A graph of a function's kernels, and the tensor that each replay fills."""
    # The search for an algorithm, and all else that happens once, cannot be captured.
    forward()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = forward()
    return graph, y
