"""Run upstream shaders natively and through wgconv, and compare the results.

    python -m tools.native.upstream CHECKOUTS [--only TEXT] [--every-variant]

CHECKOUTS holds ncnn, ncnn2020, mnn, opencv-4.6 and opencv-4.10, as for tools/corpus.py.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from rich.console import Console
from rich.table import Table

import wgconv
from tools.native import mnn_recipes, ncnn_recipes, opencv_recipes
from tools.native.compare import Pair
from tools.native.recipe import Recipe
from tools.native.tolerance import vacuity

RECIPES = ncnn_recipes.RECIPES + mnn_recipes.RECIPES + opencv_recipes.RECIPES
VERDICTS = ("same bits", "within tolerance", "vacuous", "failed")


@dataclass(frozen=True)
class Run:
    """One shader, with one recipe, in one variant."""

    recipe: Recipe
    shader_set: str
    path: Path
    precision: str
    shapes_by_push: bool

    def __str__(self) -> str:
        words = [f"{self.shader_set}/{self.path.stem}", self.precision, *self.recipe.defines]
        return " ".join(words + ["by push"] * self.shapes_by_push)


def runs(checkouts: Path, every_variant: bool) -> Iterator[Run]:
    """Every shader of every recipe: in each variant, or else taking the variants in turn."""
    turn = 0
    for recipe in RECIPES:
        for shader_set, path in recipe.shaders(checkouts):
            by_push = (False, True) if shader_set.startswith("ncnn") else (False,)
            variants = list(product(recipe.precisions, by_push))
            turn += 1
            for variant in variants if every_variant else [variants[turn % len(variants)]]:
                yield Run(recipe, shader_set, path, *variant)


def judge(pair: Pair, checkouts: Path, run: Run) -> tuple[str, str]:
    """One of VERDICTS, and what went wrong."""
    job = run.recipe.job(checkouts, run.shader_set, run.path, run.precision, run.shapes_by_push)
    try:
        result = pair.compare(job)
    except (wgconv.Error, ValueError, TypeError) as error:
        return "failed", str(error)
    if differences := result.differences():
        return "failed", "; ".join(differences)
    if reason := vacuity(job, result.native):
        return "vacuous", reason
    return "same bits" if result.same_bits else "within tolerance", ""


def summary(results: list[tuple[Run, str]]) -> Table:
    """Shaders, runs and verdicts, by kind of layer and by set."""
    table = Table("", "shaders", "runs", "in fp16", *VERDICTS)
    by_kind, by_set = defaultdict(list), defaultdict(list)
    for run, verdict in results:
        by_kind[run.recipe.kind].append((run, verdict))
        by_set[run.shader_set].append((run, verdict))
    for section in (by_kind, by_set, {"all": results}):
        for name, rows in section.items():
            counts = [len({run.path for run, _ in rows}), len(rows)]
            counts += [sum(run.precision != "fp32" for run, _ in rows)]
            counts += [sum(verdict == wanted for _, verdict in rows) for wanted in VERDICTS]
            table.add_row(name, *map(str, counts))
        table.add_section()
    return table


def main() -> int:
    """The exit status is 1 if any run failed or proved nothing."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--only", default="", help="the runs whose description has this text")
    parser.add_argument("--every-variant", action="store_true", help="each precision of each")
    args = parser.parse_args()
    chosen = [run for run in runs(args.checkouts, args.every_variant) if args.only in str(run)]
    if not chosen:
        parser.error(f"{args.checkouts} holds no shader to run")
    pair = Pair(wgconv.Device())
    print(f"{len(chosen)} runs on {pair.vulkan.name}")
    results = []
    for run in chosen:
        verdict, fault = judge(pair, args.checkouts, run)
        results.append((run, verdict))
        if fault:
            print(f"{run}: {verdict}: {fault}", flush=True)
    Console(width=100).print(summary(results))
    return int(any(verdict in ("vacuous", "failed") for _, verdict in results))


if __name__ == "__main__":
    sys.exit(main())
