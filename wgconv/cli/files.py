"""Output files that are either whole or untouched."""

import io
import os
import secrets
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


class _CheckedFile(io.BufferedRandom):
    """A file that hides its descriptor, so that every write goes through Python's checks.

    Given the descriptor, some encoders write to it and take a short write for success.
    """

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")


@contextmanager
def replacing(target: Path) -> Iterator[BinaryIO]:
    """Give a file that takes the target's place, mode and owner only once it is complete."""
    if target.exists() and not target.is_file():  # such as /dev/stdout, which must stay what it is
        buffer = io.BytesIO()
        yield buffer
        target.write_bytes(buffer.getbuffer())
        return
    final = Path(os.path.realpath(target))
    partial = final.with_name(f".wgconv-{secrets.token_hex(8)}.partial")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        with _CheckedFile(io.FileIO(partial, "x+")) as file:
            _copy_permissions(final, partial)
            yield file
            file.flush()
            os.fsync(file.raw.fileno())  # Network file systems report a full disk only here.
        partial.replace(final)
    except OSError as error:
        if error.errno is None or error.filename not in (None, partial, str(partial)):
            raise
        raise OSError(error.errno, error.strerror, str(target)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Write files that belong together: none is replaced until all are on the disk."""
    with ExitStack() as stack:
        for target, data in contents.items():
            file = stack.enter_context(replacing(target))
            file.write(data)
            file.flush()


def _copy_permissions(old: Path, new: Path) -> None:
    if not old.exists():
        return
    status = old.stat()
    if hasattr(os, "chown"):
        for owner in (-1, status.st_uid):  # Anyone may keep the group; only root the owner.
            with suppress(OSError):
                os.chown(new, owner, status.st_gid)
    with suppress(PermissionError):  # FAT and some network file systems have no modes.
        new.chmod(stat.S_IMODE(status.st_mode))


class FileSet:
    """Existing files, recognised through links and however their names are spelled."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self._identities = {_identity(path) for path in paths} - {None}

    def __contains__(self, path: Path) -> bool:
        return _identity(path) in self._identities

    def check_spared(self, target: Path) -> None:
        """Refuse to write over one of these files, which are inputs."""
        if target in self:
            raise ValueError(f"the result would overwrite the input {target}")


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def visible_files(folder: Path, *, recursive: bool, without: Path | None = None) -> Iterator[Path]:
    """A folder's files in order, but for hidden ones and those in the subfolder `without`."""
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    yield from (path for path in entries if not path.is_dir())
    for path in entries if recursive else ():
        is_left_out = without is not None and os.path.realpath(path) == os.path.realpath(without)
        if path.is_dir() and not path.is_symlink() and not is_left_out:
            yield from visible_files(path, recursive=True, without=without)


def distinct_names(names: Iterable[Path]) -> Iterator[Path]:
    """The names, numbered where one would repeat on a file system that ignores case."""
    taken: set[str] = set()
    for name in names:
        candidate, copies = name, 1
        while str(candidate).casefold() in taken:
            copies += 1
            candidate = name.with_name(f"{name.name}-{copies}")
        taken.add(str(candidate).casefold())
        yield candidate
