"""Carries out one task of `wgconv run`: read, compute, write."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wgconv import extras
from wgconv.cli.files import FileSet
from wgconv.cli.host_memory import check_fits
from wgconv.cli.pictures.frames import Frame, Picture
from wgconv.cli.run import classes
from wgconv.cli.run.arrays import is_archive_name, is_array_name, write_arrays
from wgconv.cli.run.inference import Inference
from wgconv.cli.run.inputs import Arguments, Calls, open_calls
from wgconv.cli.run.options import RunOptions
from wgconv.cli.run.profile import profile_table
from wgconv.cli.run.tasks import FileTask
from wgconv.cli.shapes import describe_shapes
from wgconv.cli.terminal import TaskProgress, describe, note
from wgconv.cli.video.containers import container_for, result_suffix
from wgconv.execution.network import Network, Progress
from wgconv.ir import Array

if TYPE_CHECKING:
    from wgconv.cli.run.rendering import Renderer, RenderPlan

_NO_FRAMES_OUT = (
    "a video needs a model that gives a picture or a mask, and this one does not: "
    "to classify frames, save them as pictures"
)


@dataclass(frozen=True)
class Outcome:
    """What came of a task."""

    task: FileTask
    error: str | None = None
    written: Path | None = None
    summary: str = ""
    predictions: Sequence[classes.Prediction] = ()
    profile: str | None = None


class Runner:
    """A network and the options with which it is run on files."""

    def __init__(self, network: Network, options: RunOptions, inputs: FileSet) -> None:
        self._network, self._options, self._inputs = network, options, inputs
        self._inference = Inference(network, options)

    @cached_property
    def _renderer(self) -> Renderer:
        extras.require("pictures")
        from wgconv.cli.run.rendering import Renderer

        return Renderer(self._inference)

    def try_run(self, task: FileTask, progress: TaskProgress) -> Outcome:
        try:
            return self.run(task, progress)
        except Exception as error:  # Whatever one file does, the others are still to be done.
            return Outcome(task, error=describe(error, task.name))

    def run(self, task: FileTask, progress: TaskProgress) -> Outcome:
        if task.is_video:
            return self._to_video(task, progress)
        with open_calls(task.sources, self._network.inputs, self._options.white) as calls:
            self._note_resizing(task, calls.first)
            if plan := self._picture_plan(task, calls.first):
                outcome = self._to_picture(task, calls, plan, progress)
            else:
                outcome = self._to_arrays(task, calls, progress)
        if not self._options.profile:
            return outcome
        padding, pixels = (plan.padding, plan.pixels) if plan else (None, None)
        profile = self._inference.profile(calls.first, padding, pixels)
        return replace(outcome, profile=profile_table(profile))

    def _note_resizing(self, task: FileTask, arguments: Arguments) -> None:
        if self._options.size is None and self._options.top is None:
            for index, (width, height) in self._inference.sizes(arguments).items():
                if isinstance(frame := arguments[index], Frame) and frame.size != (width, height):
                    path = task.sources[index]
                    note(f"{path}: resized to {width}x{height}, which the model asks for")

    def _picture_plan(self, task: FileTask, arguments: Arguments) -> RenderPlan | None:
        """How the result becomes a picture, unless it is to stay arrays."""
        if task.target is None:
            return None
        if not task.open_suffix:
            return None if is_array_name(task.target) else self._required_plan(arguments)
        if self._options.mask:
            return self._required_plan(arguments)
        if len(self._network.outputs) > 1 or not self._inference.sizes(arguments):
            return None
        plan = self._renderer.plan(arguments)
        return plan if plan.pixels else None

    def _required_plan(self, arguments: Arguments) -> RenderPlan:
        plan = self._renderer.plan(arguments)
        if plan.output is None:
            shapes = describe_shapes(plan.shapes)
            raise ValueError(f"the model gives {shapes} and no picture: use .npy, .npz or .csv")
        return plan

    def _target(self, task: FileTask, suffix: str) -> Path:
        target = task.target_with(suffix)
        self._inputs.check_spared(target)
        return target

    def _to_picture(
        self, task: FileTask, calls: Calls, plan: RenderPlan, progress: TaskProgress
    ) -> Outcome:
        from wgconv.cli.pictures.formats import format_for
        from wgconv.cli.pictures.write import write_picture
        from wgconv.cli.run.masks import describe_classes

        target = self._target(task, _picture_suffix(calls))
        # What can be known to fail should do so before minutes of work.
        if (format := format_for(target)) and plan.pixels:
            format.check_size(plan.size)
        remarks: list[str] = []

        def frames() -> Iterator[Frame]:
            for arguments, tiles in _watched(calls, progress):
                own_plan = plan if arguments is calls.first else self._required_plan(arguments)
                frame = self._renderer.render(arguments, own_plan, tiles)
                if frame.palette and calls.count == 1:
                    remarks.append(describe_classes(frame, self._options.labels))
                yield frame

        summary = write_picture(target, Picture(frames(), calls.count, calls.plays))
        return Outcome(task, written=target, summary=": ".join([summary, *remarks]))

    def _to_video(self, task: FileTask, progress: TaskProgress) -> Outcome:
        extras.require("video")
        from wgconv.cli.video.pipeline import transform_video

        source, *others = task.sources
        target = task.target and self._target(task, result_suffix(source))
        if all(port.shape is not None and len(port.shape) < 3 for port in self._network.outputs):
            raise ValueError(_NO_FRAMES_OUT)
        if target is None or not container_for(target):
            raise ValueError(
                "a video goes only to a video: if the model gives a picture or a mask, "
                "name one, such as out.mp4, with -o"
            )
        if others or len(self._network.inputs) > 1:
            raise ValueError("a video needs a model with one input")
        plans: list[RenderPlan] = []

        def transform(frame: Frame) -> Frame:
            if not plans:  # All frames have one size.
                self._note_resizing(task, (frame,))
                plans.append(self._renderer.plan((frame,)))
                if plans[0].output is None:
                    raise ValueError(_NO_FRAMES_OUT)
            return self._renderer.render((frame,), plans[0], None)

        codec, quality = self._options.codec, self._options.quality
        summary = transform_video(source, target, transform, progress, codec=codec, quality=quality)
        return Outcome(task, written=target, summary=summary)

    def _to_arrays(self, task: FileTask, calls: Calls, progress: TaskProgress) -> Outcome:
        several = len(self._network.outputs) > 1
        target = task.target and self._target(task, ".npz" if several else ".npy")
        if target and several and not is_archive_name(target):
            names = ", ".join(port.name for port in self._network.outputs)
            raise ValueError(f"the model gives {names}: write them to a .npz file")
        results = []
        for arguments, tiles in _watched(calls, progress):
            self._check_before_running(arguments)
            results.append(self._inference.run(arguments, tiles))
            frame_bytes = sum(array.nbytes for array in results[0].values())
            check_fits(2 * (calls.count - 1) * frame_bytes, f"the results of {calls.count} frames")
        predictions = self._predictions(task, results) if self._options.top else ()
        if target is None:
            return Outcome(task, predictions=predictions)
        arrays = {name: _joined([result[name] for result in results]) for name in results[0]}
        summary = write_arrays(target, arrays)
        if any(array.size and np.isnan(array.min()) for array in arrays.values()):
            note(f"{target}: {self._inference.not_finite()}")
        return Outcome(task, written=target, summary=summary, predictions=predictions)

    def _check_before_running(self, arguments: Arguments) -> None:
        self._inference.check_memory(arguments, {})
        if shapes := self._inference.output_shapes(arguments):
            self._inference.check_memory(arguments, shapes)
            if self._options.top:
                classes.scores_output(self._network.outputs, shapes)

    def _predictions(
        self, task: FileTask, results: Sequence[dict[str, Array]]
    ) -> list[classes.Prediction]:
        shapes = {name: array.shape for name, array in results[0].items()}
        name = classes.scores_output(self._network.outputs, shapes)
        rows = [row for result in results for row in classes.score_rows(result[name])]
        if not all(np.isfinite(row.max()) for row in rows):
            raise self._inference.not_finite()
        top, labels = self._options.top or 0, self._options.labels
        return [
            classes.Prediction(task.name, item, classes.top_classes(row, top, labels))
            for item, row in enumerate(rows)
        ]


def _watched(calls: Calls, progress: TaskProgress) -> Iterator[tuple[Arguments, Progress | None]]:
    """Each call, and who watches its tiles: progress counts frames where there are several."""
    for done, arguments in enumerate(calls):
        progress(done, calls.count)
        yield arguments, progress if calls.count == 1 else None


def _picture_suffix(calls: Calls) -> str:
    """PNG holds stills and animations of up to 16 bits. Pages and wider samples need TIFF."""
    frame = next((item for item in calls.first if isinstance(item, Frame)), None)
    if frame is None:
        return ".png"
    has_pages = calls.count > 1 and frame.milliseconds is None
    return ".tif" if has_pages or frame.samples.working_dtype == "float32" else ".png"


def _joined(frames: Sequence[Array]) -> Array:
    """The results of several frames as one batch."""
    if len(frames) == 1:
        return frames[0]
    if len({array.shape for array in frames}) > 1:
        raise ValueError("its pages differ in size, so their results are no one array: give --size")
    return np.concatenate(frames) if frames[0].shape[:1] == (1,) else np.stack(frames)
