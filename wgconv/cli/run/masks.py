"""A segmenter's result as a mask, whose palette index is the class."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PIL import Image

from wgconv.cli.pictures.frames import Frame, Size, strips
from wgconv.cli.pictures.geometry import resized_nearest, resized_plane
from wgconv.ir import Array

MOST_CLASSES = 256


def _colour(index: int) -> list[int]:
    """Pascal VOC's: the index's bits are dealt out to red, green and blue, from the top down."""
    return [
        sum((index >> (3 * turn + channel) & 1) << (7 - turn) for turn in range(3))
        for channel in range(3)
    ]


PALETTE = bytes(level for index in range(MOST_CLASSES) for level in _colour(index))


def mask_frame(values: Array, size: Size) -> Frame:
    """A mask from (height, width, channels): a score for each class, or the class itself."""
    if values.shape[2] > 1:
        classes = _best_classes(values, size)
    elif values.dtype.kind == "f":
        is_probability = values.min() >= 0 and values.max() <= 1
        classes = _resized_scores(values[..., 0], size) > (0.5 if is_probability else 0)
    elif values.min() < 0 or values.max() >= MOST_CLASSES:
        raise ValueError(f"a mask holds the classes 0 to {MOST_CLASSES - 1}: use .npy for these")
    else:
        classes = resized_nearest(values[..., 0], size)
    return Frame(classes.astype(np.uint8)[..., None], palette=PALETTE)


def _best_classes(scores: Array, size: Size) -> Array:
    """Scores are resized before they are compared, which keeps outlines smooth."""
    classes = np.zeros(size[::-1], np.uint8)
    best = _resized_scores(scores[..., 0], size)
    for index in range(1, scores.shape[2]):
        plane = _resized_scores(scores[..., index], size)
        classes[plane > best] = index
        best = np.maximum(best, plane)
    return classes


def _resized_scores(plane: Array, size: Size) -> Array:
    finite = np.nan_to_num(plane.astype(np.float32))  # A log-probability may be minus infinity.
    return resized_plane(finite, size, Image.Resampling.BILINEAR)


def describe_classes(mask: Frame, labels: Sequence[str] | None, most: int = 5) -> str:
    """The classes that cover most of a mask, with their shares."""
    counts = np.zeros(MOST_CLASSES, np.int64)
    for rows in strips(mask.pixels):
        counts += np.bincount(mask.pixels[rows].ravel(), minlength=MOST_CLASSES)
    names = dict(enumerate(labels or ()))
    return ", ".join(
        f"{names.get(index, f'class {index}')} {counts[index] / mask.pixels.size:.0%}"
        for index in np.argsort(-counts, kind="stable")[:most].tolist()
        if counts[index]
    )
