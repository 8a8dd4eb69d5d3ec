"""From a run's measurements to speed ratios."""

from dataclasses import dataclass
from statistics import geometric_mean

from tools.benchmark.workers import Record

PORTABLE = ("ncnn", "onnxruntime")
CAPTURED, UNCAPTURED = "onnxruntime, graph capture", "onnxruntime, no capture"
"""Most programs run without graph capture, which needs fixed shapes and bound buffers."""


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
class Comparison:
    """A section's cases against the best of some peers."""

    section: str
    peers: tuple[str, ...]


COMPARISONS = [
    Comparison("seven-fp16", ("pytorch",)),
    Comparison("seven", ("pytorch",)),
    Comparison("seven-fp16", (CAPTURED,)),
    Comparison("deployed", ("onnxruntime",)),
    Comparison("six-fp16", PORTABLE),
    Comparison("six", PORTABLE),
    Comparison("six", ("cudnn",)),
    Comparison("six", ("seed",)),
    Comparison("twenty", PORTABLE),
    Comparison("networks", PORTABLE),
    Comparison("upscaler", ("ncnn",)),
    Comparison("lavapipe", ("ncnn",)),
]


@dataclass(frozen=True)
class Outcome:
    comparison: Comparison
    ratios: list[float]
    """For each case that both wgconv and a peer ran correctly."""

    cases: int

    @property
    def mean(self) -> float:
        return geometric_mean(self.ratios)


def rows(results: Record, section: str) -> list[Row]:
    found = []
    for case in results["cases"]:
        if case["section"] == section:
            best = {}
            valid = [m for m in case["measurements"] if "failure" not in m and m["seconds"] > 0]
            for measurement in sorted(valid, key=lambda m: m["seconds"]):
                best.setdefault(measurement["side"], measurement)
                if measurement["side"] == "onnxruntime":
                    captured = "capture" in measurement["setting"]
                    best.setdefault(CAPTURED if captured else UNCAPTURED, measurement)
            found.append(Row(case["name"], case["flops"], best))
    return found


def outcomes(results: Record) -> list[Outcome]:
    found = []
    for comparison in COMPARISONS:
        table = rows(results, comparison.section)
        if ratios := [ratio for row in table if (ratio := row.ratio(comparison.peers))]:
            found.append(Outcome(comparison, ratios, len(table)))
    return found
