"""Compare many random programs with native Vulkan.

python -m tools.native.fuzz programs|layouts FIRST_SEED COUNT [--target T] [--keep FOLDER]
"""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from functools import cache
from pathlib import Path

import vulkan

import wgconv
from tools.native.compare import Pair
from tools.native.fuzz.check import layout_faults, program_faults
from tools.native.fuzz.layouts import random_layout
from tools.native.fuzz.programs import random_program
from tools.native.glslang import RejectedError
from tools.native.job import Job
from tools.native.native_run import run_native

KINDS = {"programs": (random_program, program_faults), "layouts": (random_layout, layout_faults)}


@cache
def _pair() -> Pair:
    return Pair(wgconv.Device())


def _faults(kind: str, job: Job) -> list[str]:
    try:
        return KINDS[kind][1](_pair(), job)
    except Exception as error:  # whatever it is, it is this seed's result
        return [f"{type(error).__name__}: {error}"]


def _native_failure(job: Job) -> str | None:
    try:
        run_native(_pair().vulkan, job)
    except (RejectedError, vulkan.VkError) as error:
        return f"{type(error).__name__}: {error}"
    return None


class _Judge:
    """Runs jobs in a second process, since a driver's compiler may crash on them."""

    def __init__(self) -> None:
        self._pool = ProcessPoolExecutor(1)

    def close(self) -> None:
        self._pool.shutdown()

    def verdict(self, kind: str, job: Job) -> tuple[str, list[str]]:
        try:
            faults = self._pool.submit(_faults, kind, job).result()
        except BrokenProcessPool:
            self._pool, faults = ProcessPoolExecutor(1), ["the process died"]
        if not faults:
            return "agree", []
        try:
            failure = self._pool.submit(_native_failure, job).result()
        except BrokenProcessPool:
            self._pool, failure = ProcessPoolExecutor(1), "the process died"
        return ("have no native result", [failure]) if failure else ("differ", faults)


def main() -> int:
    """The exit status is 1 if any program differs."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--target", default="wgpu", choices=("wgpu", "browser"))
    parser.add_argument("--keep", type=Path, help="a folder for the programs that do not agree")
    args = parser.parse_args()
    judge, tally = _Judge(), Counter[str]()
    for seed in range(args.first, args.first + args.count):
        job = KINDS[args.kind][0](seed, doubles=args.target == "wgpu")
        job = replace(job, options=job.options | {"target": args.target})
        verdict, faults = judge.verdict(args.kind, job)
        tally[verdict] += 1
        if faults:
            print(f"seed {seed} ({verdict}):", *faults[:3], sep="\n    ", flush=True)
        if faults and args.keep:
            args.keep.mkdir(parents=True, exist_ok=True)
            (args.keep / f"{args.kind}_{seed}.comp").write_text(job.source)
    judge.close()
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.items()))
    return int("differ" in tally)


if __name__ == "__main__":
    sys.exit(main())
