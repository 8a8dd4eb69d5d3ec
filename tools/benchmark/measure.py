"""One side's measurement of one case at one setting. This runs in a worker process."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import product
from timeit import timeit
from types import ModuleType

import numpy as np

from tools.benchmark import sides
from tools.benchmark.cases import Case, ExportedCase, LayerCase
from tools.benchmark.model import Model
from tools.benchmark.reference import evaluate, relative_error
from tools.benchmark.workers import Record

# As shares of the largest output. A peer's check only shows that it did the work.
LAYER_TOLERANCE = {"fp32": 1e-4, "fp16": 3e-3}
NETWORK_TOLERANCE = {"fp32": 1e-4, "fp16": 1e-2}
PEER_TOLERANCE = 0.2

LAYER_TIMING_SECONDS, NETWORK_TIMING_SECONDS = 0.15, 0.5
FEWEST_ROUNDS = 4
MOST_LAYERS = {"ncnn": (8, 56), "cudnn": (8, 56), "seed": (2, 10)}
"""These sides hide no GPU time behind fixed waits, so shorter models serve."""
CORNER = 44
"""The side of the squares in which an output is checked where the whole would take too long."""


@dataclass(frozen=True)
class Measurement:
    """A task that times one side on one case."""

    case: Case
    side: str
    setting: str
    adapter: str

    def __call__(self) -> Iterator[Record]:
        """Prepare, while other tasks do too; yield; then measure, alone on the machine."""
        side = import_module(f"{sides.__name__}.{sides.MODULES[self.side]}")
        about = {"runtime": side.describe(self.adapter)}
        steps = self._exported if isinstance(self.case, ExportedCase) else self._described
        return steps(side, about)

    @property
    def _times_kernels(self) -> bool:
        """Whether its first call chooses kernels by timing them, and needs the GPU to itself."""
        return self.side in ("cudnn", "pytorch") or self.setting == "autotune"

    def _exported(self, side: ModuleType, about: Record) -> Iterator[Record]:
        network = self.case.network
        run = side.load_exported(network, self.case.precision, self.setting, self.adapter)
        if not self._times_kernels:
            run()
        yield about

        first = run().copy()
        [seconds] = _fastest([run], NETWORK_TIMING_SECONDS)
        if network.detects:  # That only warmed it up. In a video, each frame comes once.
            times = [timeit(partial(run, frame), number=1) for frame in network.frames()]
            seconds = float(np.median(times))
        error = network.error(first)
        yield {"seconds": seconds, "error": error} | self._failure(error, first, run())

    def _described(self, side: ModuleType, about: Record) -> Iterator[Record]:
        timed, checked = self._models()
        if getattr(side, "WITHOUT_BIAS", False):
            for layer in (layer for model in [*timed, *checked] for layer in model.layers):
                layer.bias = None
        x = timed[0].sample()
        runs = {
            model: side.load(model, self.case.precision, self.setting, self.adapter)
            for model in dict.fromkeys([*timed, *checked])
        }
        checks = {model: _checker(model, x) for model in checked}
        if not self._times_kernels:
            for run in runs.values():
                run(x)
        yield about

        first = runs[timed[-1]](x).copy()
        layered = isinstance(self.case, LayerCase)
        duration = LAYER_TIMING_SECONDS if layered else NETWORK_TIMING_SECONDS
        totals = _fastest([partial(runs[model], x) for model in timed], duration)
        error = max(check(runs[model](x)) for model, check in checks.items())
        result = {"seconds": totals[0], "error": error}
        if layered:
            short, long = counts = self._counts()
            seconds = (totals[1] - totals[0]) / (long - short)
            result |= {"seconds": seconds, "counts": counts, "model_seconds": totals}
        yield result | self._failure(error, first, runs[timed[-1]](x))

    def _counts(self) -> tuple[int, int]:
        counts = self.case.counts
        return min(counts, MOST_LAYERS.get(self.side, counts), key=max)

    def _models(self) -> tuple[list[Model], list[Model]]:
        """The models to time, the longest last, and those to compare with the reference."""
        case = self.case
        if not isinstance(case, LayerCase):
            model = case.build()
            return [model], [model]
        layer, counts = case.geometry, self._counts()
        checked = [layer.repeated(2, 2), *([layer.alone()] if self.side == "wgconv" else [])]
        return [layer.repeated(count, max(counts)) for count in counts], checked

    def _failure(self, error: float, first: np.ndarray, last: np.ndarray) -> Record:
        tolerance = PEER_TOLERANCE
        if self.side == "wgconv":
            ours = LAYER_TOLERANCE if isinstance(self.case, LayerCase) else NETWORK_TOLERANCE
            tolerance = ours[self.case.precision]
            if not (np.array_equal(first, last) and np.isfinite(last).all()):
                return {"failure": "two runs on one input differ, or are not finite"}
        return {"failure": f"wrong output, by more than {tolerance}"} if error > tolerance else {}


def _checker(model: Model, x: np.ndarray) -> Callable[[np.ndarray], float]:
    """A function that gives an output's error against float64."""
    if not any(layer.kind == "upsample" for layer in model.layers):
        return partial(relative_error, wanted=evaluate(model, x))
    # A corner of the input decides the output's corner, but for the reach of the convolutions.
    scale = model.output.shape[-1] // x.shape[-1]
    exact = scale * (CORNER - sum(layer.padding for layer in model.layers))
    parts = enumerate(_corners(x, CORNER))
    wanted = np.stack([_corners(evaluate(model, part), exact)[index] for index, part in parts])
    return lambda y: relative_error(
        np.stack(_corners(y.reshape(model.output.shape), exact)), wanted
    )


def _corners(x: np.ndarray, side: int) -> list[np.ndarray]:
    ends = (slice(side), slice(-side, None))
    return [x[..., rows, columns] for rows, columns in product(ends, ends)]


def _fastest(calls: Sequence[Callable[[], object]], duration: float) -> list[float]:
    """The least time of each call. They take turns, so that they meet the same clock speeds."""
    rounds = []
    deadline = time.perf_counter() + duration
    while len(rounds) < FEWEST_ROUNDS or time.perf_counter() < deadline:
        rounds.append([timeit(call, number=1) for call in calls])
    return np.min(rounds, axis=0).tolist()
