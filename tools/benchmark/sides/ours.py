"""wgconv, through its public API. It is given the adapter's name, and chooses its engine."""

import wgconv
from tools.benchmark.exported import ExportedNetwork
from tools.benchmark.model import Model
from tools.benchmark.onnx_writer import to_onnx


def describe(adapter: str) -> str:
    return f"{wgconv.__version__} on {adapter}"


def load(model: Model, precision: str, setting: str, adapter: str):
    return _load(to_onnx(model), precision, setting, adapter)


def load_exported(network: ExportedNetwork, precision: str, setting: str, adapter: str):
    model = _load(network.onnx_path("fp32"), precision, setting, adapter)
    inputs = network.inputs()
    return lambda given=inputs: model(given)


def _load(source, precision: str, setting: str, adapter: str):
    return wgconv.load(source, precision=precision, device=adapter, autotune=setting == "autotune")
