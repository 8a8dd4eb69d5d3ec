"""One side's measurement of one case at one setting. This runs in a worker process."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import product
from timeit import timeit
from typing import Any

import numpy as np

from tools.benchmark import sides
from tools.benchmark.cases import SHORT, Case, LayerCase
from tools.benchmark.model import Model
from tools.benchmark.reference import evaluate, relative_error

# As shares of the largest output. A peer's check only shows that it did the work.
LAYER_TOLERANCE = {"fp32": 1e-4, "fp16": 3e-3}
NETWORK_TOLERANCE = {"fp32": 1e-4, "fp16": 1e-2}
PEER_TOLERANCE = 0.2

SECONDS_OF_TIMING = 0.15
FEWEST_ROUNDS = 4
PROFILES = 5
CORNER = 44
"""The side of the squares in which an output is checked where the whole would take too long."""


@dataclass(frozen=True)
class Job:
    case: Case
    side: str
    setting: str
    adapter: str

    def __call__(self) -> Iterator[dict[str, Any]]:
        """Prepare, while other jobs do too; yield; then measure, alone on the machine."""
        side = import_module(f"{sides.__name__}.{sides.MODULES[self.side]}")
        about = {"runtime": side.describe(self.adapter)}
        timed, checked = self._models()
        if getattr(side, "WITHOUT_BIAS", False):
            for layer in (layer for model in timed for layer in model.layers):
                layer.bias = None
        x = timed[0].sample()
        runs = {
            model: side.load(model, self.case.precision, self.setting, self.adapter)
            for model in dict.fromkeys([*timed, *checked])
        }
        checks = {model: _checker(model, x) for model in checked}
        # A side that chooses its kernels by timing them must have the GPU to itself for that.
        if self.side != "cudnn" and self.setting != "autotune":
            for run in runs.values():
                run(x)
        yield about

        first = runs[timed[-1]](x).copy()
        seconds = _fastest([partial(runs[model], x) for model in timed])
        error = max(check(runs[model](x)) for model, check in checks.items())
        self._judge(error, first, runs[timed[-1]](x))
        result = {"total_seconds": seconds[-1], "seconds": self._per_layer(seconds), "error": error}
        if self.side == "wgconv" and "cudnn" in self.case.sides:
            busy = [_profiled_seconds(runs[model], x) for model in timed]
            result["gpu_seconds"] = self._per_layer(busy)
        yield result

    def _models(self) -> tuple[list[Model], list[Model]]:
        """The models to time, the longest last, and those to compare with the reference."""
        case = self.case
        if not isinstance(case, LayerCase):
            model = case.build()
            return [model], [model]
        short, long = (case.geometry.repeated(count, case.long) for count in (SHORT, case.long))
        return [short, long], [short, case.geometry.alone()] if self.side == "wgconv" else [short]

    def _per_layer(self, seconds: Sequence[float]) -> float:
        if isinstance(self.case, LayerCase):
            return (seconds[1] - seconds[0]) / (self.case.long - SHORT)
        return seconds[0]

    def _judge(self, error: float, first: np.ndarray, last: np.ndarray) -> None:
        tolerance = PEER_TOLERANCE
        if self.side == "wgconv":
            ours = LAYER_TOLERANCE if isinstance(self.case, LayerCase) else NETWORK_TOLERANCE
            tolerance = ours[self.case.precision]
            if not np.array_equal(first, last):
                raise ArithmeticError("two runs on one input differ, or give NaN")
        if error > tolerance:
            raise ArithmeticError(f"wrong output: an error of {error:.1e}, above {tolerance}")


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


def _fastest(calls: Sequence[Callable[[], object]]) -> list[float]:
    """The least time of each call. They take turns, so that they meet the same clock speeds."""
    rounds = []
    deadline = time.perf_counter() + SECONDS_OF_TIMING
    while len(rounds) < FEWEST_ROUNDS or time.perf_counter() < deadline:
        rounds.append([timeit(call, number=1) for call in calls])
    return np.min(rounds, axis=0).tolist()


def _profiled_seconds(network: Any, x: np.ndarray) -> float:
    profiles = (network.profile(x) for _ in range(PROFILES))
    return min(sum(layer.milliseconds for layer in profile) for profile in profiles) / 1000
