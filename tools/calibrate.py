"""Time every convolution algorithm on random layers, and fit the rule's rates to the timings.

    python tools/calibrate.py measure timings.json      on the GPU
    python tools/calibrate.py fit timings.json          anywhere; needs SciPy

The layers are drawn at random, so that the rule is not fitted to the benchmark, and take fp32
and fp16 in turn. `fit` prints the rates for ops/conv/costs.py, and how far behind the fastest
algorithm the rule's choices are.
"""

import argparse
import json
import multiprocessing
import os
import sys
from dataclasses import astuple, replace
from functools import cache
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tools.benchmark.hardware import hold_clock
from wgconv.execution import kernels
from wgconv.execution.plan import Plans
from wgconv.execution.tuning import seconds_per_run
from wgconv.ir import Constant, Graph, Target, Value
from wgconv.ops.conv import Conv, choice, costs
from wgconv.ops.conv.implicit_gemm import ImplicitGemm
from wgconv.planning.lowering import lower
from wgconv.runtime import default_device

CANDIDATES = 24
CHANNELS = (16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048)
SIDES = (7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 224)


def layers(count: int) -> list[tuple[int, ...]]:
    """(inputs, outputs, side, kernel, stride), with as much work as real networks' layers have."""
    rng, found = np.random.default_rng(0), []
    while len(found) < count:
        inputs, outputs, side = *rng.choice(CHANNELS, 2).tolist(), int(rng.choice(SIDES))
        kernel, stride = [(1, 1), (1, 1), (3, 1), (3, 1), (3, 2)][rng.integers(5)]
        weights = inputs * outputs * kernel**2
        if 5e6 < weights * (side / stride) ** 2 < 4e9 and weights < 3e6 and outputs < 8 * inputs:
            found.append((inputs, outputs, side, kernel, stride))
    return found


@cache
def convolution(inputs: int, outputs: int, side: int, kernel: int, stride: int):
    weight = np.random.default_rng(0).standard_normal((outputs, inputs, kernel, kernel), "f4")
    op = Conv(Constant.of(weight), None, (stride, stride), (kernel // 2,) * 4)
    return op, (1, inputs, side, side)


def timings(layer: tuple[int, ...], half: bool) -> dict[str, float]:
    """Nanoseconds for each of the algorithms that the rule ranks first."""
    device = default_device()
    op, shape = convolution(*layer)
    plans, target, result = Plans(device, None), kernels.target(device, half), {}
    for variant in op.variants([shape], target)[:CANDIDATES]:
        graph = Graph({"x": Value(shape)})
        graph.outputs["y"] = graph.add(variant, graph.inputs["x"])
        schedule = lower(graph, target, half)
        result[repr(variant.algorithm)] = 1e9 * seconds_per_run(plans, schedule)
    return result


def measure(path: Path, count: int) -> None:
    hold_clock()
    jobs = [(layer, number % 2 == 1) for number, layer in enumerate(layers(count))]
    # A first pass in parallel fills the caches of translations and pipelines.
    with multiprocessing.get_context("spawn").Pool(os.cpu_count()) as pool:
        pool.starmap(timings, jobs, 1)
    target = kernels.target(default_device())
    rows = [[layer, half, timings(layer, half)] for layer, half in jobs]
    about = {"compute_units": target.compute_units, "limits": dict(target.limits)}
    path.write_text(json.dumps({**about, "layers": rows}), encoding="utf-8")


def fit(path: Path) -> None:
    from scipy.optimize import least_squares

    saved = json.loads(path.read_bytes())
    target = Target(False, saved["compute_units"], saved["limits"], frozenset(), 1 << 30, None)
    cases, unestimated = [], ImplicitGemm(choice.NARROW_GROUP_TILE)
    for layer, half, times in saved["layers"]:
        op, shape = convolution(*layer)
        problem = op.problem(shape)
        ranked = choice.ranked(problem, replace(target, half_products=half, many_registers=True))
        algorithms = [m for m in ranked if repr(m) in times and m != unestimated]
        cases.append((problem, algorithms, np.array([times[repr(m)] for m in algorithms])))

    def estimates(logs: np.ndarray, problem, algorithms) -> np.ndarray:
        rates = costs.CostRates(*np.exp(logs).tolist())
        return np.array([costs.nanoseconds(m, problem, target, rates) for m in algorithms])

    def errors(logs: np.ndarray) -> np.ndarray:
        """What counts is the order of a layer's fast algorithms, more than the times themselves."""
        parts = [0.05 * (logs - start)]
        for problem, algorithms, times in cases:
            error = np.log(estimates(logs, problem, algorithms) / times)
            weights = (times.min() / times) ** 2
            parts.append(weights * (error - 0.7 * np.average(error, weights=weights)))
        return np.concatenate(parts)

    start = np.log(astuple(costs.FITTED))
    try_lower = least_squares(errors, start, max_nfev=25).x
    for name, logs in (("present", start), ("try_lower", try_lower)):
        behind = [t[estimates(logs, p, m).argmin()] / t.min() for p, m, t in cases]
        mean = np.exp(np.log(behind).mean())
        print(f"{name} rates: {mean:.3f} times the fastest on average, {max(behind):.2f} at worst")
    print(costs.CostRates(*(float(f"{rate:.3g}") for rate in np.exp(try_lower))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("action", choices=["measure", "fit"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--layers", type=int, default=80, help="how many to measure")
    options = parser.parse_args()
    measure(options.file, options.layers) if options.action == "measure" else fit(options.file)
