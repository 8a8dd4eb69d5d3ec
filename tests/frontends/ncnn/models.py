"""Small ncnn models from text, and ncnn's own answers for them on the CPU."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest

from wgconv.frontends.ncnn.param import read_layers
from wgconv.frontends.ncnn.table import LAYERS
from wgconv.frontends.ncnn.weights import Weights
from wgconv.ir import Constant


def plain(array):
    return np.asarray(array, "<f4").tobytes()


def tagged(array):
    return bytes(4) + plain(array)


def half(array):
    data = (0x01306B47).to_bytes(4, "little") + np.asarray(array, "<f2").tobytes()
    return data + bytes(-len(data) % 4)


def save(folder, lines, weights=b""):
    blobs = sum(int(line.split()[3]) for line in lines)
    path = folder / "model.param"
    path.write_text("\n".join(["7767517", f"{len(lines)} {blobs}", *lines, ""]))
    path.with_suffix(".bin").write_bytes(weights)
    return path


def run_ncnn(path, *inputs, outputs=(), into=()):
    """The outputs by name, computed one item of the batch at a time. Inputs go `into` any blobs."""
    ncnn = pytest.importorskip("ncnn")
    with ncnn.Net() as net:
        net.opt.use_vulkan_compute = net.opt.use_bf16_storage = False
        net.opt.use_fp16_storage = net.opt.use_fp16_packed = net.opt.use_fp16_arithmetic = False
        net.opt.num_threads = 1
        assert net.load_param(str(path)) == 0
        assert net.load_model(str(path.with_suffix(".bin"))) == 0
        results = {name: [] for name in outputs or net.output_names()}
        for item in zip(*inputs, strict=True):
            arrays = [np.ascontiguousarray(array) for array in item]
            with net.create_extractor() as extractor:
                for name, array in zip(into or net.input_names(), arrays, strict=False):
                    extractor.input(name, ncnn.Mat(array).clone())
                for name, items in results.items():
                    status, blob = extractor.extract(name)
                    assert status == 0
                    items.append(np.zeros((0, 6), np.float32) if blob.empty() else np.array(blob))
    return {name: np.stack(items) for name, items in results.items()}


class RandomWeights(Weights):
    """Writes a .bin of whatever it is asked for, at sizes that keep a network's values near 1."""

    def __init__(self, file):
        super().__init__(b"")
        self._file, self._random = file, np.random.default_rng(0)

    def plain(self, *shape):
        self._file.write(plain(self._random.uniform(0.05, 0.15, shape)))
        return Constant(shape, np.zeros, (shape,))

    def tagged(self, *shape, integers=False):
        values = self._random.standard_normal(shape, np.float32)
        self._file.write(half(values / math.sqrt(math.prod(shape[1:]))))
        return Constant(shape, np.zeros, (shape,))


def with_random_weights(source, folder):
    path = Path(shutil.copy(source, folder))
    with path.with_suffix(".bin").open("wb") as file:
        weights = RandomWeights(file)
        for layer in read_layers(path):
            if layer.type != "Input":
                LAYERS[layer.type].read(layer, weights)
    return path
