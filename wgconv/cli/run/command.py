"""`wgconv run`: its options, and what they start."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from wgconv import extras
from wgconv.cli.picture_options import (
    Bgr,
    Mean,
    Scale,
    Std,
    parse_numbers,
    parse_scale,
    picture_option,
)
from wgconv.cli.run.options import RunOptions, parse_budget, parse_size

_USUAL_TOP = 5

_class_option: Any = partial(typer.Option, rich_help_panel="Classifiers and segmenters")
_video_option: Any = partial(typer.Option, rich_help_panel="Video")
_device_option: Any = partial(typer.Option, rich_help_panel="Device")


def run(
    model: Annotated[
        Path, typer.Argument(help="An .onnx or .mnn file, or an ncnn .param with its .bin.")
    ],
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="Pictures, videos, .npy, .npz, or folders."),
    ],
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A picture, a video, .npy, .npz, .csv, .jsonl or a folder. "
            "Without it, a classifier prints its top classes.",
        ),
    ] = None,
    recursive: Annotated[
        bool, typer.Option("--recursive", "-r", help="Go into subfolders, and mirror their tree.")
    ] = False,
    skip_existing: Annotated[
        bool, typer.Option("--skip-existing", help="Resume: leave out files that have a result.")
    ] = False,
    mean: Mean = "0",
    std: Std = None,
    scale: Scale = "1",
    size: Annotated[
        str | None, picture_option(metavar="WxH", help="Resize pictures to this first.")
    ] = None,
    crop: Annotated[
        bool | None,
        picture_option(
            "--crop/--no-crop",
            help="Keep the proportions and take the centre, as is the default for top classes.",
        ),
    ] = None,
    bgr: Bgr = False,
    white: Annotated[
        float | None,
        picture_option(metavar="LEVEL", help="The level of white, if it is not the usual one."),
    ] = None,
    top: Annotated[
        int | None, _class_option(metavar="K", min=1, help="How many classes to report (5).")
    ] = None,
    labels: Annotated[
        Path | None, _class_option(metavar="FILE", help="Names of classes: one a line, or JSON.")
    ] = None,
    mask: Annotated[
        bool, _class_option("--mask", help="Write a coloured mask of each pixel's best class.")
    ] = False,
    codec: Annotated[
        str | None, _video_option(metavar="NAME", help="h264, hevc, vp9, av1, ffv1, h264_nvenc...")
    ] = None,
    quality: Annotated[
        float | None,
        _video_option(metavar="CRF", min=0, max=63, help="Lower is better; 18 for h264."),
    ] = None,
    precision: Annotated[
        Literal["fp32", "fp16"], _device_option(help="How tensors are stored on the device.")
    ] = "fp32",
    device: Annotated[
        str | None, _device_option(metavar="NAME", help="An adapter's index, or part of its name.")
    ] = None,
    memory_budget: Annotated[
        str | None, _device_option(metavar="BYTES", help="Device memory to stay within, e.g. 2G.")
    ] = None,
    ray: Annotated[
        str | None,
        _device_option(metavar="ADDRESS", help="Use every GPU: 'local', or a Ray cluster's."),
    ] = None,
    profile: Annotated[bool, _device_option("--profile", help="Print each layer's time.")] = False,
) -> None:
    """Run a model on pictures, videos or arrays."""
    import wgconv
    from wgconv.cli.files import FileSet
    from wgconv.cli.run.arrays import is_array_name
    from wgconv.cli.run.batch import run_batch, run_here
    from wgconv.cli.run.classes import read_labels
    from wgconv.cli.run.preprocessing import Preprocessing
    from wgconv.cli.run.runner import Runner
    from wgconv.cli.run.tasks import plan_tasks
    from wgconv.runtime import choose_adapter

    preprocessing = Preprocessing(parse_numbers(mean, "--mean"), parse_scale(scale, std), bgr)
    picture_size, budget = parse_size(size), parse_budget(memory_budget)
    if output == "":
        raise typer.BadParameter("it must not be empty", param_hint="-o")
    if white is not None and not 0 < white < float("inf"):
        raise typer.BadParameter("it must be a positive number", param_hint="--white")
    if not ray:
        choose_adapter(device)  # The lack of one is not the fault of each file in turn.
    network = wgconv.load(model, precision, None if ray else device, memory_budget=budget)
    if lists := [port.name for port in network.inputs + network.outputs if port.sequence]:
        raise wgconv.ModelError(f"{model}: {lists[0]!r} is a sequence, which only Python can pass")
    tasks = plan_tasks(network.inputs, inputs, output, recursive=recursive)

    target = tasks[0].target
    if target is None and mask:
        raise typer.BadParameter("a mask needs a picture or a folder to go to", param_hint="-o")
    if target is None or (labels and not tasks[0].open_suffix and is_array_name(target)):
        top = top or _USUAL_TOP
    options = RunOptions(
        preprocessing,
        size=picture_size,
        crop=top is not None if crop is None else crop,
        white=white,
        top=top,
        labels=read_labels(labels) if labels else None,
        mask=mask,
        codec=codec,
        quality=quality,
        profile=profile,
    )
    sources = [source for task in tasks for source in task.sources]
    protected = FileSet([model, *sources, *([labels] if labels else [])])
    table = Path(output) if output and target is None else None
    if table and table in protected:
        raise typer.BadParameter("it would overwrite an input", param_hint="-o")
    run_tasks = partial(run_here, Runner(network, options, protected))
    if ray:
        extras.require("ray")
        from wgconv.cli.cluster.driver import run_on_ray
        from wgconv.cli.cluster.worker import WorkerSetup

        setup = WorkerSetup(network, device, options)
        run_tasks = partial(run_on_ray, ray, setup, protected)
    if not run_batch(tasks, run_tasks, protected, table=table, skip_existing=skip_existing):
        raise typer.Exit(1)
