"""The Loop with which torchvision's Mask R-CNN ends, done for all boxes at once.

Each trip resizes a mask to its box, and surrounds it with zeros up to the picture's size. Run as
it is written, that takes five new plans for each box.
"""

from __future__ import annotations

from wgconv.builder import Builder
from wgconv.builder.folding import constant_of
from wgconv.builder.padded import Padded, Sizes
from wgconv.builder.sampling import paste_masks
from wgconv.execution.steps import Step
from wgconv.frontends.loops import Subgraph
from wgconv.frontends.onnx.formulas import (
    CARRIED,
    TRIP,
    Formula,
    body_formulas,
    formula_of,
    match,
    vector,
)
from wgconv.frontends.onnx.nodes import ScopedNode
from wgconv.frontends.onnx.reader import NodeReader
from wgconv.ir import Value

_END = 2**63 - 1
_BILINEAR = (
    "Resize coordinate_transformation_mode=half_pixel cubic_coeff_a=-0.75 mode=linear"
    " nearest_mode=floor"
)


def pasting_step(reader: NodeReader, loop: ScopedNode, body: Subgraph) -> Step | None:
    """One step in place of the loop, if its body is that very one."""
    plain = all(type(step) is Step and not step.problems for step in body.steps)
    if not plain or "Resize" not in (step.type for step in body.steps):
        return None
    if len(loop.inputs) != 3 or not all(loop.inputs) or loop.attributes["body"].g.initializer:
        return None
    trips, condition, earlier = loop.inputs
    found: dict[str, Formula] = {}
    given = "Loop", formula_of(reader, condition), *body_formulas(reader, loop)
    if not match(("Loop", True, ("Identity", True), _one_trip()), given, found):
        return None
    masks, boxes = found["masks"], found["boxes"]
    if not (isinstance(masks, str) and isinstance(boxes, str)):
        return None
    inputs = trips, earlier, masks, boxes
    return loop.step(
        inputs, loop.outputs, _paste, deciders=(trips,), apply_padded=_paste_padded, most_capacity=0
    )


def _paste(g: Builder, trips: Value, earlier: Value, masks: Value, boxes: Value) -> Value:
    first = {0: range(max(constant_of(trips).array().item(), 0))}
    if min(masks.shape[:1], boxes.shape[:1]) < (len(first[0]),):
        raise ValueError(f"expected a mask and a box for each of {len(first[0])} trips")
    pasted = paste_masks(g, g.cut(masks, first), g.cut(boxes, first), earlier.shape[1:])
    return g.concat([earlier, pasted], 0)


def _paste_padded(
    g: Builder, trips: object, earlier: object, masks: object, boxes: object
) -> Padded | None:
    if not (isinstance(masks, Padded) and isinstance(boxes, Padded) and isinstance(trips, Sizes)):
        return None
    alike = trips.is_length and trips.length == masks.length == boxes.length
    if not alike or masks.axis or boxes.axis or not isinstance(earlier, Value) or earlier.size:
        return None
    return Padded(paste_masks(g, masks.value, boxes.value, earlier.shape[1:]), 0, masks.count)


def _one_trip() -> Formula:
    """The body, as PyTorch's exporter writes it."""
    box, mask = _item("boxes", TRIP), _item(_item("masks", TRIP), 0)
    left, top, right, bottom = (_item(box, corner) for corner in range(4))
    pasted = _resized(mask, _extent(top, bottom), _extent(left, right))

    x0, x1 = _visible(left, right, "width")
    y0, y1 = _visible(top, bottom, "height")
    pasted = _slice(pasted, 0, ("Sub", y0, top), ("Sub", y1, top))
    pasted = _slice(pasted, 1, ("Sub", x0, left), ("Sub", x1, left))

    columns = _size(pasted, 1)
    above, below = _zeros(y0, columns), _zeros(("Sub", "height", y1), columns)
    pasted = "Concat axis=0", above, ("Cast to=1", pasted), below
    pasted = _slice(_slice(pasted, 0, 0, "height"), 1, 0, _END)

    rows = _size(pasted, 0)
    pasted = "Concat axis=1", _zeros(rows, x0), pasted, _zeros(rows, ("Sub", "width", x1))
    pasted = _slice(_slice(pasted, 0, 0, _END), 1, 0, "width")
    return "Concat axis=0", CARRIED, vector(pasted)


def _extent(first: Formula, last: Formula) -> Formula:
    pixels = "Add", ("Sub", last, first), vector(1)
    return "ReduceMax keepdims=0", ("Concat axis=0", pixels, vector(1))


def _visible(first: Formula, last: Formula, size: Formula) -> tuple[Formula, Formula]:
    ends = "Concat axis=0", ("Add", vector(last), vector(1)), vector(size)
    return ("ReduceMax keepdims=0", _numbers(first, 0)), ("ReduceMin keepdims=0", ends)


def _resized(mask: Formula, height: Formula, width: Formula) -> Formula:
    shape = "Reshape", _numbers(1, 1, _size(mask, 0), _size(mask, 1)), vector(-1)
    ones = "ConstantOfShape value=[1]", ("Shape", shape)
    image = "Expand", mask, ("Where", ("Equal", shape, ("Mul", ones, -1)), ones, shape)
    leading = "Slice", ("Shape", image), vector(0), vector(2), vector(0)
    sizes = "Concat axis=0", leading, ("Cast to=7", _numbers(height, width))
    return _item(_item((_BILINEAR, image, None, None, sizes), 0), 0)


def _item(x: Formula, index: Formula) -> Formula:
    return "Gather axis=0", x, index


def _size(x: Formula, axis: int) -> Formula:
    return _item(("Shape", x), axis)


def _numbers(*numbers: Formula) -> Formula:
    return "Concat axis=0", *map(vector, numbers)


def _slice(x: Formula, axis: int, start: Formula, end: Formula) -> Formula:
    return "Slice", x, vector(start), vector(end), vector(axis), vector(1)


def _zeros(rows: Formula, columns: Formula) -> Formula:
    return "ConstantOfShape value=[0.0]", _numbers(rows, columns)
