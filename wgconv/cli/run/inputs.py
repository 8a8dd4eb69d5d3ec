"""Opens the files of a task as calls of the model: one call, or one for each frame."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

from wgconv import extras
from wgconv.cli.pictures.frames import Frame, Picture
from wgconv.cli.run.arrays import is_array_name, read_array
from wgconv.execution.network import Port
from wgconv.ir import Array

Arguments = tuple[Array | Frame, ...]
"""What one call gives to each of the model's inputs."""


@dataclass(frozen=True)
class Calls:
    first: Arguments
    rest: Iterator[Arguments]
    count: int
    plays: int

    def __iter__(self) -> Iterator[Arguments]:
        yield self.first
        yield from self.rest


@contextmanager
def open_calls(
    paths: Sequence[Path], ports: Sequence[Port], white: float | None
) -> Iterator[Calls]:
    """Open one file for each input, or one .npz for all. A still goes with every frame."""
    by_name = len(paths) < len(ports)
    with ExitStack() as stack:
        columns: list[Iterator[Array | Frame]] = []
        animations: list[Picture] = []
        for path, port in zip([*paths] * len(ports) if by_name else paths, ports, strict=True):
            if is_array_name(path):
                columns.append(repeat(read_array(path, port, by_name=by_name)))
                continue
            extras.require("pictures")
            from wgconv.cli.pictures.read import open_picture

            picture = stack.enter_context(open_picture(path, white))
            columns.append(picture.frames if picture.count > 1 else repeat(next(picture.frames)))
            if picture.count > 1:
                animations.append(picture)
        counts = {picture.count for picture in animations}
        if len(counts) > 1:
            raise ValueError(f"the pictures differ in their numbers of frames: {sorted(counts)}")
        count, plays = (animations[0].count, animations[0].plays) if animations else (1, 1)
        calls = (tuple(next(column) for column in columns) for _ in range(count))
        yield Calls(next(calls), calls, count, plays)
