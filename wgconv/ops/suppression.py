"""Non-maximum suppression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from wgconv.ir import (
    FLOAT,
    INT32,
    INT64,
    DType,
    Emitter,
    Operand,
    Region,
    Shape,
    SingleResultOp,
    TileRule,
    UnsupportedError,
)
from wgconv.ir.regions import whole
from wgconv.ops.glsl_types import buffer_element
from wgconv.ops.iterator import View, longest_loop
from wgconv.ops.strided import fill

NONE = -1
"""In place of a box's number, after the last that is kept."""

_BLOCK = 128
"""As in suppress.comp."""

_LAUNCH_ITERATIONS = 1 << 20
"""What one invocation may loop in a launch, if as many boxes survive as can."""


@dataclass(frozen=True)
class Suppress(SingleResultOp):
    """For each image and class, the numbers of the best boxes that no better one of them overlaps.

    The inputs are the boxes (images, boxes, 4), and what TopK makes of all their scores: those in
    descending order and their positions, each as (images, classes, boxes). The result is int32 of
    (images, classes, most), best first. A tile takes all the boxes of its images and classes.

    With a fourth input, one int32, only so many of the best are candidates.
    """

    most: int
    overlap: float
    """The largest intersection over union that two boxes may have."""

    least_score: float | None = None
    """Only a higher score counts."""

    centres: bool = False
    """Whether a box is its centre and its size, and not two opposite corners."""

    exact_inputs = (0,)

    def shape(self, *inputs: Shape) -> Shape:
        boxes, scores, order, *_ = inputs
        if len(scores) != 3 or boxes != (scores[0], scores[2], 4) or order != scores:
            raise ValueError(
                "expected boxes of shape (batch, boxes, 4) and scores of (batch, classes, boxes), "
                f"got {boxes} and {scores}"
            )
        return (*scores[:2], max(min(self.most, scores[2]), 0))

    def dtype(self, *inputs: DType) -> DType:
        if inputs not in ((FLOAT, FLOAT, INT64), (FLOAT, FLOAT, INT64, INT32)):
            raise UnsupportedError(f"suppression does not take {', '.join(map(str, inputs))}")
        return INT32

    def converts_input(self, position: int) -> bool:
        return position == 0

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        boxes, scores, order, *limits = inputs
        images, classes, most = output.shape
        lines, candidates = images * classes, scores.shape[2]
        survivors, counts = emitter.scratch(16 * lines * most), emitter.scratch(4 * lines)
        loop_limit = emitter.target.max_loop_iterations or most
        status, code = emitter.check("more boxes survive than this adapter can go through")
        iterations = longest_loop(emitter.target, _LAUNCH_ITERATIONS)
        span = _BLOCK * max(iterations // (most // 2 + 2 * _BLOCK), 1)
        fill(emitter, output.shape, NONE, View.of(output))
        for start in range(0, candidates, span):
            end = min(start + span, candidates)
            emitter.launch(
                "suppress",
                *(operand.buffer for operand in (output, boxes, scores, order)),
                survivors,
                counts,
                status,
                *(operand.buffer for operand in limits),
                groups=(lines, 1, 1),
                push={
                    "classes": classes,
                    "candidates": candidates,
                    "most": most,
                    "start": start,
                    "end": end,
                    "overlap": self.overlap,
                    "least_score": self.least_score or 0.0,
                    "loop_limit": loop_limit,
                    "failure_code": code,
                },
                constants={
                    "CENTRES": self.centres,
                    "HAS_LEAST_SCORE": self.least_score is not None,
                },
                defines={
                    "HALF": int(scores.half),
                    "BOX": buffer_element(boxes.dtype, wide=True),
                    "LIMITED": len(limits),
                },
                flops=4 * lines * (end - start) * (min(most, end) + _BLOCK),
            )

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        (images, classes, _), boxes = region, range(shapes[0][1])
        scores = (images, classes, boxes)
        computed = (images, classes, range(self.shape(*shapes)[2]))
        return TileRule(
            self, ((images, boxes, range(4)), scores, scores, *map(whole, shapes[3:])), computed
        )
