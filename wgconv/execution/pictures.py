"""Which shapes are those of pictures, for the command line and for exports."""

from __future__ import annotations

from wgconv.execution.ports import Dims

PICTURE_CHANNELS = (1, 3, 4)


def channel_axis(shape: Dims, last: bool | None = None) -> int | None:
    """That of a picture or a batch of them, if the shape is such.

    `last` is whether the channels come last, where that is known. Else they are sought first.
    """
    if len(shape) not in (3, 4):
        return None
    if not last and shape[-3] in PICTURE_CHANNELS:
        return len(shape) - 3
    return len(shape) - 1 if last is not False and shape[-1] in PICTURE_CHANNELS else None
