"""WGSL has no atomic functions on textures, so a shader with them gets its image as a buffer."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wgconv.rounding import round_up
from wgconv.runtime.engines.commands import CopyTexels, TexelRows
from wgconv.runtime.resources.images import ROW_ALIGNMENT, Image
from wgconv.runtime.resources.tensors import Tensor, zeros

_HEADER_WORDS = 4


def buffer_for(image: Image) -> Tensor:
    """A tensor for an image of one word to a texel, after the header that tells its size."""
    _, height, depth = image._extent
    buffer = zeros(_HEADER_WORDS + _row_length(image) * height * depth, "uint32", image.device)
    buffer.view(_HEADER_WORDS).write(np.array([*image._extent, _row_length(image)], np.uint32))
    return buffer


def _row_length(image: Image) -> int:
    return round_up(image._extent[0], ROW_ALIGNMENT // 4)


@dataclass(frozen=True)
class TexelCopy:
    """Copies between an image and its buffer, in the manner of a target's `write`."""

    image: Image
    buffer: Tensor

    def write(self, source: Image | Tensor) -> None:
        """Make the other one hold what `source` does."""
        image, offset = self.image, self.buffer.offset + 4 * _HEADER_WORDS
        handle = self.buffer._buffer.handle
        rows = TexelRows(handle, offset, 4 * _row_length(image), image._extent[1])
        if source is image:
            copy = CopyTexels(image._origin(), rows, image._extent)
        else:
            copy = CopyTexels(rows, image._origin(), image._extent)
        image._queue_copies([copy], image._shared)
