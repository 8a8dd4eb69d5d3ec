"""Works through the tasks of `wgconv run`, and reports on them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from rich.progress import Progress, TaskID

from wgconv.cli.files import FileSet
from wgconv.cli.run.classes import Prediction
from wgconv.cli.run.runner import Outcome, Runner
from wgconv.cli.run.tables import read_table, write_table
from wgconv.cli.run.tasks import FileTask
from wgconv.cli.terminal import counted, printable, progress_bars, report

Outcomes = Generator[Outcome, None, None]

RunTasks = Callable[[Sequence[FileTask], Progress], Outcomes]
"""Gives the outcome of each task, in any order, and may add bars of its own."""


def run_here(runner: Runner, tasks: Sequence[FileTask], bars: Progress) -> Outcomes:
    """Run the tasks one after another, in this process."""
    for task in tasks:
        bar = bars.add_task(printable(task.sources[0].name), total=None, rate="")
        outcome = runner.try_run(task, partial(_update, bars, bar))
        bars.remove_task(bar)
        yield outcome


def _update(bars: Progress, bar: TaskID, done: int, total: int | None, rate: str = "") -> None:
    bars.update(bar, completed=done, total=total, rate=rate)


def run_batch(
    tasks: Sequence[FileTask],
    run_tasks: RunTasks,
    inputs: FileSet,
    *,
    table: Path | None,
    skip_existing: bool,
) -> bool:
    """Run all tasks, with predictions going to `table` if given. Returns whether none failed."""
    earlier = read_table(table) if table and skip_existing and table.exists() else []
    listed = {prediction.file for prediction in earlier}
    waiting = [
        task
        for task in tasks
        if not (skip_existing and (task.is_done(inputs) if task.target else task.name in listed))
    ]
    found: dict[FileTask, Sequence[Prediction]] = dict.fromkeys(waiting, ())
    failures, finished = 0, False
    try:
        with progress_bars() as bars, closing(run_tasks(waiting, bars)) as outcomes:
            overall = bars.add_task("files", total=len(waiting), visible=len(waiting) > 1, rate="")
            for outcome in outcomes if waiting else ():
                failures += outcome.error is not None
                found[outcome.task] = outcome.predictions
                _show(outcome, with_predictions=table is None)
                bars.advance(overall)
        finished = True
    finally:
        # A run that can be resumed keeps its rows even when it is interrupted.
        rows = [prediction for predictions in found.values() for prediction in predictions]
        if table and rows and (finished or skip_existing):
            write_table(table, [*earlier, *rows])
            print(printable(f"{counted(len(rows), 'prediction')} -> {table}"))
    skipped = len(tasks) - len(waiting)
    if len(tasks) > 1 or skipped:
        counts = f"{len(waiting) - failures} done, {failures} failed"
        print(counts + (f", {skipped} skipped" if skipped else ""), file=sys.stderr)
    return not failures


def _show(outcome: Outcome, *, with_predictions: bool) -> None:
    if outcome.error is not None:
        report(outcome.error)
    if outcome.written:
        print(printable(f"{outcome.task.name} -> {outcome.written} ({outcome.summary})"))
    for prediction in outcome.predictions if with_predictions else ():
        print(prediction)
    if outcome.profile:
        print(outcome.profile)
