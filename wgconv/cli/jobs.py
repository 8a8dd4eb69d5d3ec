"""Which files `wgconv run` reads for each call of the model, and where the result goes."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import typer

from wgconv.cli.terminal import note
from wgconv.errors import Error
from wgconv.execution.network import Network

ARRAY_SUFFIXES = (".npy", ".npz")


@dataclass(frozen=True)
class Job:
    sources: tuple[Path, ...]
    """One file for each input of the model."""

    target: Path
    open_suffix: bool = False
    """Whether the target still lacks its suffix, which then depends on the result."""


def is_array_name(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def plan_jobs(network: Network, inputs: Sequence[Path], output: str) -> list[Job]:
    target = Path(output)
    calls: list[tuple[Path, ...]]
    if len(network.inputs) == 1:
        calls = [(file,) for file in dict.fromkeys(f for path in inputs for f in _files(path))]
    elif len(inputs) == len(network.inputs):
        calls = [tuple(inputs)]
    else:
        names = ", ".join(repr(port.name) for port in network.inputs)
        message = f"the model needs a file for each of {names}, and {len(inputs)} were given"
        raise typer.BadParameter(message, param_hint="INPUT")

    one_call = len(calls) == 1 and not any(path.is_dir() for path in inputs)
    if blocker := next((p for p in target.parents if p.exists() and not p.is_dir()), None):
        raise typer.BadParameter(f"{str(blocker)!r} is not a folder", param_hint="-o")
    if target.is_dir() or output.endswith(("/", os.sep)) or not target.suffix:
        return _into_folder(calls, target)
    if not _is_writable_name(target):
        if not one_call:
            return _into_folder(calls, target)
        message = f"{target.suffix} is not .npy, .npz or a kind of picture that can be written"
        raise typer.BadParameter(message, param_hint="-o")
    if len(calls) > 1:
        message = f"{len(calls)} inputs need a folder, and {output!r} names one file"
        raise typer.BadParameter(message, param_hint="-o")
    return [Job(calls[0], target)]


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    visible = [f for f in sorted(path.iterdir()) if not (f.is_dir() or f.name.startswith("."))]
    files = [file for file in visible if is_array_name(file) or pictures().is_picture_name(file)]
    if others := Counter(file.suffix or file.name for file in set(visible) - set(files)):
        kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(others.items()))
        note(f"{path}: passed over files of kinds that cannot be read: {kinds}")
    if not files:
        raise ValueError(f"{path} holds no pictures and no .npy files")
    return files


def _is_writable_name(path: Path) -> bool:
    return path.suffix.lower() in ARRAY_SUFFIXES or pictures().picture_format(path) is not None


def _into_folder(calls: Sequence[tuple[Path, ...]], folder: Path) -> list[Job]:
    """Results take their sources' names; a.jpg and a.png keep their suffixes to stay apart."""
    if folder.exists() and not folder.is_dir():
        raise typer.BadParameter(f"{str(folder)!r} is not a folder", param_hint="-o")
    stems = Counter(call[0].stem.casefold() for call in calls)
    jobs: dict[str, Job] = {}
    for call in calls:
        base = name = call[0].stem if stems[call[0].stem.casefold()] == 1 else call[0].name
        copies = 1
        while name.casefold() in jobs:
            copies += 1
            name = f"{base}-{copies}"
        jobs[name.casefold()] = Job(call, folder / name, open_suffix=True)
    return list(jobs.values())


def pictures() -> ModuleType:
    """The module for pictures, which arrays must work without."""
    try:
        from wgconv.cli import pictures
    except ModuleNotFoundError:
        raise Error("pictures need Pillow: pip install 'wgconv[pictures]'") from None
    return pictures
