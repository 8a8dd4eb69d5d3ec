import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wgconv
from wgconv.runtime import copy_region
from wgconv.runtime.support.boxes import slices


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8", "bool", "int64"])
@given(extents=st.lists(st.integers(0, 4), max_size=4), data=st.data())
def test_a_box_is_copied_and_nothing_else(device, dtype, extents, data):
    rng = np.random.default_rng(0)
    arrays, boxes = [], []
    for _ in range(2):
        margins = [data.draw(st.sampled_from([(0, 0), (1, 0), (0, 2), (2, 1)])) for _ in extents]
        sides = list(zip(extents, margins, strict=True))
        arrays.append(np.array(100 * rng.random([n + sum(margin) for n, margin in sides]), dtype))
        boxes.append(tuple(range(margin[0], margin[0] + n) for n, margin in sides))
    source, target = (wgconv.tensor(array, device, narrow=False) for array in arrays)
    copy_region(source, boxes[0], target, boxes[1])
    arrays[1][slices(boxes[1])] = arrays[0][slices(boxes[0])]
    np.testing.assert_array_equal(target.numpy(), arrays[1])
