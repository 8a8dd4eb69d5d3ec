"""Time convolution algorithms on random layers, and fit the rule's rates to the timings.

    python tools/calibrate.py measure timings.json      on the GPU
    python tools/calibrate.py fit timings.json          anywhere; needs SciPy

The layers are drawn at random, so that the rule is not fitted to the benchmark. `fit` prints the
rates for ops/conv/costs.py and ops/cooperative/costs.py, and how far behind the fastest algorithm
the rule's choices are.
"""

import argparse
import json
import math
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import astuple, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tools.benchmark.hardware import hold_clock
from tools.benchmark.workers import Record, run_tasks
from wgconv.execution import kernels
from wgconv.ir import FLOAT, HALF, Constant, Layout, Operand, Target
from wgconv.ops.conv import Conv, choice, costs
from wgconv.ops.conv.implicit_gemm import ImplicitGemm
from wgconv.ops.conv.problem import ConvAlgorithm, ConvProblem
from wgconv.ops.cooperative import costs as cooperative_costs
from wgconv.ops.elementwise import Argument, call
from wgconv.ops.iterator import Dimension, StridedIterator
from wgconv.ops.occupancy import DISPATCH
from wgconv.rounding import round_up
from wgconv.runtime import CommandList, Device, KernelCall, empty, tensor, tensor_core_device

KINDS = ("fp32", "fp16", "tensor cores")
CANDIDATES = 32
CHANNELS = (16, 24, 32, 48, 64, 96, 128, 192, 256, 320, 384, 512, 768, 1024, 1536, 2048, 3072)
MOST_ELEMENTS = 1 << 24


