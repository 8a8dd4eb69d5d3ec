"""NumPy's files: .npy for one array, and .npz for several by name."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from wgconv.cli.files import replacing
from wgconv.cli.shapes import describe_shapes
from wgconv.execution.network import Port
from wgconv.ir import Array

ARRAY_SUFFIXES = (".npy", ".npz")


def is_array_name(path: Path) -> bool:
    return path.suffix.lower() in ARRAY_SUFFIXES


def is_archive_name(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def read_array(path: Path, port: Port, *, by_name: bool) -> Array:
    """The array for an input. Unless `by_name`, an archive's only array may have any name."""
    if is_archive_name(path):
        array = _read_member(path, port.name, by_name)
    else:
        with _parsing(".npy"):
            # Mapping compares the declared size with the file's before any memory is taken.
            array = np.asarray(np.lib.format.open_memmap(path, "r"))
    lacks_batch = port.shape is not None and len(port.shape) == 4 and array.ndim == 3
    return array[None] if lacks_batch else array


def _read_member(path: Path, name: str, by_name: bool) -> Array:
    with _parsing(".npz"), zipfile.ZipFile(path) as archive:
        members = {member.removesuffix(".npy"): member for member in archive.namelist()}
        if len(members) == 1 and not by_name:
            [name] = members
        if name in members:
            with archive.open(members[name]) as file:
                array: Array = np.lib.format.read_array(file)
                return array
    raise ValueError(f"it has no array named {name!r}, only {', '.join(members) or 'none'}")


@contextmanager
def _parsing(suffix: str) -> Iterator[None]:
    """The header is a Python literal, and a damaged one makes NumPy raise errors of every kind."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise
        raise ValueError(f"it is not a whole {suffix} file of numbers ({error})") from None


def write_arrays(target: Path, arrays: Mapping[str, Array]) -> str:
    """Write as the target's suffix says, and describe what was written."""
    with replacing(target) as file:
        if is_archive_name(target):
            # np.savez takes names as keywords, and would choke on an output called "file".
            with zipfile.ZipFile(file, "w") as archive:
                for name, array in arrays.items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.save(member, array)
        else:
            [array] = arrays.values()
            np.save(file, array)
    return describe_shapes({name: array.shape for name, array in arrays.items()})
