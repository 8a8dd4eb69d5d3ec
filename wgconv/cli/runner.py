"""Carries out the jobs of `wgconv run`: read, compute, write."""

from __future__ import annotations

import os
import sys
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from wgconv.cli.coding import Coding, Slot
from wgconv.cli.files import replacing
from wgconv.cli.jobs import ARRAY_SUFFIXES, Job, is_array_name, pictures
from wgconv.cli.terminal import note, printable, report
from wgconv.errors import Error
from wgconv.execution.network import LayerTime, Network, Port
from wgconv.ir.constants import Array, Shape

if TYPE_CHECKING:
    from wgconv.cli.pictures import Picture


def run_jobs(network: Network, jobs: Sequence[Job], coding: Coding, *, profile: bool) -> bool:
    """Run all jobs, reporting those that fail. Returns whether none did."""
    sources = {os.path.realpath(source) for job in jobs for source in job.sources}
    failures = 0
    console = Console(stderr=True)
    # While the bar is live rich takes over both streams, which is right only on one terminal.
    with Progress(
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        overall = bar.add_task("files", total=len(jobs), visible=len(jobs) > 1)
        for job in jobs:
            names = ", ".join(map(str, job.sources))
            try:
                _run_job(network, job, coding, sources, bar, profile)
            except (Error, OSError, ValueError, TypeError, MemoryError) as error:
                failures += 1
                names_a_file = isinstance(error, OSError) and error.filename
                report(error if names_a_file else f"{names}: {str(error) or 'out of memory'}")
            bar.advance(overall)
    if len(jobs) > 1:
        print(f"{len(jobs) - failures} done, {failures} failed", file=sys.stderr)
    return not failures


def _run_job(
    network: Network, job: Job, coding: Coding, sources: set[str], bar: Progress, profile: bool
) -> None:
    arrays: list[Array] = []
    original: Picture | None = None
    slot = Slot()
    for path, port in zip(job.sources, network.inputs, strict=True):
        if is_array_name(path):
            arrays.append(_read_array(path, port))
        else:
            slot = Slot.of(port)
            original = _read_picture(path, slot, coding)
            arrays.append(coding.encode(original.planes, slot))

    def target_for(shapes: Mapping[str, Shape]) -> Path:
        target = _target(job, shapes, slot, from_picture=original is not None)
        if os.path.realpath(target) in sources:
            raise ValueError(f"the result would overwrite the input {target}")
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    # What can be known to fail should do so before minutes of work.
    if not any(port.on_host for port in network.inputs):
        try:
            shapes = network.output_shapes(*(array.shape for array in arrays))
        except ValueError as error:
            raise ValueError(f"{error}; try another --size" if original else error) from None
        target_for(shapes)

    task = bar.add_task(escape(printable(job.sources[0].name)), total=None)
    try:
        result = network(*arrays, progress=lambda n, of: bar.update(task, completed=n, total=of))
        results = result if isinstance(result, dict) else {network.outputs[0].name: result}
        target = target_for({name: array.shape for name, array in results.items()})
        summary = _write(target, results, original, slot, coding)
    finally:
        bar.remove_task(task)
    print(printable(f"{', '.join(map(str, job.sources))} -> {target} ({summary})"))
    if profile:
        del result, results
        _print_profile(network.profile(*arrays))


def _read_array(path: Path, port: Port) -> Array:
    try:
        # Mapping compares the declared size with the file's before any memory is taken.
        array: Array = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise ValueError(f"it is not a whole .npy file of numbers ({error})") from None
    lacks_batch = port.shape is not None and len(port.shape) == 4 and array.ndim == 3
    return array[None] if lacks_batch else array


def _read_picture(path: Path, slot: Slot, coding: Coding) -> Picture:
    picture = pictures().read_picture(path, slot.channels)
    _, height, width = picture.planes.shape
    size = coding.size or (slot.size[0] or width, slot.size[1] or height)
    if size != (width, height) and coding.size is None:
        note(f"{path}: resized to {size[0]}x{size[1]}, which the model asks for")
    resized: Picture = picture.resized(size)
    return resized


def _target(job: Job, shapes: Mapping[str, Shape], slot: Slot, *, from_picture: bool) -> Path:
    has_picture = [slot.holds_picture(shape) for shape in shapes.values()]
    if job.open_suffix:
        several = len(shapes) > 1
        suffix = ".npz" if several else ".png" if from_picture and has_picture[0] else ".npy"
        return job.target.with_name(job.target.name + suffix)
    suffix = job.target.suffix.lower()
    if suffix == ".npy" and len(shapes) > 1:
        raise ValueError(f"the model gives {_describe(shapes)}: write them to a .npz file")
    if suffix not in ARRAY_SUFFIXES and not any(has_picture):
        raise ValueError(f"the model gives {_describe(shapes)} and no picture: use .npy or .npz")
    return job.target


def _write(
    target: Path, results: Mapping[str, Array], original: Picture | None, slot: Slot, coding: Coding
) -> str:
    """Write the results as the target's suffix says, and describe what was written."""
    with replacing(target) as file:
        match target.suffix.lower():
            case ".npy":
                [array] = results.values()
                np.save(file, array)
            case ".npz":
                # np.savez takes names as keywords, and would choke on an output called "file".
                with zipfile.ZipFile(file, "w") as archive:
                    for name, array in results.items():
                        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                            np.save(member, array)
            case _:
                tensor = next(a for a in results.values() if slot.holds_picture(a.shape))
                planes = coding.decode(tensor, slot)
                picture = original.with_planes(planes) if original else pictures().Picture(planes)
                pictures().write_picture(picture, file, target)
                return f"{planes.shape[2]}x{planes.shape[1]}"
    return _describe({name: array.shape for name, array in results.items()})


def _print_profile(rows: Sequence[LayerTime]) -> None:
    total = sum(row.milliseconds for row in rows)
    print(f"{'ms':>10} {'share':>6}  {'operator':<16} {'output':<20} layer")
    for row in rows:
        share = row.milliseconds / total if total else 0
        cells = f"{row.operator:<16} {_sizes(row.shape):<20} {printable(row.name)}"
        print(f"{row.milliseconds:10.3f} {share:6.1%}  {cells}")
    print(f"{total:10.3f} total")


def _describe(shapes: Mapping[str, Shape]) -> str:
    return ", ".join(f"{name} {_sizes(shape)}" for name, shape in shapes.items())


def _sizes(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "scalar"
