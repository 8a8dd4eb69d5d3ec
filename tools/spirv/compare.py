"""Compare translated SPIR-V with native Vulkan, both as glslang writes it and after spirv-opt -O.

    python -m tools.spirv.compare upstream CHECKOUTS [--only TEXT]
    python -m tools.spirv.compare programs|layouts|branches FIRST_SEED COUNT [--target T]

The jobs are those of tools.native.upstream, tools.native.fuzz and tools.spirv.branches. The exit
status is 1 if any differs.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from functools import cache
from pathlib import Path

import vulkan

import wgconv
from tools.native import upstream
from tools.native.compare import Pair
from tools.native.fuzz.__main__ import KINDS
from tools.native.glslang import RejectedError
from tools.spirv.branches import random_branches
from tools.spirv.pair import SpirvPair
from tools.spirv.programs import optimize

_FORMS = ("as compiled", "optimized")
_FAILURES = ("failed", "vacuous")


@cache
def _pair() -> Pair:
    return Pair(wgconv.Device())


def _cases(args: argparse.Namespace) -> Iterator[upstream.Run | int]:
    if args.kind == "upstream":
        return (run for run in upstream.runs(args.checkouts, False) if args.only in str(run))
    return iter(range(args.first, args.first + args.count))


def _judge(args: argparse.Namespace, case: upstream.Run | int, optimized: bool) -> tuple[str, str]:
    pair = SpirvPair(_pair(), optimized)
    try:
        if isinstance(case, upstream.Run):
            return upstream.judge(pair, args.checkouts, case)
        if args.kind == "branches":
            job, binary = random_branches(case)
            job = replace(job, options={"target": args.target}, as_text=optimized)
            faults = pair.compare_binary(
                job, optimize(binary) if optimized else binary
            ).differences()
            return ("failed", faults[0]) if faults else ("same bits", "")
        make, find_faults = KINDS[args.kind]
        job = make(case)
        faults = find_faults(pair, replace(job, options=job.options | {"target": args.target}))
    except (RejectedError, vulkan.VkError) as error:
        return "no native result", str(error)
    except Exception as error:  # whatever it is, it is this case's result
        return "failed", f"{type(error).__name__}: {error}"
    return ("failed", "; ".join(faults[:3])) if faults else ("same bits", "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    kinds = parser.add_subparsers(dest="kind", required=True)
    real = kinds.add_parser("upstream")
    real.add_argument("checkouts", type=Path)
    real.add_argument("--only", default="", help="the runs whose description has this text")
    for kind in (*KINDS, "branches"):
        random = kinds.add_parser(kind)
        random.add_argument("first", type=int)
        random.add_argument("count", type=int)
        random.add_argument("--target", default="wgpu", choices=("wgpu", "browser"))
    args = parser.parse_args()
    tallies = {form: Counter[str]() for form in _FORMS}
    pool = ProcessPoolExecutor(1)  # A driver's compiler may crash.
    for case in _cases(args):
        for form, tally in tallies.items():
            try:
                verdict, fault = pool.submit(_judge, args, case, form == "optimized").result()
            except BrokenProcessPool:
                pool, verdict, fault = ProcessPoolExecutor(1), "failed", "the process died"
            tally[verdict] += 1
            if fault:
                print(f"{case} ({form}): {verdict}:", " ".join(fault.split())[:300], flush=True)
    pool.shutdown()
    for form, tally in tallies.items():
        print(f"{form}:", ", ".join(f"{count} {verdict}" for verdict, count in tally.items()))
    return int(any(tally[verdict] for tally in tallies.values() for verdict in _FAILURES))


if __name__ == "__main__":
    sys.exit(main())
