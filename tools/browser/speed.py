"""Time exports beside onnxruntime's WebGPU provider, both with validation and robustness on.

python -m tools.browser.speed [--small] [--modes MODE...] [--settings SETTING...] [NETWORK...]

A time is the least from an array on the host to a new array on the host, which is of one type on
both sides; or until the result is on the GPU, and its first element on the host.
onnxruntime has the best of its settings. An error is a share of the largest output of
onnxruntime's CPU provider in fp32.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

from tools.benchmark.workers import Record, run_tasks
from tools.browser import networks

SETTINGS = ("NHWC", "NHWC capture", "NCHW capture")
MODES = {
    "fp32": ("fp32", "float32"),
    "fp16": ("fp16", "float16"),
    "fp16-to-float32": ("fp16", "float32"),
    "fp32-to-gpu": ("fp32", "gpu"),
    "fp16-to-gpu": ("fp16", "gpu"),
}
"""The network's precision, and the type of the new array that it gives, if it gives one."""
SECONDS = 0.2


def measure(run: Callable[[], np.ndarray]) -> Iterator[Record]:
    yield {"output": np.float32(run())}
    end, times = time.perf_counter() + SECONDS, []
    while len(times) < 6 or time.perf_counter() < end:
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
        del result  # A page frees its arrays later, and not during the call.
    yield {"ms": 1e3 * min(times), "median": 1e3 * np.median(times)}


@cache
def allow_f16() -> None:
    """Chromium offers it on NVIDIA's GPUs under Direct3D, and under Vulkan only with a toggle."""
    from wgpudawn.backends.dawn import extras

    extras.set_instance_extras(backends=["Vulkan"], enable_toggles=["vulkan_enable_f16_on_nvidia"])


def ours(name: str, mode: str, small: bool) -> Iterator[Record]:
    import wgconv
    from tools.browser.replay import Replay, open_adapter

    allow_f16()
    precision, result = MODES[mode]
    model, x = networks.build(name, np.float32, small)
    with tempfile.TemporaryDirectory() as folder:
        manifest = wgconv.export(model, folder, x.shape, precision=precision)
        replay = Replay(manifest, open_adapter())
    buffer = replay.result_buffer()
    run = {
        "float32": lambda: replay(x),
        "float16": lambda: replay(x, "float16"),
        "gpu": lambda: replay.first_element(x, buffer),
    }[result]
    for record in measure(run):
        yield record | {"setting": replay.variant["name"]}


def theirs(name: str, mode: str, small: bool, setting: str) -> Iterator[Record]:
    from tools.benchmark.sides import onnxruntime_webgpu as side

    precision, result = MODES[mode]
    model, x = networks.build(name, side.FLOATS[precision], small)
    if result == "gpu":
        networks.keep_first_element(model)
    elif (precision, result) == ("fp16", "float32"):
        networks.give_float32_ends(model)
        precision = "fp32"  # Of its inputs and outputs.
    inputs = {model.graph.input[0].name: x}
    run = side.prepared(model.SerializeToString(), inputs, precision, setting, checks=True)
    for record in measure(run):
        yield record | {"setting": setting}


def reference(name: str, small: bool) -> Iterator[Record]:
    import onnxruntime

    model, x = networks.build(name, np.float32, small)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    yield {"output": session.run(None, {model.graph.input[0].name: x})[0]}
    yield {}


def describe(record: Record, wanted: np.ndarray) -> str:
    if "failure" in record:
        return record["failure"]
    details = f"median {record['median']:.3f}, {record['setting']}"
    got = record["output"].ravel()
    error = np.abs(got - wanted.ravel()[: len(got)]).max() / np.abs(wanted).max()
    return f"{record['ms']:.3f} ms ({details}, error {error:.0e})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=networks.NAMES)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=SETTINGS)
    parser.add_argument("--small", action="store_true", help="sizes for a software adapter")
    options = parser.parse_args()
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

    tasks = []
    for name in options.networks:
        tasks.append(partial(reference, name, options.small))
        for mode in options.modes:
            tasks.append(partial(ours, name, mode, options.small))
            tasks += [partial(theirs, name, mode, options.small, one) for one in options.settings]
    log = Path(tempfile.gettempdir(), "wgconv-browser-speed.log")
    records = run_tasks(tasks, 1 if options.small else len(tasks), 300, log)
    for name in options.networks:
        wanted = next(records)["output"]
        for mode in options.modes:
            own, *others = (next(records) for _ in range(1 + len(options.settings)))
            best = min(others, key=lambda record: record.get("ms", np.inf))
            ratio = best.get("ms", np.nan) / own.get("ms", np.nan)
            own, best = (describe(record, wanted) for record in (own, best))
            print(f"{name} {mode}: {ratio:.2f} times; wgconv {own}, onnxruntime {best}")


if __name__ == "__main__":
    main()
