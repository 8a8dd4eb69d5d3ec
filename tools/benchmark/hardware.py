"""The adapter's name, and the most fp32 arithmetic that a shader gets out of it."""

from collections.abc import Iterator
from pathlib import Path
from timeit import repeat

import numpy as np

import wgconv
from tools.benchmark.workers import Record
from wgconv.runtime import adapters

CONSTANTS = {"STEPS": 16, "CHAINS": 4}
FLOPS_PER_ROUND = 2 * 4 * CONSTANTS["STEPS"] * CONSTANTS["CHAINS"]


def survey(adapter: str | None, small: bool) -> Iterator[Record]:
    device = wgconv.Device(adapter)
    present = [one.name for one in adapters()]
    yield {"adapter": device.name, "identity": device.identity, "present": present}

    threads, rounds = (1 << 12, 64) if small or device.cpu else (1 << 20, 1024)
    shader = wgconv.translate_file(Path(__file__).with_name("peak.comp"), constants=CONSTANTS)
    kernel = wgconv.Kernel(shader, device=device)
    values = wgconv.tensor(np.random.default_rng(0).random((threads, 4), np.float32), device)

    def seconds(rounds: int) -> float:
        def run() -> None:
            kernel(values, push={"rounds": rounds}, threads=(threads,))
            values.view((1,)).numpy()

        return min(repeat(run, number=1, repeat=8))

    extra = seconds(2 * rounds) - seconds(rounds)
    yield {"peak_flops": threads * rounds * FLOPS_PER_ROUND / extra}
