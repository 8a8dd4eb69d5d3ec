"""Compile every row of a corpus manifest to SPIR-V, translate that, and build its pipeline.

    python -m tools.spirv.corpus MANIFEST UPSTREAM BINARIES [--target browser] [--optimized]

MANIFEST and UPSTREAM are as for tools.corpus. BINARIES is a folder that keeps the compiled modules
from one run to the next. The exit status is 1 if any row fails.
"""

import argparse
import json
import re
import sys
import time
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from pathlib import Path

import wgconv
from tools.corpus import BUILDERS, Outcome, label, print_failures, print_table, source_path
from tools.native.frameworks import SETS, native_source
from tools.native.glslang import RejectedError, compile_glsl
from tools.spirv.programs import optimize

_NCNN_DEFAULTS = {"NCNN_shader_local_memory": "1"}


def binary_of(row: dict, options: argparse.Namespace) -> Path:
    """The row's module, compiled with its framework's own macros if it is not there yet."""
    stem = label(row).replace(" ", "+")
    plain, optimized = options.binaries / f"{stem}.spv", options.binaries / f"{stem}.opt.spv"
    if not plain.exists():
        path = source_path(row, options.upstream)
        name = next(
            x for x, (folder, _) in SETS.items() if options.upstream / folder == path.parent
        )
        defines = (_NCNN_DEFAULTS if name == "ncnn" else {}) | row["defines"]
        text = path.read_text(encoding="utf-8-sig")
        source = native_source(options.upstream, name, text, row["precision"], defines, None)
        plain.write_bytes(compile_glsl(source, [path.parent]))
    if options.optimized and not optimized.exists():
        optimized.write_bytes(optimize(plain.read_bytes(), keep_interface=False))
    return optimized if options.optimized else plain


def check(row: dict, options: argparse.Namespace) -> Outcome:
    outcome = Outcome(row)
    try:
        path = binary_of(row, options)
        start = time.process_time()
        shader = wgconv.translate_file(path, precision=row["precision"], target=options.target)
        outcome.milliseconds = 1000 * (time.process_time() - start)
        outcome.translated = True
        if options.stop_at != "wgsl":
            build = BUILDERS[options.target]
            build(shader.wgsl, shader.interface.to_json(), module_only=options.stop_at == "module")
            outcome.built = True
    except Exception as error:  # whatever goes wrong in one row belongs in the table
        outcome.refused = isinstance(error, (wgconv.TranslationError, RejectedError))
        outcome.problem = f"{type(error).__name__}: {error}"
    return outcome


def _check_apart(rows: list[dict], options: argparse.Namespace) -> Iterator[Outcome]:
    child = ProcessPoolExecutor(1)  # So that a driver's abort is one row's failure.
    for row in rows:
        try:
            yield child.submit(check, row, options).result()
        except BrokenProcessPool:
            child = ProcessPoolExecutor(1)
            yield Outcome(row, problem="the process aborted")
    child.shutdown()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    for name in ("manifest", "upstream", "binaries"):
        add(name, type=Path)
    add("--optimized", action="store_true", help="after spirv-opt -O")
    add("--target", choices=BUILDERS, default="wgpu")
    add("--stop-at", choices=("wgsl", "module", "pipeline"), default="pipeline")
    add("--only", default="", metavar="PATTERN", help="rows whose set, name or macros match")
    add("--every", type=int, default=1, metavar="N", help="take every Nth row")
    options = parser.parse_args()
    rows = json.loads(options.manifest.read_text(encoding="utf-8"))
    rows = [row for row in rows if re.search(options.only, label(row))][:: options.every]
    if not rows:
        parser.error("no row matches")
    options.binaries.mkdir(parents=True, exist_ok=True)
    outcomes = list(_check_apart(rows, options))
    print_table(outcomes, "Module" if options.stop_at == "module" else "Pipeline")
    failures = [outcome for outcome in outcomes if outcome.failed]
    print_failures(failures)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
