"""Opening the files of a model, and saying what is there instead when they are not right."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO, NamedTuple

from wgconv.errors import ModelError
from wgconv.text import printable

_STAND_INS = {
    b"version https://git-lfs": "is a Git LFS pointer, not the data itself: run `git lfs pull`",
    b"<!doctype html": "is a web page, not a model: download the raw file",
    b"<html": "is a web page, not a model: download the raw file",
}

_WAYS_OUT = (
    "Ways out: load(outputs=[...]) stops at inner values before these, and "
    "load(operators={...}) runs a kernel of your own in an operator's place."
)

_KEPT_BYTES = 16 << 20
"""A larger model is read again when it is pickled, so as not to lie in memory twice."""


class Problem(NamedTuple):
    """Why one node or layer cannot be run."""

    operator: str
    label: str
    reason: str


class ModelFiles:
    """The files that a model was read from. The first is the one that was named."""

    def __init__(self) -> None:
        self._stamps: dict[Path, tuple[int, int] | None] = {}
        self._kept: dict[str, bytes] | None = None

    @staticmethod
    @contextmanager
    def recording() -> Iterator[ModelFiles]:
        """Note each file that a reader opens."""
        files = ModelFiles()
        token = _recording.set(files)
        try:
            yield files
        finally:
            _recording.reset(token)
        if 0 < sum(stamp[0] for stamp in files._stamps.values() if stamp) <= _KEPT_BYTES:
            files.keep()

    def add(self, path: Path) -> None:
        self._stamps.setdefault(path.absolute(), _stamp(path))

    def keep(self) -> None:
        """Hold the contents in memory, so that the files may go."""
        self._kept = self.contents()

    def contents(self) -> dict[str, bytes]:
        """By their paths from the first one's folder."""
        if self._kept is not None:
            return self._kept
        for path, stamp in self._stamps.items():
            if _stamp(path) != stamp:
                raise ModelError(f"{path} has changed or gone since the model was loaded from it")
        folder = next(iter(self._stamps)).parent
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in self._stamps}


_recording: ContextVar[ModelFiles | None] = ContextVar("recording", default=None)


@contextmanager
def open_model_file(path: Path) -> Iterator[BinaryIO]:
    """Open a graph or a file of weights, having checked that it is not a stand-in for one."""
    try:
        if path.exists() and not path.is_file():
            raise ModelError(f"{path} is not a file")
        with path.open("rb") as file:
            start = file.read(256).lstrip().lower()
            for prefix, complaint in _STAND_INS.items():
                if start.startswith(prefix):
                    raise ModelError(f"{path} {complaint}")
            file.seek(0)
            if (files := _recording.get()) is not None:
                files.add(path)
            yield file
    except FileNotFoundError:
        raise ModelError(f"{path} is missing: there is no such file") from None
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror}") from None


def refuse(path: Path, problems: Sequence[str | Problem]) -> None:
    """Raise one error that lists all the problems of a model, if it has any."""
    if not problems:
        return
    lines = describe(problems)
    if any(isinstance(problem, Problem) for problem in problems):
        lines.append(_WAYS_OUT)
    raise ModelError(f"{path} cannot be run:" + "".join(f"\n  {line}" for line in lines))


def describe(problems: Sequence[str | Problem]) -> list[str]:
    """A line for each problem of the file, and one for an operator's nodes that fail alike."""
    lines = [problem for problem in dict.fromkeys(problems) if isinstance(problem, str)]
    reasons: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for problem in dict.fromkeys(problems):
        if isinstance(problem, Problem):
            reasons[problem.operator, problem.label].append(problem.reason)
    groups: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for (operator, label), of_node in reasons.items():
        groups[operator]["; ".join(of_node)].append(label)
    for by_reason in groups.values():
        for reason, labels in by_reason.items():
            count = f" (the first of {len(labels)})" if len(labels) > 1 else ""
            lines.append(f"{labels[0]}{count}: {reason}")
    return list(map(printable, lines))


def _stamp(path: Path) -> tuple[int, int] | None:
    """What changes when a file is written."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
