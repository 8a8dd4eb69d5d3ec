"""Output files that are either whole or untouched."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(target: Path) -> Iterator[BinaryIO]:
    """Give a file that takes the target's place only once it is complete."""
    if target.exists() and not target.is_file():  # such as /dev/stdout, which must stay what it is
        with target.open("wb") as file:
            yield file
        return
    final = Path(os.path.realpath(target))
    partial = final.with_name(f".wgconv-{os.getpid()}.partial")
    try:
        with partial.open("w+b") as file:
            yield file
        partial.replace(final)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(target)) from None
    finally:
        partial.unlink(missing_ok=True)
