"""Time wgconv beside ncnn, onnxruntime, PyTorch, cuDNN and OpenCV's shader, whichever are present.

Progress goes to standard error and the tables to standard output. The exit status is 1 if
wgconv failed a case or gave a wrong output. docs/benchmark.md describes the method.
"""

import argparse
import json
import os
import platform
import sys
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tools.benchmark.cases import Case, ExportedCase, LayerCase, all_cases
from tools.benchmark.hardware import hold_clock, survey
from tools.benchmark.measure import Measurement
from tools.benchmark.report import SECTIONS, report
from tools.benchmark.sides import MODULES, settings
from tools.benchmark.startup import SETTINGS, start_up
from tools.benchmark.workers import Record, Task, run_tasks

RESULTS_VERSION = 2


def parse_arguments() -> argparse.Namespace:
    sections, sides = [*SECTIONS, "startup"], list(MODULES)
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--sections", nargs="+", choices=sections, default=sections, help="default: all")
    add("--sides", nargs="+", choices=sides, default=sides, help="default: all")
    add("--match", default="", metavar="TEXT", help="only the cases with this in their names")
    add("--device", metavar="NAME", help="part of an adapter's name")
    add("--upscaler", type=Path, metavar="PARAM", help="realesr-animevideov3-x4's own weights")
    add("--exports", type=Path, default=Path("build/networks"), help="for exported networks")
    add("--autotune", action="store_true", help="let wgconv time its kernels to choose them")
    add("--small", action="store_true", help="tiny inputs: tries the benchmark, and means nothing")
    add("--jobs", type=int, default=min(16, os.cpu_count()), help="models to prepare at once")
    add("--timeout", type=float, default=90, metavar="SECONDS", help="for any one step")
    add("-o", "--output", type=Path, default=Path("build/bench.json"), metavar="JSON")
    add("--chart", type=Path, metavar="SVG", help="also draw the ratios")
    add("--show", type=Path, metavar="JSON", help="report on an earlier run, and measure nothing")
    return parser.parse_args()


def measure(options: argparse.Namespace) -> Record:
    """Run the benchmark, and keep the output file current."""
    options.output.parent.mkdir(parents=True, exist_ok=True)
    log = options.output.with_suffix(".log")
    log.write_bytes(b"")
    run = partial(run_tasks, processes=options.jobs, timeout=options.timeout, log=log)
    began = time.monotonic()

    clock_held = hold_clock()
    [hardware] = run([partial(survey, options.device, options.small)])
    if "adapter" not in hardware:
        sys.exit(hardware["failure"])
    cases = {
        case: describe(case)
        for case in all_cases(options.small, options.upscaler, options.exports)
        if case.section in options.sections
        and options.match in case.name
        and any(case.adapter in name for name in hardware["present"])
    }
    results = {
        "version": RESULTS_VERSION,
        "host": f"{os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}",
        "small": options.small,
        "hardware": hardware | {"clock_held": clock_held},
        "cases": list(cases.values()),
    }

    def save(news: str) -> None:
        draft = options.output.with_suffix(".tmp")
        draft.write_text(json.dumps(results, indent=1), encoding="utf-8")
        draft.replace(options.output)
        print(f"\r{time.monotonic() - began:4.0f} s  {news:30}", end="", file=sys.stderr)

    # The workers share the cores. Start-up is measured as users have it, so it comes before.
    if "startup" in options.sections and "wgconv" in options.sides:
        starts = [partial(start_up, hardware["adapter"], options.small, *each) for each in SETTINGS]
        results["startup"] = list(run(starts))
        save("start-up")
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    results["exports"] = list(run(exports(cases, options.sides)))
    for side in options.sides:
        tasks = [
            Measurement(case, side, setting, case.adapter or hardware["adapter"])
            for case in cases
            if side in case.sides
            for setting in settings(side, case, options.autotune)
        ]
        for done, record in enumerate(run(tasks)):
            task = tasks[done]
            about = {"side": side, "setting": task.setting}
            cases[task.case]["measurements"].append(about | record)
            save(f"{side} {done + 1}/{len(tasks)}")
        print(file=sys.stderr)
    save(f"see {options.output} and {log}\n")
    return results


def exports(cases: Iterable[Case], sides: list[str]) -> list[Task]:
    """Only onnxruntime needs a file of its own for fp16."""
    exported = [case for case in cases if isinstance(case, ExportedCase)]
    files = [(case.network, "fp32") for case in exported]
    if "onnxruntime" in sides:
        files += [(case.network, case.precision) for case in exported]
    return [partial(network.export, precision) for network, precision in dict.fromkeys(files)]


def describe(case: Case) -> Record:
    flops = case.geometry.alone().output.flops if isinstance(case, LayerCase) else 0
    about = {"section": case.section, "name": case.name, "sides": case.sides}
    return about | {"flops": flops, "measurements": []}


def main() -> int:
    options = parse_arguments()
    results = json.loads(options.show.read_bytes()) if options.show else measure(options)
    print(report(results))
    if options.chart:
        from tools.benchmark.chart import write_chart

        write_chart(results, options.chart)
    ours = [m for case in results["cases"] for m in case["measurements"] if m["side"] == "wgconv"]
    return any("failure" in record for record in [*ours, *results.get("startup", [])])


if __name__ == "__main__":
    sys.exit(main())
