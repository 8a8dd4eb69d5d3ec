"""The file NAME.mnn.weight, in which the converter puts large arrays when it is asked to."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from wgconv.frontends.files import open_model_file
from wgconv.frontends.mnn.fields import DamagedFileError, Fields
from wgconv.ir import Array


class ExternalWeights:
    """The file is opened when an operator first refers to it."""

    def __init__(self, model: Path) -> None:
        self._path = model.with_name(f"{model.name}.weight")

    @cached_property
    def _data(self) -> bytes:
        with open_model_file(self._path) as file:
            return file.read()

    def arrays(
        self, places: Sequence[int], fields: Sequence[tuple[Fields, int, str]]
    ) -> list[Array]:
        """Each (table, field, dtype), from here as far as `places` go and else from the model.

        `places` are an offset and then the sizes in bytes of arrays that follow each other.
        """
        arrays = [table.array(field, dtype) for table, field, dtype in fields]
        offset, *sizes = places or [0]
        for index, (size, (*_, dtype)) in enumerate(zip(sizes, fields, strict=False)):
            count, rest = divmod(size, np.dtype(dtype).itemsize)
            if min(offset, size) < 0 or rest:
                raise DamagedFileError(f"it has an array of {size} bytes at byte {offset}")
            if offset + size > len(self._data):
                raise ValueError(
                    f"{self._path} is truncated, or belongs to another model: it has "
                    f"{len(self._data):,} bytes"
                )
            if size:
                arrays[index] = np.frombuffer(self._data, f"<{dtype}", count, offset)
            offset += size
        return arrays
