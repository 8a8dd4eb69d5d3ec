"""Time a frame of video through an upscaler, from bytes to bytes: `python -m tools.frames`."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import wgconv
from tools.benchmark.ncnn_writer import write_ncnn
from tools.benchmark.networks import upscaler
from wgconv.cli.pictures.frames import Frame
from wgconv.cli.run.inference import Inference
from wgconv.cli.run.options import RunOptions, parse_size
from wgconv.cli.run.preprocessing import Preprocessing
from wgconv.cli.run.profile import profile_table
from wgconv.cli.run.rendering import Renderer


def median_milliseconds(call: Callable[[], object], count: int) -> float:
    times = []
    for _ in range(count):
        start = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=parse_size, default="1280x720")
    parser.add_argument("--precision", default="fp16")
    parser.add_argument("--frames", type=int, default=50)
    options = parser.parse_args()
    width, height = options.size

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upscaler.param")
        write_ncnn(upscaler((1, 3, height, width)), path)
        network = wgconv.load(path, options.precision)
    inference = Inference(network, RunOptions(Preprocessing()))
    renderer = Renderer(inference)
    frame = Frame(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))
    floats = np.ascontiguousarray(frame.pixels.transpose(2, 0, 1)[None] / np.float32(255))
    plan = renderer.plan((frame,))

    levels = renderer.render((frame,), plan, None).pixels
    wanted = network(floats)[0].transpose(1, 2, 0).clip(0, 1) * 255
    print(profile_table(inference.profile((frame,), plan.padding, plan.pixels)))
    print(f"bytes differ from floats by at most {np.abs(levels - wanted).max():.2f} levels")
    calls = {
        "bytes to bytes": lambda: renderer.render((frame,), plan, None),
        "floats to floats": lambda: network(floats),
    }
    for name, call in calls.items():
        print(f"{name}: {median_milliseconds(call, options.frames):.2f} ms")


if __name__ == "__main__":
    main()
