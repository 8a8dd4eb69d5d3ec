import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from wgconv.runtime.support.boxes import covering, slices, within


@settings(max_examples=200)
@given(st.lists(st.integers(1, 5), max_size=4), st.data())
def test_boxes_hold_exactly_the_cells_of_a_span_in_order(shape, data):
    cells = np.arange(math.prod(shape)).reshape(shape)
    start = data.draw(st.integers(0, cells.size))
    stop = data.draw(st.integers(start, cells.size))
    boxes = list(covering(shape, start, stop))
    assert [n for box in boxes for n in cells[slices(box)].flat] == list(range(start, stop))
    assert len(boxes) <= max(1, 2 * len(shape) - 1)


def test_boxes_within_a_limit_fill_the_box_once():
    seen = np.zeros((9, 9), int)
    for box in within((range(1, 8), range(2, 5)), 3):
        assert max(map(len, box)) <= 3
        seen[slices(box)] += 1
    assert (seen[1:8, 2:5] == 1).all()
    assert seen.sum() == 21
