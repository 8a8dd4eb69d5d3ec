"""WGSL has no atomic functions on textures, so a shader with them gets its image as a buffer."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wgconv.rounding import round_up
from wgconv.runtime.images import Image
from wgconv.runtime.tensors import Tensor, zeros

_HEADER_WORDS = 4
_ROW_WORDS = 64
"""Copies want rows in multiples of 256 bytes."""


def buffer_for(image: Image) -> Tensor:
    """Room for an image of one word to a texel, after the header that tells its size."""
    _, height, depth = image._extent
    buffer = zeros(_HEADER_WORDS + _row_length(image) * height * depth, "uint32", image.device)
    buffer.view(_HEADER_WORDS).write(np.array([*image._extent, _row_length(image)], np.uint32))
    return buffer


def _row_length(image: Image) -> int:
    return round_up(image._extent[0], _ROW_WORDS)


@dataclass(frozen=True)
class TexelCopy:
    """Copies between an image and its buffer, in the manner of a target's `write`."""

    image: Image
    buffer: Tensor

    def write(self, source: Image | Tensor) -> None:
        """Make the other one hold what `source` does."""
        image = self.image
        rows = {"bytes_per_row": 4 * _row_length(image), "rows_per_image": image._extent[1]}
        offset = self.buffer.offset + 4 * _HEADER_WORDS
        buffer = {"buffer": self.buffer.wgpu, "offset": offset, **rows}  # This flushes.
        texture = {"texture": image._texture}
        with image.device._gpu.attempt("copy the image") as gpu:
            encoder = gpu.create_command_encoder()
            if source is image:
                encoder.copy_texture_to_buffer(texture, buffer, image._extent)
            else:
                encoder.copy_buffer_to_texture(buffer, texture, image._extent)
            gpu.queue.submit([encoder.finish()])
