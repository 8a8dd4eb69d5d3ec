"""Which files `wgconv run` reads for each call of the model, and where the result goes."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import typer

from wgconv import extras
from wgconv.cli.files import FileSet, distinct_names, visible_files
from wgconv.cli.run.arrays import is_archive_name, is_array_name
from wgconv.cli.run.tables import is_table_name
from wgconv.cli.terminal import note
from wgconv.cli.video.containers import container_for, is_video_name, result_suffix
from wgconv.execution.network import Port

_Call = tuple[Path, ...]


@dataclass(frozen=True)
class FileTask:
    """The files for one run of the model, and the file for its result."""

    sources: _Call
    """One file for each input of the model, or one .npz file for all."""

    target: Path | None
    """None where only the top classes are wanted."""

    open_suffix: bool = False
    """Whether the target still lacks its suffix, which then depends on the result."""

    @property
    def name(self) -> str:
        return ", ".join(map(str, self.sources))

    @property
    def is_video(self) -> bool:
        """Whether a video is read or written. An animation may become one."""
        names = [*self.sources, *([self.target] if self.target and not self.open_suffix else [])]
        return any(map(is_video_name, names))

    def target_with(self, suffix: str) -> Path:
        """The target, with this suffix if it lacks one."""
        assert self.target is not None
        return self.target.with_name(self.target.name + suffix) if self.open_suffix else self.target

    def is_done(self, inputs: FileSet) -> bool:
        """Whether a result exists. It is whole then, as none appears before it is."""
        usual = (".png", ".tif", ".npy", ".npz")
        targets = map(
            self.target_with, [result_suffix(self.sources[0])] if self.is_video else usual
        )
        return any(target.is_file() and target not in inputs for target in targets)


def plan_tasks(
    ports: Sequence[Port], inputs: Sequence[Path], output: str | None, *, recursive: bool
) -> list[FileTask]:
    target = None if output is None else Path(output)
    calls = _calls(ports, inputs, recursive, target)
    if output is None or target is None:
        return [FileTask(call, None) for call in calls]
    if blocker := next((p for p in target.parents if p.exists() and not p.is_dir()), None):
        raise typer.BadParameter(f"{str(blocker)!r} is not a folder", param_hint="-o")
    if target.is_dir() or output.endswith(("/", os.sep)) or not target.suffix:
        return _into_folder(calls, target)
    if is_table_name(target):
        return [FileTask(call, None) for call in calls]
    if not _is_writable_name(target):
        if len(calls) > 1 or any(path.is_dir() for path in inputs):
            return _into_folder(calls, target)
        message = f"{target.suffix} is no kind of array, picture, video or table that is written"
        raise typer.BadParameter(message, param_hint="-o")
    if len(calls) > 1:
        message = f"{len(calls)} inputs need a folder, and {output!r} names one file"
        raise typer.BadParameter(message, param_hint="-o")
    return [FileTask(call, target) for call in calls]


def _calls(
    ports: Sequence[Port], inputs: Sequence[Path], recursive: bool, output: Path | None
) -> dict[_Call, Path]:
    """The files of each call, and the name of the first within the folder that it was found in."""
    if len(ports) > 1 and not all(path.is_dir() or is_archive_name(path) for path in inputs):
        if len(inputs) == len(ports):
            return {tuple(inputs): Path(inputs[0].name)}
        names = ", ".join(repr(port.name) for port in ports)
        message = f"the model needs a file for each of {names}, or one .npz file with them all"
        raise typer.BadParameter(message, param_hint="INPUT")
    calls: dict[_Call, Path] = {}
    for path in inputs:
        if not path.is_dir():
            calls.setdefault((path,), Path(path.name))
            continue
        visible = list(visible_files(path, recursive=recursive, without=output))
        videos = output is not None and not is_table_name(output) and extras.is_installed("video")
        is_input = partial(_is_readable_name, videos=videos) if len(ports) == 1 else is_archive_name
        files = [file for file in visible if is_input(file)]
        if others := Counter(file.suffix or file.name for file in set(visible) - set(files)):
            kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(others.items()))
            note(f"{path}: passed over files of kinds that cannot be read: {kinds}")
        if not files:
            hint = "" if recursive else "; --recursive looks in its subfolders"
            raise ValueError(f"{path} holds no files that the model can take{hint}")
        calls |= {(file,): file.relative_to(path) for file in files}
    return calls


def _is_readable_name(path: Path, videos: bool) -> bool:
    if is_video_name(path):
        return videos
    if is_array_name(path):
        return True
    extras.require("pictures")
    from wgconv.cli.pictures.formats import is_picture_name

    return is_picture_name(path)


def _is_writable_name(path: Path) -> bool:
    if is_array_name(path) or container_for(path):
        return True
    extras.require("pictures")
    from wgconv.cli.pictures.formats import format_for

    return format_for(path) is not None


def _into_folder(calls: dict[_Call, Path], folder: Path) -> list[FileTask]:
    """Results take their sources' names; a.jpg and a.png keep their suffixes to stay apart."""
    if folder.exists() and not folder.is_dir():
        raise typer.BadParameter(f"{str(folder)!r} is not a folder", param_hint="-o")
    stems = [name.with_suffix("") for name in calls.values()]
    uses = Counter(str(stem).casefold() for stem in stems)
    names = distinct_names(
        stem if uses[str(stem).casefold()] == 1 else name
        for stem, name in zip(stems, calls.values(), strict=True)
    )
    pairs = zip(calls, names, strict=True)
    return [FileTask(call, folder / name, open_suffix=True) for call, name in pairs]
