"""OpenCV's plain convolution shader, run by wgconv.Kernel. It runs chains of layers only."""

import os
from pathlib import Path

import numpy as np

import wgconv
from tools.benchmark.model import Model
from tools.benchmark.sides.ours import device

SHARED = Path(os.environ.get("WGCONV_SHARED") or Path(__file__).resolve().parents[4] / "shared")
SHADER = SHARED / "seeds" / "opencv_conv.comp"


def describe(adapter: str) -> str:
    return f"{SHADER.name} on {device(adapter).name}"


def load(model: Model, precision: str, setting: str, adapter: str):
    gpu = device(adapter)
    kernel = wgconv.Kernel(wgconv.translate_file(SHADER), device=gpu)
    layers = [layer for layer in model.layers if layer.kind == "conv"]
    weights = [(wgconv.tensor(a.bias, gpu), wgconv.tensor(a.weight, gpu)) for a in layers]
    source = wgconv.tensor(model.sample(), gpu)
    results = [wgconv.zeros(source.shape, device=gpu) for _ in range(2)]
    _, channels, side, _ = source.shape
    size = layers[0].kernel
    squares = {
        "in": side,
        "out": side,
        "stride": 1,
        "pad": size // 2,
        "filter": size,
        "dilation": 1,
    }
    push = {f"{name}_{axis}": value for name, value in squares.items() for axis in "hw"} | {
        "channels": channels,
        "batch": 1,
        "has_bias": 1,
        "M": side * side,
        "K": channels * size * size,
        "N": channels,
        "basic_shader_batch_idx": 0,
        "basic_shader_partition_idx": 0,
        "basic_shader_partition_size": channels,
    }

    def run(_: np.ndarray) -> np.ndarray:
        x = source
        for index, (bias, weight) in enumerate(weights):
            kernel(x, bias, weight, results[index % 2], push=push, threads=(side * side, channels))
            x = results[index % 2]
        return x.numpy().mean((2, 3))

    return run