class Layer(NamedTuple):
    inputs: int
    outputs: int
    side: int
    kernel: int
    stride: int

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, self.inputs, self.side, self.side

    @property
    def conv(self) -> Conv:
        weight = (self.outputs, self.inputs, self.kernel, self.kernel)
        geometry = (self.stride,) * 2, (self.kernel // 2,) * 4
        return Conv(Constant(weight, np.ones, (weight,)), None, *geometry)

    @property
    def problem(self) -> ConvProblem:
        return self.conv.problem(self.shape)


Job = tuple[str, Layer, ConvAlgorithm]

# A GPU's clock wanders, so each time is taken as a share of this job's latest.
_REFERENCE = "fp32", Layer(256, 256, 96, 1, 1), ImplicitGemm(choice.SHARED_TILES[2])
_REFERENCE_EVERY = 10


def random_layers(count: int) -> list[Layer]:
    """With as much work as real networks' layers have, in a batch or alone."""
    rng, found = np.random.default_rng(0), []
    while len(found) < count:
        inputs, outputs = rng.choice(CHANNELS, 2).tolist()
        side = round(math.exp(rng.uniform(math.log(7), math.log(320))))
        kernel, stride = [(1, 1), (1, 1), (1, 1), (3, 1), (3, 1), (3, 2)][rng.integers(6)]
        layer = Layer(inputs, outputs, side, kernel, stride)
        weights, widest = inputs * outputs * kernel**2, max(inputs, outputs)
        usual = weights < 5e6 and widest <= 8 * min(inputs, outputs)
        if usual and 4e7 < layer.problem.flops < 4e10 and widest * side**2 <= MOST_ELEMENTS:
            found.append(layer)
    return found


def target_for(kind: str, target: Target) -> Target:
    shape = target.matrix_shape if kind == "tensor cores" else None
    return replace(target, half=kind != "fp32", subnormal_halves=True, matrix_shape=shape)


def open_device() -> Device:
    return tensor_core_device() or Device()


class Bench:
    """An Emitter on random data. Weights come from ever new memory, as they do in a network."""

    def __init__(self, device: Device) -> None:
        self.device, self.target, self.calls = device, kernels.target(device), []
        noise = np.resize(np.random.default_rng(0).standard_normal(1 << 20), MOST_ELEMENTS)
        self._noise = {t: tensor(noise.astype(t), device, narrow=False) for t in (HALF, FLOAT)}
        self._weights = tensor(np.tile(noise.astype(HALF), 4), device, narrow=False)
        self._result, *self.spare = (empty((2 * MOST_ELEMENTS,), FLOAT, device) for _ in "rab")
        self._offset = 0

    def constant(self, constant, dtype):
        size = round_up(math.prod(constant.shape) * np.dtype(dtype).itemsize, 256)
        start = self._offset if self._offset + size <= self._weights.nbytes else 0
        self._offset = start + size
        return self._weights.view((size // 2,), offset=start)

    def scratch(self, nbytes):
        self.spare.reverse()
        return self.spare[0]

    def launch(self, shader, *buffers, groups, push, constants=(), defines=(), flops=0.0):
        kernel = kernels.kernel(self.device, shader, defines, constants)
        self.calls.append(KernelCall(kernel, buffers, groups, push))

    def add(self, kind: str, layer: Layer, algorithm: ConvAlgorithm) -> slice:
        """Record a layer with a ReLU, after a residual if it is pointwise. Returns its calls."""
        dtype, first = FLOAT if kind == "fp32" else HALF, len(self.calls)
        x = Operand(self._noise[dtype], layer.shape, Layout.NHWC4, dtype)
        y = replace(x, buffer=self._result, shape=layer.conv.shape(layer.shape))
        residuals = [replace(x, shape=y.shape)] if layer.kernel == 1 else []
        total = call("add", Argument(0), Argument(1)) if residuals else Argument(0)
        conv = replace(layer.conv, epilogue=call("relu", total), algorithm=algorithm)
        conv.emit(self, [x, *residuals], y)
        return slice(first, len(self.calls))


def time_jobs(jobs: list[Job]) -> Iterator[Record]:
    """A task for `run_tasks`: compile, and then give each job's nanoseconds."""
    bench = Bench(open_device())
    # An idle dispatch shows what the reading of the clock adds to each time.
    idle = {"iterator": {**StridedIterator(Dimension(), [], 1).push(), "count": 0}}
    spans = []
    for job in jobs:
        if len(spans) % _REFERENCE_EVERY == 0:
            reference = bench.add(*_REFERENCE).start
            bench.launch("copy", *bench.spare, groups=(1, 1, 1), push=idle)
        spans.append((reference, bench.add(*job)))
    commands = CommandList(bench.device, bench.calls)
    yield {}
    runs = 1e9 * np.array([commands.profile() for _ in range(3)])
    rows = []
    for (kind, layer, algorithm), (reference, span) in zip(jobs, spans, strict=True):
        pace = runs[:, reference, None]
        beyond_idle = (runs[:, span] - runs[:, reference + 1, None]) / pace
        share = np.median(beyond_idle.sum(axis=1))
        rows.append([kind, layer, repr(algorithm), span.stop - span.start, share])
    yield {"rows": rows, "pace": runs[:, [at for at, _ in spans]].min(axis=0).tolist()}


def measure(path: Path, count: int, kinds: list[str]) -> None:
    hold_clock()
    target = replace(kernels.target(open_device()), max_buffer_bytes=8 * MOST_ELEMENTS)
    by_tile = defaultdict(list)  # A tile's pipelines are compiled in only one process.
    for kind in (kind for kind in kinds if target.matrix_shape or kind != "tensor cores"):
        for layer in random_layers(count):
            for algorithm in choice.ranked(layer.problem, target_for(kind, target))[:CANDIDATES]:
                by_tile[getattr(algorithm, "tile", algorithm)].append((kind, layer, algorithm))
    tiles, processes = list(by_tile.values()), os.cpu_count()
    parts = [[job for jobs in tiles[n::processes] for job in jobs] for n in range(processes)]
    tasks = [partial(time_jobs, part) for part in parts]
    shares, paces = [], []
    for record in run_tasks(tasks, processes, 600, path.with_suffix(".log")):
        if "failure" in record:
            sys.exit(record["failure"])
        shares += record["rows"]
        paces += record["pace"]
    pace = np.percentile(paces, 5)
    print(f"The clock wandered by {np.percentile(paces, 95) / pace - 1:.0%}.")
    rows = [[*job, dispatches * DISPATCH + share * pace] for *job, dispatches, share in shares]
    about = {**vars(target), "limits": dict(target.limits), "features": []}
    path.write_text(json.dumps({"target": about, "rows": rows}), encoding="utf-8")


class Case(NamedTuple):
    """One layer's algorithms and their times."""

    problem: ConvProblem
    target: Target
    algorithms: list[ConvAlgorithm]
    times: np.ndarray


def load(path: Path, kinds: tuple[str, ...]) -> list[Case]:
    saved = json.loads(path.read_bytes())
    shape = saved["target"].pop("matrix_shape")
    saved["target"] |= {"features": frozenset(), "matrix_shape": shape and tuple(shape)}
    timed = defaultdict(dict)
    for kind, layer, name, nanoseconds in saved["rows"]:
        if kind in kinds:
            timed[kind, Layer(*layer)][name] = nanoseconds
    cases, unestimated = [], ImplicitGemm(choice.NARROW_GROUP_TILE)
    for (kind, layer), times in timed.items():
        target = target_for(kind, Target(**saved["target"]))
        ranked = choice.ranked(layer.problem, target)
        algorithms = [one for one in ranked if repr(one) in times and one != unestimated]
        seen = np.array([times[repr(one)] for one in algorithms])
        cases.append(Case(layer.problem, target, algorithms, seen))
    return cases


def fit(cases: list[Case], present, estimate: Callable[..., float]) -> None:
    """`estimate` takes an algorithm, a problem, a target, and rates like `present`."""
    from scipy.optimize import least_squares

    def estimates(logs: np.ndarray, case: Case) -> np.ndarray:
        rates = type(present)(*np.exp(logs).tolist())
        return np.array([estimate(one, *case[:2], rates) for one in case.algorithms])

    def errors(logs: np.ndarray) -> np.ndarray:
        """What counts is the order of a layer's fast algorithms, more than the times themselves."""
        parts = [0.05 * (logs - start)]
        for case in cases:
            error = np.log(estimates(logs, case) / case.times)
            weights = (case.times.min() / case.times) ** 2
            parts.append(weights * (error - 0.7 * np.average(error, weights=weights)))
        return np.concatenate(parts)

    start = np.log(astuple(present))
    fitted = least_squares(errors, start, loss="soft_l1", f_scale=0.1, max_nfev=20).x
    for name, logs in (("present", start), ("fitted", fitted)):
        behind = [c.times[estimates(logs, c).argmin()] / c.times.min() for c in cases]
        mean = np.exp(np.log(behind).mean())
        print(f"{name} rates: {mean:.3f} times the fastest on average, {max(behind):.2f} at worst")
    print(type(present)(*(float(f"{rate:.3g}") for rate in np.exp(fitted))))


def on_tensor_cores(algorithm, problem: ConvProblem, target: Target, rates) -> float:
    sizes = algorithm.sizes(problem)
    return cooperative_costs.nanoseconds(algorithm.tile, sizes, target, algorithm.splits, rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("action", choices=["measure", "fit"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--layers", type=int, default=150, help="how many to measure")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS, help="and in which")
    options = parser.parse_args()
    if options.action == "measure":
        measure(options.file, options.layers, options.kinds)
        return
    if cases := load(options.file, KINDS[:2]):
        fit(cases, costs.FITTED, costs.nanoseconds)
    if cases := load(options.file, KINDS[2:]):
        fit(cases, cooperative_costs.FITTED, on_tensor_cores)


if __name__ == "__main__":
    main()
