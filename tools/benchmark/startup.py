"""ResNet-50 in a new process: the time to its first result, and its device memory."""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tools.benchmark.cases import classifier_shape
from tools.benchmark.measure import NETWORK_TOLERANCE
from tools.benchmark.model import Model
from tools.benchmark.networks import resnet50
from tools.benchmark.reference import evaluate, relative_error
from tools.benchmark.workers import Record

ROOT = Path(__file__).resolve().parents[2]
WARM_RUNS = 2
SETTINGS = (("wgpu", "fp32"), ("dawn", "fp16"))

# Ours, then those of NVIDIA's driver, of Mesa's and of the others.
CACHES = ("WGCONV_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR")
CACHES += ("XDG_CACHE_HOME",)

PROGRAM = """
import sys, numpy, wgconv
folder, adapter, engine, precision = sys.argv[1:]
device = wgconv.Device(adapter, engine=engine)
model = wgconv.load(f"{folder}/model.onnx", precision=precision, device=device)
y = model(numpy.load(f"{folder}/x.npy"))
print(device.stats.peak_bytes, flush=True)
numpy.save(f"{folder}/y.npy", y)
"""


def start_up(adapter: str, small: bool, engine: str, precision: str) -> Iterator[Record]:
    from tools.benchmark.onnx_writer import to_onnx

    model = resnet50(classifier_shape(small))
    wanted = evaluate(model, model.sample())
    needed = (_weight_bytes(model) + _live_bytes(model)) // (2 if precision == "fp16" else 1)
    yield {"name": f"{precision} on {engine}", "needed_bytes": needed}

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.onnx").write_bytes(to_onnx(model).SerializeToString())
        np.save(folder / "x.npy", model.sample())
        for cache in CACHES:
            (folder / cache).mkdir()
        (cold, _), *warm = (
            _run(folder, adapter, engine, precision, wanted) for _ in range(1 + WARM_RUNS)
        )
    seconds, peak_bytes = min(warm)
    yield {"cold_seconds": cold, "warm_seconds": seconds, "peak_bytes": peak_bytes}


def _run(
    folder: Path, adapter: str, engine: str, precision: str, wanted: np.ndarray
) -> tuple[float, int]:
    environment = os.environ | {cache: str(folder / cache) for cache in CACHES}
    command = [sys.executable, "-c", PROGRAM, folder, adapter, engine, precision]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment, cwd=ROOT) as process:
        line = process.stdout.readline()
        seconds = time.perf_counter() - start
    if process.returncode:
        raise RuntimeError(f"the program ended with status {process.returncode}")
    error = relative_error(np.load(folder / "y.npy"), wanted)
    if error > NETWORK_TOLERANCE[precision]:
        raise ArithmeticError(f"wrong output: an error of {error:.1e}")
    return seconds, int(line)


def _weight_bytes(model: Model) -> int:
    """With batch norms folded, and with nothing allowed for padding or Winograd's transforms."""
    weighted = (layer for layer in model.layers if layer.weight is not None)
    return sum(array.nbytes for layer in weighted for array in layer.folded())


def _live_bytes(model: Model) -> int:
    """The largest set of fp32 activations that are needed at one time."""
    last_use = {source: i for i, layer in enumerate(model.layers) for source in layer.inputs}
    return 4 * max(
        sum(math.prod(a.shape) for a in model.layers[: i + 1] if last_use.get(a, i) >= i)
        for i in range(len(model.layers))
    )
