"""Time heavy upstream kernels through wgconv.Kernel and on native Vulkan.

    python -m tools.native.bench CHECKOUTS [--seconds S] [--only TEXT]

On both sides a dispatch's time is the difference between a long and a short chain of it, the
best of several. The native side runs without robust buffer access; wgconv keeps its checks.
"""

import argparse
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import wgconv
from tools.native.compare import Pair
from tools.native.job import Job
from tools.native.mnn_recipes import on_buffers
from tools.native.native_run import NativeRun
from tools.native.ncnn_recipes import GEMM, LEAKY, TILED, shapes
from tools.native.opencv_recipes import CONV, new, old
from tools.native.opencv_recipes import TILED as TILED_CONV
from tools.native.recipe import Recipe
from tools.native.tolerance import difference, vacuity
from tools.native.translated_run import TranslatedRun

ROUNDS = 5
SIDE = 2048  # of the matrices
NCNN_3X3 = shapes((130, 130, 64), (128, 128, 64), **LEAKY, kernel_w=3, kernel_h=3)
NCNN_3X3 |= {"elempack": 4, "out_elempack": 4, "num_input": 256, "num_output": 256}
NCNN_GEMM = GEMM | dict.fromkeys(("M", "N", "K", "A_hstep", "B_hstep", "outhstep"), SIDE)
MNN_3X3: dict[str, Any] = {"pad": (1, 1), "kernelSize": (3, 3), "stride": (1, 1), "dilate": (1, 1)}
MNN_3X3 |= dict.fromkeys(("inputSize", "outputSize"), (128, 128, 32, 1)) | {"offset": (0,) * 4}
OPENCV_3X3 = CONV | dict.fromkeys(("in_h", "in_w", "out_h", "out_w"), 128)
OPENCV_3X3 |= {"stride_w": 1, "channels": 64, "M": 128 * 128, "K": 64 * 9, "N": 64}
OPENCV_TILED = TILED_CONV | dict.fromkeys(("Hi", "Wi", "H0", "W0"), 128)
OPENCV_TILED |= {"stride_w": 1, "Kg": 256, "Cg": 256, "CgHkWk_aligned": 256 * 9}

KERNELS = [
    Recipe("tiled GEMM", "ncnn", "gemm", NCNN_GEMM, (SIDE // 4, SIDE // 4, 1), (8, 8, 1), TILED),
    Recipe(
        "tiled convolution",
        "ncnn",
        "convolution_packed_gemm",
        NCNN_3X3,
        (128 * 32, 64, 1),
        (8, 8, 1),
        TILED,
    ),
    Recipe("convolution", "ncnn", "convolution_packed", NCNN_3X3, (64, 64, 32)),
    on_buffers(
        "GEMM",
        files="gemm_m8n4",
        values=dict.fromkeys(("M", "N", "K", "padN"), SIDE),
        threads=(SIDE // 4, SIDE // 8, 1),
    ),
    on_buffers("convolution", files="convolution", values=MNN_3X3, threads=(128 * 128 * 32, 1, 1)),
    new(
        "tiled GEMM",
        files="gemm",
        values={"M": SIDE, "K": SIDE, "N": SIDE, "KStrip": SIDE // 32, "KStripRemain": 0},
        threads=(SIDE * 4, SIDE // 64, 1),
    ),
    new(
        "tiled convolution", files="conv_implicit_gemm", values=OPENCV_TILED, threads=(1024, 256, 1)
    ),
    old("convolution", files="conv", values=OPENCV_3X3, threads=(128 * 128, 64, 1)),
]


def jobs(checkouts: Path) -> dict[str, Job]:
    """The kernels that the checkouts hold, in fp32, by name."""
    found = {}
    for recipe in KERNELS:
        # Small inputs keep sums of thousands of terms near 1, where the tolerance is meant.
        recipe = replace(recipe, buffer_length=5 << 20, ranges={"": (-0.2, 0.2)})
        for shader_set, path in recipe.shaders(checkouts):
            job = recipe.job(checkouts, shader_set, path, "fp32", shapes_by_push=False)
            found[f"{shader_set}/{path.stem} ({recipe.kind})"] = job
    return found


def seconds_per_dispatch(sides: list[Callable[[int], None]], budget: float) -> list[float]:
    """Time each side in turn, round after round, so that a change of clock touches all alike."""

    def elapsed(dispatch: Callable[[int], None], times: int) -> float:
        start = time.perf_counter()
        dispatch(times)
        return time.perf_counter() - start

    once = max(elapsed(dispatch, 1) for dispatch in sides)
    short = max(1, int(budget / ROUNDS / len(sides) / 5 / once))
    # A chain of one goes first, to pay for the GPU's switch from the other side's context.
    rounds = [
        [[elapsed(d, n) for n in (1, short, 4 * short)] for d in sides] for _ in range(ROUNDS)
    ]
    return [
        (min(times[2] for times in chains) - min(times[1] for times in chains)) / (3 * short)
        for chains in zip(*rounds, strict=True)
    ]


def measure(pair: Pair, job: Job, budget: float) -> tuple[float, float, str | None]:
    """Native seconds, wgconv's seconds, and what is wrong with the results, if anything."""
    with ExitStack() as stack:
        native, translated = NativeRun(pair.vulkan, stack, job), TranslatedRun(pair.device, job)
        native.dispatch()
        translated.dispatch()
        outputs = native.outputs()
        faults = [difference(translated.output(i), want) for i, want in outputs.items()]
        theirs, ours = seconds_per_dispatch([native.dispatch, translated.dispatch], budget)
    return theirs, ours, next(filter(None, faults), None) or vacuity(job, outputs)


def main() -> int:
    """The exit status is 1 if any result is wrong."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--seconds", type=float, default=1.0, help="of timing for each kernel")
    parser.add_argument("--only", default="", help="the kernels whose name has this text")
    args = parser.parse_args()
    pair = Pair(wgconv.Device(), robust=False)
    print(f"{pair.vulkan.name:52}{'native µs':>12}{'wgconv µs':>12}{'ratio':>8}")
    wrong = False
    for name, job in jobs(args.checkouts).items():
        if args.only in name:
            theirs, ours, fault = measure(pair, job, args.seconds)
            figures = f"{theirs * 1e6:12.0f}{ours * 1e6:12.0f}{ours / theirs:8.2f}"
            print(f"{name:52}{figures}  {fault or ''}", flush=True)
            wrong |= fault is not None
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
