"""wgconv, through its public API."""

import tempfile
from functools import cache
from pathlib import Path

import wgconv
from tools.benchmark.model import Model
from tools.benchmark.onnx_writer import to_onnx

device = cache(wgconv.Device)


def describe(adapter: str) -> str:
    return f"{wgconv.__version__} on {device(adapter).name}"


def load(model: Model, precision: str, setting: str, adapter: str):
    options = {"autotune": True} if setting == "autotune" else {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(to_onnx(model).SerializeToString())
        return wgconv.load(path, precision=precision, device=device(adapter), **options)
