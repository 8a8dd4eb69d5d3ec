"""From a run's measurements to speed ratios, and the goals that they are held against."""

from dataclasses import dataclass
from statistics import geometric_mean

from tools.benchmark.workers import Record

PORTABLE = ("ncnn", "onnxruntime")
UNCAPTURED = "onnxruntime, no capture"
"""onnxruntime as most programs run it: graph capture needs fixed shapes and bound buffers."""


@dataclass(frozen=True)
class Row:
    """One case, with each side's measurement at its best setting."""

    name: str
    flops: int
    best: dict[str, Record]

    def seconds(self, side: str) -> float | None:
        return self.best[side]["seconds"] if side in self.best else None

    def ratio(self, peers: tuple[str, ...]) -> float | None:
        """How many times as fast as the best of `peers` we are."""
        ours = self.seconds("wgconv")
        theirs = [self.seconds(peer) for peer in peers if peer in self.best]
        return min(theirs) / ours if ours and theirs else None


@dataclass(frozen=True)
class Goal:
    title: str
    section: str
    peers: tuple[str, ...]
    mean: float
    lowest: float = 0.0


GOALS = [
    Goal("Six layers, fp32", "six", PORTABLE, 2.0, lowest=1.0),
    Goal("Six layers, fp32", "six", ("cudnn",), 1.3),
    Goal("The five dense ones", "six", ("seed",), 10.0),
    Goal("Six layers, fp16", "six-fp16", PORTABLE, 2.0),
    Goal("Three networks, fp32", "networks", PORTABLE, 3.0, lowest=2.0),
    Goal("Upscaler, fp16", "upscaler", ("ncnn",), 2.0),
    Goal("Twenty other layers, fp32", "twenty", PORTABLE, 1.5, lowest=0.8),
    Goal("Nine layers on lavapipe", "lavapipe", ("ncnn",), 1.0),
]


@dataclass(frozen=True)
class Outcome:
    goal: Goal
    ratios: list[float]
    uncaptured_ratios: list[float]
    """The same with onnxruntime's graph capture off. Empty where it is no peer."""
    complete: bool
    """Whether every case of the goal was measured for us, and for its peers at each setting."""

    @property
    def mean(self) -> float:
        return geometric_mean(self.ratios)

    @property
    def verdict(self) -> str:
        if not self.complete:
            return "incomplete"
        met = self.mean >= self.goal.mean and min(self.ratios) >= self.goal.lowest
        return "met" if met else "short"


def rows(results: Record, section: str) -> list[Row]:
    found = []
    for case in results["cases"]:
        if case["section"] == section:
            best = {}
            valid = [m for m in case["measurements"] if "failure" not in m and m["seconds"] > 0]
            for measurement in sorted(valid, key=lambda m: m["seconds"]):
                best.setdefault(measurement["side"], measurement)
                if measurement["side"] == "onnxruntime" and "capture" not in measurement["setting"]:
                    best.setdefault(UNCAPTURED, measurement)
            found.append(Row(case["name"], case["flops"], best))
    return found


def outcomes(results: Record) -> list[Outcome]:
    found = []
    for goal in GOALS:
        cases = [case for case in results["cases"] if case["section"] == goal.section]
        pairs = zip(cases, rows(results, goal.section), strict=True)
        wanted = [row for case, row in pairs if goal.peers[0] in case["sides"]]
        ratios = [ratio for row in wanted if (ratio := row.ratio(goal.peers))]
        tried = [m for case in cases for m in case["measurements"] if m["side"] in goal.peers]
        complete = (
            len(ratios) == len(wanted)
            and all(peer in row.best for row in wanted for peer in goal.peers)
            and all("seconds" in measurement for measurement in tried)
        )
        uncaptured = [
            ratio
            for row in wanted
            if goal.peers == PORTABLE and (ratio := row.ratio(("ncnn", UNCAPTURED)))
        ]
        if ratios:
            found.append(Outcome(goal, ratios, uncaptured, complete))
    return found
