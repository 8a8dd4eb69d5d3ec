"""Opening the files of a model, and saying what is there instead when they are not right."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from wgconv.errors import ModelError
from wgconv.text import printable

_STAND_INS = {
    b"version https://git-lfs": "is a Git LFS pointer, not the data itself: run `git lfs pull`",
    b"<!doctype html": "is a web page, not a model: download the raw file",
    b"<html": "is a web page, not a model: download the raw file",
}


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
            yield file
    except FileNotFoundError:
        raise ModelError(f"{path} is missing: there is no such file") from None
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror}") from None


def refuse(path: Path, problems: Sequence[str]) -> None:
    """Raise one error that lists all the problems of a model, if it has any."""
    if problems:
        lines = "".join(f"\n  {printable(problem)}" for problem in dict.fromkeys(problems))
        raise ModelError(f"{path} cannot be run:{lines}")
