"""The adapter's name, its clock, and the most fp32 arithmetic that a shader gets out of it."""

import ctypes
from collections.abc import Iterator
from pathlib import Path
from timeit import repeat

import numpy as np

import wgconv
from tools.benchmark.workers import Record
from wgconv.runtime import adapters

CONSTANTS = {"STEPS": 16, "CHAINS": 4}
FLOPS_PER_ROUND = 2 * 4 * CONSTANTS["STEPS"] * CONSTANTS["CHAINS"]


def hold_clock() -> bool:
    """Hold an idle CUDA context until this process ends. False where there is no CUDA.

    NVIDIA's data-centre GPUs stay at their idle clock under sporadic Vulkan work, and at their full
    clock while any process has a context, as cuDNN's always does. This changes no setting.
    """
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    context = ctypes.c_void_p()
    return cuda.cuInit(0) == 0 and cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0


def survey(adapter: str | None, small: bool) -> Iterator[Record]:
    device = wgconv.Device(adapter)
    present = [one.name for one in adapters()]
    identity = f"{device.adapter}, {device.adapter.driver}"
    yield {"adapter": device.name, "identity": identity, "present": present}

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
