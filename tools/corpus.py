"""Translate every row of a corpus manifest, build its pipeline, and print a table.

    python -m tools.corpus MANIFEST UPSTREAM [--target browser|dawn]

UPSTREAM holds the checkouts that the rows' paths start from: ncnn, ncnn2020, mnn, opencv-4.6 and
opencv-4.10. A row that `needs` more than standard WGSL is listed apart, and must either translate
or be refused with a TranslationError. The exit status is 1 if any row fails.
"""

import argparse
import json
import multiprocessing
import re
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import track

import wgconv
from tools.pipelines import build_on_dawn, build_on_native_dawn, build_on_wgpu

BUILDERS = {"wgpu": build_on_wgpu, "browser": build_on_dawn, "dawn": build_on_native_dawn}


@dataclass
class Outcome:
    row: dict
    milliseconds: float = 0.0
    translated: bool = False
    built: bool = False
    refused: bool = False
    problem: str = ""

    @property
    def failed(self) -> bool:
        return bool(self.problem) and not (self.refused and self.row["needs"])


def source_path(row: dict, upstream: Path) -> Path:
    name = row["set"]
    return upstream / (name if name.startswith("opencv") else name.split("-")[0]) / row["path"]


def label(row: dict) -> str:
    return " ".join([row["set"], Path(row["path"]).name, row["precision"], *row["defines"]])


def check(row: dict, options: argparse.Namespace) -> Outcome:
    outcome = Outcome(row)
    try:
        start = time.process_time()
        shader = wgconv.translate_file(
            source_path(row, options.upstream),
            dialect="auto" if options.detect else row["dialect"],
            defines=row["defines"] | dict(name.split("=", 1) for name in options.define),
            precision=options.precision or row["precision"],
            target=options.target,
        )
        outcome.milliseconds = 1000 * (time.process_time() - start)
        outcome.translated = True
        if options.stop_at != "wgsl":
            build = BUILDERS[options.target]
            build(shader.wgsl, shader.interface.to_json(), module_only=options.stop_at == "module")
            outcome.built = True
    except Exception as error:  # whatever goes wrong in one row belongs in the table
        outcome.refused = isinstance(error, wgconv.TranslationError)
        outcome.problem = f"{type(error).__name__}: {error}"
    return outcome


def check_apart(rows: Iterable[dict], options: argparse.Namespace) -> Iterator[Outcome]:
    """Check the rows in a child process, so that a driver's abort is one row's failure."""
    child = None
    for row in rows:
        child = child or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            yield child.submit(check, row, options).result()
        except BrokenProcessPool:
            child = None
            yield Outcome(row, problem="the process aborted")
    if child:
        child.shutdown()


def print_table(outcomes: list[Outcome], built: str) -> None:
    groups = defaultdict(list)
    for outcome in outcomes:
        if not outcome.row["needs"]:
            groups[outcome.row["set"]].append(outcome)
    groups["All"] = [outcome for group in groups.values() for outcome in group]
    groups["Beyond WGSL"] = [outcome for outcome in outcomes if outcome.row["needs"]]
    print(f"| Set | Rows | Translated | {built} | Refused | Median ms | Worst ms |")
    print("|---|---|---|---|---|---|---|")
    for name, group in groups.items():
        times = [outcome.milliseconds for outcome in group if outcome.translated]
        speeds = [f"{statistics.median(times):.0f}", f"{max(times):.0f}"] if times else ["", ""]
        counts = [sum(o.built for o in group), sum(o.refused for o in group)]
        print("|", " | ".join(map(str, [name, len(group), len(times), *counts, *speeds])), "|")


def print_failures(failures: list[Outcome]) -> None:
    """One example of each kind, the commonest first."""
    kinds = defaultdict(list)
    for outcome in failures:
        kind = re.sub(r"\S+:\d+:\d+:?|\d+|'[^']*'|`[^`]*`", "", outcome.problem)
        kinds[" ".join(kind.split())[:70]].append(outcome)
    for group in sorted(kinds.values(), key=len, reverse=True):
        print(f"\n{len(group)} like {label(group[0].row)}:\n{group[0].problem[:1200]}")


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("manifest", type=Path)
    add("upstream", type=Path)
    add("--target", choices=BUILDERS, default="wgpu")
    add("--stop-at", choices=("wgsl", "module", "pipeline"), default="pipeline")
    add("--only", default="", metavar="PATTERN", help="rows whose set, name or macros match")
    add("--every", type=int, default=1, metavar="N", help="take every Nth row")
    add("--detect", action="store_true", help="find the dialect, and ignore the manifest's")
    add("--precision", help="instead of each row's")
    add("--define", action="append", default=[], metavar="NAME=VALUE", help="for every row")
    options = parser.parse_args(arguments)

    rows = json.loads(options.manifest.read_text(encoding="utf-8"))
    rows = [row for row in rows if re.search(options.only, label(row))][:: options.every]
    if not rows:
        parser.error("no row matches")
    console = Console(stderr=True)
    bar = track(rows, "Corpus", console=console, transient=True, disable=not console.is_terminal)
    outcomes = list(check_apart(bar, options))
    print_table(outcomes, "Module" if options.stop_at == "module" else "Pipeline")
    failures = [outcome for outcome in outcomes if outcome.failed]
    print_failures(failures)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
