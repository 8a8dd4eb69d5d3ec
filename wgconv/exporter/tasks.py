"""What the page shows of a model's outputs: the Task of static/wgconv.d.ts."""

from __future__ import annotations

from collections.abc import Sequence

from wgconv.exporter.pictures import Json
from wgconv.ir import Shape
from wgconv.rounding import ceil_div

_MOST_MASK_CLASSES = 256
_LEAST_CANDIDATES = 50
# YOLO's grids, each of whose cells gives one candidate or three.
_GRID_STRIDES = ((8, 16, 32), (8, 16, 32, 64))


def task(
    inputs: Sequence[Json], outputs: Sequence[Json], labels: Sequence[str] | None
) -> Json | None:
    """For a model of one picture: boxes, else a picture, else a mask, else classes."""
    if isinstance(labels, str):
        raise TypeError(f"expected a list of names for labels, got {labels!r}")
    if len(inputs) != 1 or not inputs[0]["picture"]:
        return None
    rows, columns, channels = inputs[0]["picture"]["axes"]
    shape = inputs[0]["shapes"][0]
    if boxes := _boxes(outputs, (shape[rows], shape[columns]), len(labels or ())):
        return {"kind": "boxes", **boxes}
    kinds = [_kind(port, channels > rows, len(shape), labels) for port in outputs]
    for kind in ("picture", "mask", "classes"):
        for index, (found, classes) in enumerate(kinds):
            if found == kind:
                if labels is not None and classes > 1 and classes != len(labels):
                    raise ValueError(f"the model has {classes} classes, and {len(labels)} labels")
                return {"kind": kind, "output": index}
    return None


def _kind(port: Json, last: bool, rank: int, labels: Sequence[str] | None) -> tuple[str, int]:
    """What an output is, and how many classes it scores."""
    shape, is_float = port["shapes"][0], port["dtype"] == "float32"
    sizes = [size for size in shape if size != 1]
    if len(sizes) <= 1:
        return "classes" if is_float or port["dtype"] == "uint8" else "", max(sizes, default=1)
    if port["picture"] and len(shape) == rank and labels is None:
        return "picture", 0
    if len(sizes) == 2 and (len(shape) == rank or not is_float):
        return "mask", 1  # The class of each pixel, or the score of one class.
    classes = sizes[-1 if last else 0]
    is_mask = len(sizes) == 3 and len(shape) == rank and classes <= _MOST_MASK_CLASSES
    return "mask" if is_mask else "", classes


def _boxes(outputs: Sequence[Json], sides: Shape, label_count: int) -> Json | None:
    """Where a detector's candidates and their scores are. Outputs of (1, n, m) may hold them."""
    tables = {
        index: shape
        for index, port in enumerate(outputs)
        if port["dtype"] == "float32" and len(shape := port["shapes"][0]) == 3 and shape[0] == 1
    }
    # Only their names tell boxes from the scores of four classes.
    for index in sorted(tables, key=lambda index: "box" not in outputs[index]["name"].lower()):
        shape = tables[index]
        axis = 1 if shape[1] > shape[2] else 2
        count, numbers = shape[axis], shape[3 - axis]
        if count < _LEAST_CANDIDATES or numbers < 4:
            continue
        found = {"output": index, "axis": axis}
        if numbers == 4:
            for other, scores in tables.items():
                if other != index and count in scores[1:]:
                    return {**found, "scores": other, "classes": 0}
        elif beside := _scores_beside(count, numbers, sides, label_count):
            return {**found, **beside}
    return None


def _scores_beside(count: int, numbers: int, sides: Shape, label_count: int) -> Json | None:
    """What follows each box in its row. Without a sign of that, the rows may be any features."""
    cells = [
        sum(ceil_div(sides[0], stride) * ceil_div(sides[1], stride) for stride in strides)
        for strides in _GRID_STRIDES
    ]
    on_grid, on_anchors = count in cells, count / 3 in cells
    if numbers == 6 and not (on_grid or on_anchors):
        return {"scores": "best", "classes": 0}
    # Numbers past those of the labels are coefficients of masks, or key points.
    if numbers > 5 and (on_anchors or (label_count and numbers == 5 + label_count)):
        return {"scores": "objectness", "classes": label_count or numbers - 5}
    if on_grid or numbers == 4 + label_count:
        return {"scores": "classes", "classes": label_count or numbers - 4}
    return None
